#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "profile/totals.h"
#include "report/report.h"

#define BOLD "1"
#define DIM "2"
#define RED "31"
#define BLUE "34"
#define YELLOW "33"
#define BAR_WIDTH 20
/* In percentage points: less would print as 0.0. */
#define SMALLEST_CHANGE 0.05

struct page {
	const struct report *report;
	struct buffer *out;
	bool real_time;
};

/*
 * Returns the number of columns written. The text is not escaped, so it must not come from a
 * profile.
 */
static int PRINTF_LIKE(3)
	add_styled(const struct page *page, const char *style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = must_vasprintf(format, args);
	va_end(args);
	if (style && page->report->in_colour)
		buffer_printf(page->out, "\033[%sm%s\033[0m", style, text);
	else
		buffer_puts(page->out, text);
	return (int)strlen(text);
}

static void end_with_name(const struct page *page, int columns_used, const char *name)
{
	text_add_fitted(page->out, name, page->report->columns - columns_used);
	buffer_putc(page->out, '\n');
}

static struct short_text format_amount(const struct page *page, double amount)
{
	struct short_text out;

	if (profile_is_timed(page->report->profile))
		return format_duration(llround(amount));
	snprintf(out.text, sizeof(out.text), "%.4g", amount);
	return out;
}

static double share_of(const struct page *page, const struct measure *part,
                       const struct measure *whole)
{
	return percent(measure_time(part, page->real_time), measure_time(whole, page->real_time));
}

static void add_summary(const struct page *page, const char *label, const struct profile *profile)
{
	struct measure whole = measure_profile(profile);
	struct totals totals = profile_totals(profile);

	end_with_name(page, add_styled(page, BOLD, "%-8s", label),
	              profile_text(profile, profile->recording.target));
	buffer_printf(page->out, "%8s%" PRIu64 " samples in %s: %s ", "", whole.samples,
	              format_duration(profile->recording.duration_ns).text,
	              format_amount(page, whole.cpu).text);
	text_add_escaped(page->out,
	                 profile_is_timed(profile)
	                         ? "of CPU time"
	                         : profile_text(profile, profile->recording.event),
	                 "");
	if (profile_has_real_time(profile))
		buffer_printf(page->out, ", %s of real time", format_amount(page, whole.real).text);
	buffer_putc(page->out, '\n');
	if (totals.lost || profile->recording.filtered || totals.cut[CUT_NONE] < totals.samples)
		add_styled(page, DIM,
		           "%8s%" PRIu64 " lost, %" PRIu64 " filtered out, %" PRIu64
		           " with a cut stack\n",
		           "", totals.lost, profile->recording.filtered,
		           totals.samples - totals.cut[CUT_NONE]);
}

static void add_bar(const struct page *page, double share, const char *colour)
{
	buffer_printf(page->out, "  %5.1f%% ", share);
	add_styled(page, colour, "%-*.*s", BAR_WIDTH, (int)lround(share * BAR_WIDTH / 100),
	           "####################");
}

static void add_histograms(const struct page *page, const char *title,
                           const struct profile *profile)
{
	AUTO(breakdown) classes = breakdown_new(profile, NULL, BY_LOAD, false);
	struct load load = measure_load(&classes->whole, false);

	if (!classes->groups.len)
		return;
	breakdown_sort(classes, ORDER_LOAD, false);
	add_styled(page, BOLD, "\n%-8s  %-27s  %-27s  %8s\n", title,
	           profile_is_timed(profile) ? "CPU time" : "Events",
	           profile_is_timed(profile) ? "Real time" : "Events / running", "Runnable");
	vec_each (group, &classes->groups) {
		struct load own = measure_load(&group->self, false);

		buffer_printf(page->out, "%8s", group->name);
		add_bar(page, percent(group->self.cpu, classes->whole.cpu), BLUE);
		add_bar(page, percent(group->self.real, classes->whole.real), YELLOW);
		add_styled(page, is_starved(own) ? RED : NULL, "  %8.2f\n", own.runnable);
	}
	buffer_printf(page->out, "%8s  %-27.2f  %-27.2f  %8.2f\n", "average", load.running,
	              measure_load(&classes->whole, true).running, load.runnable);
	if (is_starved(load))
		add_styled(page, RED,
		           "Starved of CPUs: %.2f threads could run and %.2f did, with %.2f CPUs "
		           "busy.\n",
		           load.runnable, load.running, load.busy);
}

