/*
 * Finds what the next build calls the functions of profiled builds, where only a hash or the
 * mangling scheme has changed. A function gets a new name only if it is the one candidate for that
 * name, and that name is the one candidate for it.
 */
#pragma once

#include "symbolize/image.h"

struct renamer;

enum rename_outcome {
	RENAME_NOT_NEEDED,
	RENAME_DONE,
	RENAME_AMBIGUOUS, /* the next build has candidates, and the evidence does not decide */
	RENAME_ABSENT,    /* the name has a hash, and the next build has no candidate */
	RENAME_OUTCOMES,
};

struct renamer *renamer_new(void);
/* Accepts NULL. Ends the life of every name that was returned. */
void renamer_free(struct renamer *renamer);
DEFINE_AUTO(renamer, renamer_free)

/* Add all binaries before the first question. They need not outlive these calls. */
struct error *renamer_add_profiled(struct renamer *renamer, struct image *image,
                                   struct notes *notes);
struct error *renamer_add_next(struct renamer *renamer, struct image *image, struct notes *notes);

/* The next build's name for a function, or else the same name. */
const char *renamer_rename(struct renamer *renamer, const char *name);
/* How a name that renamer_rename gave came about. */
enum rename_outcome renamer_outcome(const struct renamer *renamer, const char *result);
/* Whether the next build's function of this name has pseudo-probes with this checksum. */
bool renamer_expects(const struct renamer *renamer, const char *name, uint64_t checksum);
