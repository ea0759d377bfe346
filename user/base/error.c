#include "base/error.h"

#include <string.h>

#include "base/passing_fault.h"

/* The variadic arguments of the calling function, as a new string. */
#define FORMATTED(format)                                                                          \
	({                                                                                         \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		char *formatted = must_vasprintf(format, args);                                    \
		va_end(args);                                                                      \
		formatted;                                                                         \
	})

static struct error *make(char *message, int os_code, bool usage)
{
	struct error *err = must_calloc(1, sizeof(*err));

	*err = (struct error){ .message = message, .os_code = os_code, .usage = usage };
	return err;
}

static struct error *reword(struct error *err, char *message)
{
	free(err->message);
	err->message = message;
	return err;
}

struct error *error_new(const char *format, ...)
{
	return make(FORMATTED(format), 0, false);
}

struct error *error_usage(const char *format, ...)
{
	return make(FORMATTED(format), 0, true);
}

struct error *error_os(int code, const char *format, ...)
{
	auto_free char *what = FORMATTED(format);

	passing_fault_check(code);
	return make(must_asprintf("%s: %s", what, strerror(code)), code, false);
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	auto_free char *context = FORMATTED(format);

	return reword(err, must_asprintf("%s: %s", context, err->message));
}

struct error *error_about(const char *context, struct error *err)
{
	return err ? error_wrap(err, "%s", context) : NULL;
}

struct error *error_advise(struct error *err, const char *format, ...)
{
	auto_free char *advice = FORMATTED(format);

	return reword(err, must_asprintf("%s; %s", err->message, advice));
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->table);
	free(err);
}

bool failed(struct error *err)
{
	bool was_error = err != NULL;

	error_free(err);
	return was_error;
}
