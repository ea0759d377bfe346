/*
 * miss_switches OUT PROGRAM ARGUMENT...: records every page fault of a program, as if the kernel
 * reported no context switch at all.
 */
#include <string.h>

#include "exit_status.h"
#include "os/input.h"
#include "own_collector.h"
#include "profile/capture/capture.h"

#define MAX_DESCRIPTOR 256

static bool is_switch_hook(int fd)
{
	auto_free char *path = must_asprintf("/proc/self/fdinfo/%d", fd);
	auto_buffer struct buffer info = { 0 };

	return !failed(read_file(path, MIB, &info)) &&
	       strstr(buffer_text(&info), "tp_name:\tsched_switch\n");
}

/* The collector closes the descriptor later, so something has to take its place. */
static struct error *remove_switch_hook(void)
{
	for (int fd = 0; fd < MAX_DESCRIPTOR; fd++)
		if (is_switch_hook(fd) && dup2(STDERR_FILENO, fd) == fd)
			return NULL;
	return error_new("there is no hook on sched_switch");
}

static struct error *run(const char *output, char **argv)
{
	struct collector_options options = { .target.command = argv[0],
		                             .map_size = MIB,
		                             .unwind_memory = DEFAULT_UNWIND_MEMORY,
		                             .load = LOAD_HOOKS };
	AUTO(profile) profile = profile_new();
	AUTO(collector) collector = NULL;

	TRY(event_choose("page-faults", 0, 1, &options.event, NULL));
	TRY(open_own_collector(&options, profile, &collector));
	TRY(remove_switch_hook());
	TRY(sample_child(collector, argv));
	TRY(collector_finish(collector));
	return capture_write(profile, output);
}

int main(int argc, char **argv)
{
	return exit_status(argc > 2 ? run(argv[1], argv + 2) : error_new("wrong arguments"));
}
