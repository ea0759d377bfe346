/* For tools that run the real collector on themselves and their children. */
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "collect/collector.h"

/* Fills in the processes and the memory limit. The options must outlive the collector. */
static inline struct error *open_own_collector(struct collector_options *options,
                                               struct profile *profile, struct collector **out)
{
	static pid_t self;

	self = getpid();
	options->target.pids = (pid_list){ .at = &self, .len = 1 };
	options->memory_limit = GIB;
	return collector_open(options, profile, NULL, out);
}

/* Turns sampling on, and runs a program to its end. */
static inline struct error *sample_child(struct collector *collector, char **argv)
{
	TRY(collector_enable(collector, true));

	pid_t child = fork();

	if (!child) {
		execv(argv[0], argv);
		_exit(127);
	}
	waitpid(child, NULL, 0);
	return NULL;
}
