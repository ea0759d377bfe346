#include <inttypes.h>
#include <string.h>

#include "fleet/agent.h"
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

static void add_by_destination(struct buffer *out, const char *name, const char *help,
                               uint64_t push, uint64_t upload)
{
	const struct labelled values[] = { { destination_names[DESTINATION_PUSH], push },
		                           { destination_names[DESTINATION_UPLOAD], upload } };

	add_labelled(out, name, help, "destination", values, ARRAY_LEN(values));
}

void agent_write_metrics(const struct agent *agent, struct buffer *out)
{
	const struct agent_totals *totals = &agent->totals;
	const struct courier *push = &agent->couriers[DESTINATION_PUSH],
			     *upload = &agent->couriers[DESTINATION_UPLOAD];
	const struct labelled samples[] = { { "in_kernel", totals->lost },
		                            { "not_written", totals->unwritten_samples },
		                            { "expired_unsent", agent->spool.expired_samples },
		                            { "rejected",
		                              push->rejected_samples + upload->rejected_samples } };
	const struct labelled windows[] = { { "not_written", totals->unwritten_windows },
		                            { "expired_unsent", agent->spool.expired_unsent } };
	struct labelled cuts[CUT_REASONS];

	for (enum stack_cut reason = 0; reason < CUT_REASONS; reason++)
		cuts[reason] = (struct labelled){ cut_name(reason), totals->cut[reason] };
	add_plain(out, "samples_total", "Samples in finished windows.", totals->samples);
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
	add_plain(out, "spool_bytes", "Size of the captures in the directory.", agent->spool.bytes);
	add_by_destination(out, "windows_sent_total", "Windows whose delivery is over.",
	                   push->delivered, upload->delivered);
	add_by_destination(out, "windows_unsent", "Windows that await delivery.",
	                   courier_backlog(push), courier_backlog(upload));
	add_by_destination(out, "send_failures_total", "Tries that failed and were made again.",
	                   push->failures, upload->failures);
	add_by_destination(out, "send_rejections_total",
	                   "Requests refused for good, and damaged windows.", push->rejected,
	                   upload->rejected);
	add_plain(out, "pulls_total", "Requests for a profile.", totals->pulls);
}
