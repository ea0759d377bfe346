#include "base/checks.h"

void checks_add(struct checks *checks, const char *name, enum verdict verdict, const char *remedy,
                const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vec_push(&checks->all, { .name = name,
	                         .verdict = verdict,
	                         .finding = must_vasprintf(format, args),
	                         .remedy = remedy });
	va_end(args);
}

const struct check *checks_first_failure(const struct checks *checks)
{
	vec_each (check, &checks->all)
		if (check->verdict == VERDICT_FAIL)
			return check;
	return NULL;
}

void checks_free(struct checks *checks)
{
	vec_each (check, &checks->all)
		free(check->finding);
	vec_free(&checks->all);
}
