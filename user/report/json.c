#include <math.h>

#include "base/json.h"
#include "profile/totals.h"
#include "report/report.h"

static void add_fields(struct json *json, const struct report *report,
                       const struct measure *measure, const struct measure *whole)
{
	bool real_time = report->view.real_time, is_timed = profile_is_timed(report->profile);
	struct load load = measure_load(measure, real_time);

	json_uint(json, "samples", measure->samples);
	json_double(json, "share",
	            percent(measure_time(measure, real_time), measure_time(whole, real_time)) /
	                    100);
	json_uint(json, is_timed ? "cpu_time_ns" : "events", llround(measure->cpu));
	if (is_timed && whole->real > 0) {
		json_uint(json, "real_time_ns", llround(measure->real));
		json_double(json, "cpu_share", measure->cpu / whole->cpu);
		json_double(json, "real_share", measure->real / whole->real);
	}
	if (load.running > 0) {
		json_double(json, "running", load.running);
		json_double(json, "runnable", load.runnable);
	}
}

static void add_measure(struct json *json, const char *key, const struct report *report,
                        const struct measure *measure, const struct measure *whole)
{
	json_open(json, key, '{');
	add_fields(json, report, measure, whole);
	json_close(json, '}');
}

static void add_group(struct json *json, const struct report *report,
                      const struct breakdown *breakdown, const struct group *group)
{
	json_open(json, NULL, '{');
	json_string(json, "name", group->name);
	add_measure(json, "self", report, &group->self, &breakdown->whole);
	add_measure(json, "total", report, &group->total, &breakdown->whole);
	if (report->base) {
		add_measure(json, "base_self", report, &group->base_self, &breakdown->base_whole);
		add_measure(json, "base_total", report, &group->base_total, &breakdown->base_whole);
		json_double(json, "growth",
		            group_growth(breakdown, group, report->view.real_time) / 100);
	}
	json_close(json, '}');
}

static void add_breakdown(struct json *json, const struct report *report, enum grouping by)
{
	AUTO(breakdown)
	breakdown = breakdown_new(report->profile, report->base, by, report->view.load_frames);
	size_t count = breakdown->groups.len;

	breakdown_sort(breakdown, report->base ? ORDER_GROWTH : ORDER_SELF, report->view.real_time);
	json_open(json, grouping_names[by], '[');
	for (size_t i = 0; i < count; i++)
		if (!report->top || i < report->top || (report->base && count - i <= report->top))
			add_group(json, report, breakdown, &breakdown->groups.at[i]);
	json_close(json, ']');
}

static void add_load(struct json *json, const struct report *report, const struct profile *profile)
{
	AUTO(breakdown) classes = breakdown_new(profile, NULL, BY_LOAD, false);
	struct load load = measure_load(&classes->whole, false);

	breakdown_sort(classes, ORDER_LOAD, false);
	json_open(json, "load", '{');
	if (load.running > 0) {
		json_double(json, "mean_in_cpu_time", load.running);
		json_double(json, "mean_in_real_time", measure_load(&classes->whole, true).running);
		json_double(json, "busy_cpus", load.busy);
		json_bool(json, "starved", is_starved(load));
	}
	json_open(json, "histogram", '[');
	vec_each (group, &classes->groups) {
		json_open(json, NULL, '{');
		json_uint(json, "load", group->running);
		add_fields(json, report, &group->self, &classes->whole);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void add_summary(struct json *json, const struct report *report,
                        const struct profile *profile)
{
	struct measure whole = measure_profile(profile);
	struct totals totals = profile_totals(profile);

	json_string(json, "target", profile_text(profile, profile->recording.target));
	json_uint(json, "duration_ns", profile->recording.duration_ns);
	add_fields(json, report, &whole, &whole);
	json_uint(json, "lost", totals.lost);
	json_uint(json, "filtered", profile->recording.filtered);
	json_uint(json, "cut", totals.samples - totals.cut[CUT_NONE]);
	add_load(json, report, profile);
}

void report_write_json(const struct report *report, struct buffer *out)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_string(&json, "event",
	            profile_text(report->profile, report->profile->recording.event));
	json_string(&json, "weight", report->view.real_time ? "real" : "cpu");
	add_summary(&json, report, report->profile);
	if (report->base) {
		json_open(&json, "base", '{');
		add_summary(&json, report, report->base);
		json_close(&json, '}');
	}
	json_open(&json, "by", '{');
	vec_each (by, &report->groupings)
		add_breakdown(&json, report, *by);
	json_close(&json, '}');
	json_close(&json, '}');
}
