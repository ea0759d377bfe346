/* The table of sinks: the kinds of back end to which the agent sends its windows. */
#pragma once

#include "fleet/sinks/settings.h"

struct sending;

/* An option of `agent`, and so a key of its config file. Each takes a text. */
struct sink_option {
	const char *name, *value_name, *help;
};

/* One kind of back end. Each has a file of its own, and a row in sinks.c. */
struct sink {
	/* In messages, in metrics, and in the names of the spool's marks; so it cannot change. */
	const char *name;
	struct sink_option options[MAX_SINK_OPTIONS]; /* see sink_is_on */
	bool needs_cpu_time;                          /* branch samples are of no use to it */

	/* Runs once at the start, whether the sink is on or not. */
	struct error *(*check)(const struct sink_settings *settings);
	/*
	 * Runs before each delivery, so that secrets can be rotated; see secrets.h. *out is zeroed.
	 */
	struct error *(*read_credentials)(const struct sink_settings *settings,
	                                  struct credentials *out);
	/* Runs without privileges. An error means that the window should be tried again. */
	struct error *(*send)(struct sending *sending);
};

#define SINK_COUNT 3

/* In the order of --help. Whatever is kept for each sink has the same index. */
extern const struct sink *const sinks[SINK_COUNT];

/* Checks the settings of all sinks, and tries the credentials of those that are on. */
struct error *sinks_check(const struct sink_settings settings[SINK_COUNT]);
