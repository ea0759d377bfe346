/* What the fuzz targets share. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "base/cursor.h"
#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* For what must hold whatever the input. libFuzzer keeps an input that aborts. */
#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);  \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

static inline size_t draw(unsigned *seed, size_t limit)
{
	return rand_r(seed) % limit;
}

/* Has the sanitizer check a string that a parser gave, which may be NULL. */
static inline void read_through(const char *text)
{
	volatile size_t length = text ? strlen(text) : 0;

	(void)length;
}
