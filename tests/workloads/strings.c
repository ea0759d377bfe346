/* Branches on what the C library's string functions find, and on copies that they make. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "steppable.h"

#define WORDS 24
#define ROOM 300

static char words[WORDS][ROOM];

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

int main(void)
{
	char copy[ROOM];
	unsigned long found = 0;

	for (unsigned i = 0; i < WORDS; i++) {
		unsigned length = i * i * 7919 % (ROOM - 20);

		memset(words[i], 'a', length);
		snprintf(words[i] + length, 20, "%x", i * 2654435761U);
	}
	qsort(words, WORDS, ROOM, compare);
	for (unsigned i = 1; i < WORDS; i++) {
		size_t length = strlen(words[i]);

		memcpy(copy, words[i], length + 1);
		memmove(copy + 1, copy, length / 2);
		found += memcmp(copy, words[i - 1], length) > 0;
		found += memchr(copy, '7', length) ? strtoul(strrchr(copy, '7'), NULL, 16) : 0;
		found += strchr(copy, 'e') && strncmp(copy, words[i], i) == 0;
	}
	return !found;
}
