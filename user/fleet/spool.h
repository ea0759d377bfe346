/*
 * The agent's directory. It touches only files that are named as it names them:
 *
 *   window-TIME-RUN-NUMBER.tally   one window
 *   hour-TIME.tally                the sum of windows that have been sent; never sent itself
 *   sent/WINDOW.SINK-N             empty; N parts of that window have been delivered, or "all"
 */
#pragma once

#include "base/notes.h"
#include "fleet/sinks/sinks.h"
#include "profile/profile.h"

#define ALL_PARTS UINT64_MAX

struct spooled {
	uint64_t start_ns; /* to the second */
	char *name;
	int64_t born_ns; /* on CLOCK_BOOTTIME, so that a step of the wall clock ages nothing */
	uint64_t bytes;
	uint64_t parts_done[SINK_COUNT];
	bool is_hour, is_damaged;
};

struct spool_options {
	const char *folder;
	uint64_t max_bytes, max_age_ns;
	uint64_t hour_ns; /* the span of a compacted file: --compact */
	bool is_sent_to[SINK_COUNT];
};

struct spool {
	const struct spool_options *options;
	int folder;                /* locked */
	VEC(struct spooled) files; /* by the time in their names */
	uint64_t bytes;
	uint64_t expired_unsent, expired_samples; /* since it was opened */
};

/* Makes the directory if need be. Close it even if this fails. */
struct error *spool_open(struct spool *spool, const struct spool_options *options);
void spool_close(struct spool *spool);

/* The window must name its run and number. */
struct error *spool_add_window(struct spool *spool, const struct profile *window);
struct error *spool_put_hour(struct spool *spool, uint64_t start_ns, const struct profile *sum);
/* Deletes the file. Pointers to the files after it in the list go stale. */
void spool_remove(struct spool *spool, struct spooled *file);
/* Removes the oldest files while they are too old or too large together. */
void spool_expire(struct spool *spool, struct notes *notes);

/* NULL if the spool has no such file. */
struct spooled *spool_find(const struct spool *spool, const char *name);
char *spool_path(const struct spool *spool, const struct spooled *file);
/* Records how many parts of a window a sink has, or ALL_PARTS. */
void spool_mark(struct spool *spool, struct spooled *file, size_t sink, uint64_t parts_done);
bool spool_awaits(const struct spool *spool, const struct spooled *file, size_t sink);
bool spool_is_sent(const struct spool *spool, const struct spooled *file);
