/* How the tools end. */
#pragma once

#include <err.h>

#include "base/error.h"

/* Takes over `error`, which may be NULL, and prints it after the tool's name. */
static inline int exit_status(struct error *error)
{
	if (!error)
		return 0;
	warnx("%s", error->message);
	error_free(error);
	return 1;
}
