#include <inttypes.h>
#include <string.h>

#include "fleet/health.h"
#include "profile/totals.h"

static void describe(struct buffer *out, const char *name, const char *help)
{
	size_t size = strlen(name);
	bool is_counter = size > 6 && !strcmp(name + size - 6, "_total");

	buffer_printf(out, "# HELP tallyprof_%s %s\n# TYPE tallyprof_%s %s\n", name, help, name,
	              is_counter ? "counter" : "gauge");
}

static void add_plain(struct buffer *out, const char *name, const char *help, uint64_t value)
{
	describe(out, name, help);
	buffer_printf(out, "tallyprof_%s %" PRIu64 "\n", name, value);
}

struct labelled {
	const char *label;
	uint64_t value;
};

static void add_labelled(struct buffer *out, const char *name, const char *help, const char *key,
                         const struct labelled *values, size_t count)
{
	describe(out, name, help);
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "tallyprof_%s{%s=\"%s\"} %" PRIu64 "\n", name, key,
		              values[i].label, values[i].value);
}

static void add_by_sink(struct buffer *out, const char *name, const char *help,
                        const uint64_t counts[SINK_COUNT])
{
	struct labelled values[SINK_COUNT];

	for (size_t i = 0; i < SINK_COUNT; i++)
		values[i] = (struct labelled){ .label = sinks[i]->name, .value = counts[i] };
	add_labelled(out, name, help, "destination", values, SINK_COUNT);
}

static void add_deliveries(struct buffer *out, const struct courier couriers[SINK_COUNT])
{
	uint64_t sent[SINK_COUNT], unsent[SINK_COUNT], failures[SINK_COUNT], rejections[SINK_COUNT];
	uint64_t accepted_at[SINK_COUNT], paused[SINK_COUNT], failing[SINK_COUNT];

	for (size_t i = 0; i < SINK_COUNT; i++) {
		sent[i] = couriers[i].delivered;
		unsent[i] = courier_backlog(&couriers[i]);
		failures[i] = couriers[i].failures;
		rejections[i] = couriers[i].rejected;
		accepted_at[i] = couriers[i].last_accepted_ns / NS_PER_S;
		paused[i] = couriers[i].paused.len;
		failing[i] = courier_trouble(&couriers[i]) != NULL;
	}
	add_by_sink(out, "windows_sent_total", "Windows whose delivery is over.", sent);
	add_by_sink(out, "windows_unsent", "Windows that await delivery.", unsent);
	add_by_sink(out, "send_failures_total", "Tries that failed and were made again.", failures);
	add_by_sink(out, "send_rejections_total", "Requests refused for good, and damaged windows.",
	            rejections);
	add_by_sink(out, "last_send_timestamp_seconds", "When a request was last accepted, or 0.",
	            accepted_at);
	add_by_sink(out, "series_paused", "Series that the back end is throttling.", paused);
	add_by_sink(out, "send_failing", "1 while some or all data is not arriving.", failing);
}

static void add_state(struct buffer *out, const struct agent *agent)
{
	auto_buffer struct buffer troubles = { 0 };

	health_describe(agent, &troubles);
	add_plain(out, "healthy", "1 while /healthz answers 200.", !troubles.len);
	add_plain(out, "file_reads_stalled", "Reads of files that have outlasted their time.",
	          file_jobs_count_hung());
	add_plain(out, "memory_limit_bytes", "The bound on the agent's memory.", budget_limit());
	add_plain(out, "memory_charged_bytes", "What is in use or set aside, of that.",
	          budget_used());
}

static uint64_t rejected_samples(const struct courier couriers[SINK_COUNT])
{
	uint64_t sum = 0;

	for (size_t i = 0; i < SINK_COUNT; i++)
		sum += couriers[i].rejected_samples;
	return sum;
}

void agent_write_metrics(const struct agent *agent, struct buffer *out)
{
	const struct agent_totals *totals = &agent->totals;
	const struct labelled samples[] = { { "in_kernel", totals->lost },
		                            { "not_written", totals->unwritten_samples },
		                            { "expired_unsent", agent->spool.expired.samples },
		                            { "deleted_unsent", agent->spool.deleted.samples },
		                            { "rejected", rejected_samples(agent->couriers) } };
	const struct labelled windows[] = { { "not_written", totals->unwritten_windows },
		                            { "expired_unsent", agent->spool.expired.windows },
		                            { "deleted_unsent", agent->spool.deleted.windows } };
	struct labelled cuts[CUT_REASONS];

	for (enum stack_cut reason = 0; reason < CUT_REASONS; reason++)
		cuts[reason] = (struct labelled){ .label = cut_name(reason),
			                          .value = totals->cut[reason] };
	add_plain(out, "samples_total", "Samples in finished windows.", totals->samples);
	add_plain(out, "samples_unnamed_total", "Samples whose leaf has no name.", totals->unnamed);
	add_labelled(out, "samples_dropped_total",
	             "Samples that were lost, or never reached a back end.", "reason", samples,
	             ARRAY_LEN(samples));
	add_labelled(out, "samples_cut_total", "Samples whose stack is cut short.", "reason",
	             cuts + 1, CUT_REASONS - 1);
	add_plain(out, "windows_total", "Windows finished.", totals->windows);
	add_labelled(out, "windows_dropped_total",
	             "Windows that were lost, or never reached a back end.", "reason", windows,
	             ARRAY_LEN(windows));
	add_plain(out, "windows_compacted_total", "Windows summed into hours.", totals->compacted);
	add_plain(out, "last_window_timestamp_seconds", "When the last window ended.",
	          totals->last_window_ns / NS_PER_S);
	add_plain(out, "lowest_frequency_hertz", "The lowest rate of sampling in that window.",
	          totals->lowest_frequency);
	add_plain(out, "spool_bytes", "Size of the captures in the directory.", agent->spool.bytes);
	add_deliveries(out, agent->couriers);
	add_plain(out, "pulls_total", "Requests for a profile.", totals->pulls);
	add_state(out, agent);
}
