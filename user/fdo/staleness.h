/*
 * How much of a compiler profile still applies to a new build, and which functions account for the
 * rest. A profile's weight is the sum of the counts of its lines or probes. An inlined call takes
 * all that is under it along when it is lost.
 */
#pragma once

#include "fdo/outline.h"

enum loss_kind {
	LOSS_NONE,
	LOSS_GONE,
	LOSS_RENAMED,
	LOSS_MOVED,     /* its lines have other offsets, or it is in another file */
	LOSS_CHANGED,   /* its control flow differs, or its lines cannot be found */
	LOSS_UNCHECKED, /* the build has its symbol, but not its lines or not the same kind of
	                   probes */
	LOSS_KINDS,
};

struct stale_function {
	uint32_t name;     /* in the outline */
	uint32_t new_name; /* what it seems to be called now, or 0 */
	enum loss_kind loss;
	double weight;
	uint32_t first_moved; /* the offset of the first line that has moved, */
	int32_t shift;        /* and how far; 0 if it is the file that differs */
	bool has_new_hash;    /* only a hash or the mangling scheme has changed */
};

struct staleness {
	struct outline outline;
	bool is_by_probe;
	double weight, applied;
	double misplaced; /* the part of the rest that the compiler would give to other lines */
	double lost[LOSS_KINDS];
	double under_new_hashes;
	VEC(struct stale_function) functions; /* by falling weight */
};

struct image_span {
	struct image *const *at;
	size_t len;
};

/* The binaries are one program's. Free the result, also after an error. */
struct error *staleness_measure(struct staleness *out, const struct line_profile *profile,
                                const struct image_span *binaries, struct notes *notes);
void staleness_free(struct staleness *staleness);
