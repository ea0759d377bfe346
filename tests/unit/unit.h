/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
		return cmocka_run_group_tests(tests, NULL, NULL);                                  \
	}
#define TEST cmocka_unit_test

static inline void assert_ok(struct error *err)
{
	if (err) {
		print_error("%s\n", err->message);
		abort();
	}
}

/* Frees err. */
static inline void assert_fails_with(struct error *err, const char *words)
{
	if (!err || !strstr(err->message, words))
		fail_msg("expected an error with '%s', got '%s'", words,
		         err ? err->message : "none");
	error_free(err);
}

/* A seeded generator, so that every run tries the same cases. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 32) % limit;
}
