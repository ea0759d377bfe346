/* The findings of `doctor`: what was checked, how it went, and how to mend it. */
#pragma once

#include "base/vec.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE, /* tallyprof works, with less */
	VERDICT_FAIL,
};

struct check {
	const char *name;
	enum verdict verdict;
	char *finding;
	const char *remedy; /* NULL if none is needed */
};

struct checks {
	VEC(struct check) all;
};

/* name and remedy are not copied. */
void checks_add(struct checks *checks, const char *name, enum verdict verdict, const char *remedy,
                const char *format, ...) PRINTF_LIKE(5);
/* NULL if none failed. */
const struct check *checks_first_failure(const struct checks *checks);
void checks_free(struct checks *checks);
#define auto_checks __attribute__((cleanup(checks_free)))
