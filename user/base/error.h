/* Errors are values: NULL is success. They gather context on the way up and are printed once. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

struct error {
	char *message;
	int os_code; /* errno, or 0 */
	bool usage;  /* the command line is at fault */
	char *table; /* whole lines to show below the message, already escaped; or NULL */
};

#define ERROR_MAKER(format_index)                                                                  \
	PRINTF_LIKE(format_index) __attribute__((returns_nonnull, warn_unused_result))

struct error *error_new(const char *format, ...) ERROR_MAKER(1);
struct error *error_usage(const char *format, ...) ERROR_MAKER(1);
/* "what: strerror(code)" */
struct error *error_os(int code, const char *format, ...) ERROR_MAKER(2);
/* "context: message". Takes over err and returns it. */
struct error *error_wrap(struct error *err, const char *format, ...) ERROR_MAKER(2);
/* The same for a call that may have succeeded: NULL stays NULL. */
struct error *error_about(const char *context, struct error *err);
/* "message; advice". Takes over err and returns it. */
struct error *error_advise(struct error *err, const char *format, ...) ERROR_MAKER(2);
void error_free(struct error *err);
DEFINE_AUTO(error, error_free)

/* Discards err, and says whether there was one. */
bool failed(struct error *err);

/* Returns from the calling function if the expression gives an error. */
#define TRY(expression)                                                                            \
	do {                                                                                       \
		struct error *tried_ = (expression);                                               \
		if (tried_)                                                                        \
			return tried_;                                                             \
	} while (0)
