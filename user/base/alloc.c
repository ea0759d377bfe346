#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

static void *or_exit(void *memory)
{
	if (!memory) {
		fputs("tallyprof: out of memory\n", stderr);
		_exit(1);
	}
	return memory;
}

void *must_calloc(size_t count, size_t size)
{
	return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *must_reallocarray(void *old, size_t count, size_t size)
{
	return or_exit(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *must_strdup(const char *text)
{
	return or_exit(strdup(text));
}

char *must_vasprintf(const char *format, va_list args)
{
	char *text = NULL;

	return or_exit(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *must_asprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = must_vasprintf(format, args);
	va_end(args);
	return text;
}
