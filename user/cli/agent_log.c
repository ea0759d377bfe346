#include "cli/agent_log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/messages.h"
#include "fleet/health.h"

/* A logged message is suppressed until this many others, or this much time, have gone by. */
#define REMEMBERED_MESSAGES 256
#define REPEAT_NS (600 * NS_PER_S)
#define PATIENCE_NS (250 * NS_PER_MS)

struct error *agent_log_open(struct agent_log *log)
{
	*log = (struct agent_log){ .forget = timer_every(REPEAT_NS) };
	strings_init(&log->said);
	return file_jobs_open((struct waiter){ 0 }, &log->writes);
}

void agent_log_close(struct agent_log *log)
{
	file_jobs_close(log->writes);
	strings_free(&log->said);
}

static bool is_new(struct agent_log *log, const char *line)
{
	if (!strcmp(line, HEALTHY_NOTE) || !strncmp(line, UNHEALTHY_NOTE, strlen(UNHEALTHY_NOTE)))
		return true;
	if (log->said.rows.len > REMEMBERED_MESSAGES || timer_fired(&log->forget)) {
		strings_free(&log->said);
		strings_init(&log->said);
	}

	uint32_t known = log->said.rows.len;

	return strings_intern(&log->said, line) == known;
}

/* Not through `stderr`, whose lock it would keep while it hangs. */
static void write_text(void *text)
{
	dprintf(STDERR_FILENO, "%s", (const char *)text);
}

void agent_log_notes(struct agent_log *log, struct notes *notes)
{
	static const struct file_job_ops ops = { .work = write_text, .release = free };
	auto_buffer struct buffer text = { 0 };
	uint64_t count = 0;

	vec_each (line, &notes->lines) {
		if (is_new(log, *line)) {
			message_append(&text, *line);
			count++;
		}
	}
	notes_free(notes);
	if (!count && !log->dropped)
		return;
	if (log->dropped)
		buffer_printf(&text,
		              "tallyprof: %" PRIu64
		              " messages were dropped while the log was not read\n",
		              log->dropped);

	bool is_taken = file_jobs_submit(
		log->writes, (struct file_job){ .ops = &ops,
	                                        .argument = must_strdup(text.data),
	                                        .deadline = timer_every(PATIENCE_NS).due });

	log->dropped = is_taken ? 0 : log->dropped + count;
	file_jobs_await(log->writes);
}
