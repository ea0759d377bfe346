#include "profile/capture/names.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/units.h"

#define RUN_DIGITS 16
#define MAX_NUMBER_DIGITS 18

const char *window_name_parse(const char *name, struct window_name *out)
{
	struct tm fields = { 0 };
	const char *run = strptime(name, "window-" NAME_TIME_FORM "-", &fields);

	if (!run || strspn(run, "0123456789abcdef") != RUN_DIGITS || run[RUN_DIGITS] != '-')
		return NULL;

	const char *number = run + RUN_DIGITS + 1;
	size_t digits = strspn(number, "0123456789");

	*out = (struct window_name){ .start_ns = (uint64_t)timegm(&fields) * NS_PER_S,
		                     .run = strtoull(run, NULL, 16),
		                     .number = strtoull(number, NULL, 10) };
	return digits && digits <= MAX_NUMBER_DIGITS ? number + digits : NULL;
}