static void add_ranking(const struct page *page, struct breakdown *breakdown,
                        enum group_order order)
{
	bool has_total = grouping_follows_stacks(breakdown->by);
	size_t listed = 0;

	breakdown_sort(breakdown, order, page->real_time);
	add_styled(page, BOLD, "\n%7s %8s %6s  By %s, %s%s\n", has_total ? "Self" : "Share",
	           has_total ? "Total" : "Runnable", "Load", grouping_names[breakdown->by],
	           !has_total            ? ""
	           : order == ORDER_SELF ? "own "
	                                 : "with callees, ",
	           !profile_is_timed(page->report->profile) ? "events"
	           : page->real_time                        ? "real time"
	                                                    : "CPU time");
	vec_each (group, &breakdown->groups) {
		const struct measure *measure = order == ORDER_SELF ? &group->self : &group->total;
		struct load load = measure_load(measure, page->real_time);
		int used = 0;

		if (!measure->samples || (page->report->top && listed++ == page->report->top))
			break;
		used += add_styled(page, NULL, "%6.1f%% ",
		                   share_of(page, &group->self, &breakdown->whole));
		if (has_total)
			used += add_styled(page, NULL, "%7.1f%% ",
			                   share_of(page, &group->total, &breakdown->whole));
		else if (load.running > 0)
			used += add_styled(page, is_starved(load) ? RED : NULL, "%8.2f ",
			                   load.runnable);
		else
			used += add_styled(page, NULL, "%8s ", "-");
		used += load.running > 0 ? add_styled(page, NULL, "%6.2f  ", load.running)
		                         : add_styled(page, NULL, "%6s  ", "-");
		end_with_name(page, used, group->name);
	}
}

/* direction is 1 for what grew, and -1 for what shrank. */
static void add_changes(const struct page *page, const struct breakdown *breakdown, int direction)
{
	size_t count = breakdown->groups.len, i;

	add_styled(page, BOLD, "\n%7s %6s %6s %9s %9s  %s, by %s\n", "Points", "Base", "Now",
	           "Base", "Now", direction > 0 ? "Grew" : "Shrank", grouping_names[breakdown->by]);
	for (i = 0; i < count && (!page->report->top || i < page->report->top); i++) {
		const struct group *group =
			&breakdown->groups.at[direction > 0 ? i : count - 1 - i];
		double growth = group_growth(breakdown, group, page->real_time);

		if (growth * direction < SMALLEST_CHANGE)
			break;

		int used = add_styled(page, direction > 0 ? RED : BLUE, "%+7.1f", growth);

		used += add_styled(
			page, NULL, " %5.1f%% %5.1f%% %9s %9s  ",
			share_of(page, &group->base_self, &breakdown->base_whole),
			share_of(page, &group->self, &breakdown->whole),
			format_amount(page, measure_time(&group->base_self, page->real_time)).text,
			format_amount(page, measure_time(&group->self, page->real_time)).text);
		end_with_name(page, used, group->name);
	}
	if (!i)
		add_styled(page, DIM, "%43snothing\n", "");
}

void report_write_text(const struct report *report, struct buffer *out)
{
	const struct page page = { .report = report,
		                   .out = out,
		                   .real_time = report->view.real_time };

	add_summary(&page, "Target", report->profile);
	if (report->base) {
		add_summary(&page, "Base", report->base);
		add_histograms(&page, "Base", report->base);
	}
	add_histograms(&page, "Running", report->profile);
	vec_each (by, &report->groupings) {
		AUTO(breakdown)
		breakdown =
			breakdown_new(report->profile, report->base, *by, report->view.load_frames);

		if (report->base) {
			breakdown_sort(breakdown, ORDER_GROWTH, page.real_time);
			add_changes(&page, breakdown, 1);
			add_changes(&page, breakdown, -1);
			continue;
		}
		add_ranking(&page, breakdown, ORDER_SELF);
		if (*by == BY_FUNCTION)
			add_ranking(&page, breakdown, ORDER_TOTAL);
	}
}
