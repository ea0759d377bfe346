#include "report/match.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "fdo/hashed_names.h"

#define NAME_COLUMNS 100
/* A cause that costs less of the weight gets no advice. */
#define ADVISED_PERCENT 1

static const char *const loss_names[LOSS_KINDS] = {
	[LOSS_GONE] = "gone",       [LOSS_RENAMED] = "renamed",     [LOSS_MOVED] = "moved",
	[LOSS_CHANGED] = "changed", [LOSS_UNCHECKED] = "unchecked",
};

bool match_is_enough(const struct match_report *report)
{
	return 100 * report->staleness->applied >=
	       report->least_percent * report->staleness->weight;
}

static const char *name_of(const struct staleness *staleness, uint32_t name)
{
	return strings_get(&staleness->outline.names, name);
}

/* NULL if the kind of loss says it all. Free it. */
static char *explain(const struct staleness *staleness, const struct stale_function *function)
{
	if (function->has_new_hash)
		return must_strdup("only its hash or mangling differs");
	if (function->new_name) {
		auto_free char *name = name_for_display(name_of(staleness, function->new_name));

		return must_asprintf("probably to %s", name);
	}
	if (function->loss == LOSS_MOVED && function->shift)
		return must_asprintf("by %+d line%s, from its line %u on", function->shift,
		                     abs(function->shift) == 1 ? "" : "s",
		                     function->first_moved + 1);
	if (function->loss == LOSS_MOVED)
		return must_strdup("to a file of another name");
	if (function->loss == LOSS_CHANGED)
		return must_strdup(staleness->is_by_probe ? "its control flow differs"
		                                          : "its lines differ");
	if (function->loss != LOSS_UNCHECKED)
		return NULL;
	return must_strdup(staleness->is_by_probe ? "built without pseudo-probes"
	                   : staleness->outline.functions.at[function->name].has_probes
	                           ? "built with pseudo-probes"
	                           : "built without -g");
}

static void list_advice(const struct match_report *report, struct notes *advice)
{
	const struct staleness *staleness = report->staleness;
	const double *lost = staleness->lost, least = staleness->weight * ADVISED_PERCENT / 100;

	if (staleness->under_new_hashes >= least)
		notes_add(advice, "Export the profile again with --for NEW_BINARY, which gives it "
		                  "the new hashes.");
	if (lost[LOSS_GONE] >= least)
		notes_add(advice, "If a function that is gone is in a shared library, name that "
		                  "library too.");
	if (lost[LOSS_UNCHECKED] >= least)
		notes_add(advice, "Build all of the program with the flags of the profiled build.");
	if (lost[LOSS_MOVED] >= least && !staleness->outline.dialect.is_for_gcc)
		notes_add(advice, "With clang, a profile by pseudo-probe survives edits that only "
		                  "move lines.");
	if (staleness->is_by_probe && lost[LOSS_CHANGED] >= least)
		notes_add(advice, "clang guesses where the counts of a changed function belong.");
	if (!match_is_enough(report) && staleness->weight - staleness->applied -
	                                                staleness->under_new_hashes -
	                                                lost[LOSS_UNCHECKED] >=
	                                        least)
		notes_add(advice, "For the code that was edited, profile a newer build.");
}

static size_t count_listed(const struct match_report *report)
{
	size_t all = report->staleness->functions.len;

	return report->top && report->top < all ? report->top : all;
}

static void write_functions(const struct match_report *report, struct buffer *out)
{
	const struct staleness *staleness = report->staleness;
	size_t listed = count_listed(report);

	if (listed)
		buffer_puts(out, "\n   Lost  Why        Function\n");
	for (size_t i = 0; i < listed; i++) {
		const struct stale_function *function = &staleness->functions.at[i];
		auto_free char *name = name_for_display(name_of(staleness, function->name)),
			       *detail = explain(staleness, function);

		buffer_printf(out, "%6.1f%%  %-9s  ", percent(function->weight, staleness->weight),
		              loss_names[function->loss]);
		text_add_fitted(out, name, NAME_COLUMNS);
		if (detail) {
			buffer_puts(out, " (");
			text_add_fitted(out, detail, NAME_COLUMNS);
			buffer_putc(out, ')');
		}
		buffer_putc(out, '\n');
	}
	if (listed < staleness->functions.len)
		buffer_printf(out, "%20s... and %zu more; -n 0 lists all\n", "",
		              staleness->functions.len - listed);
}

void match_write_text(const struct match_report *report, struct buffer *out)
{
	const struct staleness *staleness = report->staleness;
	struct notes advice = { 0 };

	/* Rounded down, so that a match which fails does not look as if it were enough. */
	buffer_printf(out, "%.1f%% of the profile still applies",
	              floor(10 * percent(staleness->applied, staleness->weight)) / 10);
	if (!match_is_enough(report))
		buffer_printf(out, ", which is under %g%%", report->least_percent);
	buffer_puts(out, ".\n");
	if (percent(staleness->misplaced, staleness->weight) >= 0.05)
		buffer_printf(out, "The compiler would apply another %.1f%% to the wrong lines.\n",
		              percent(staleness->misplaced, staleness->weight));
	write_functions(report, out);
	list_advice(report, &advice);
	vec_each (line, &advice.lines)
		buffer_printf(out, "%s%s\n", line == advice.lines.at ? "\n" : "", *line);
	notes_free(&advice);
}

static void write_json_function(const struct staleness *staleness,
                                const struct stale_function *function, struct json *json)
{
	auto_free char *name = name_for_display(name_of(staleness, function->name)),
		       *detail = explain(staleness, function);

	json_open(json, NULL, '{');
	json_string(json, "name", name);
	json_string(json, "linkage_name", name_of(staleness, function->name));
	json_string(json, "state", loss_names[function->loss]);
	json_double(json, "share", function->weight / staleness->weight);
	json_string(json, "detail", detail);
	json_close(json, '}');
}

void match_write_json(const struct match_report *report, struct buffer *out)
{
	const struct staleness *staleness = report->staleness;
	struct json json = { .out = out };
	struct notes advice = { 0 };

	json_open(&json, NULL, '{');
	json_double(&json, "match", staleness->applied / staleness->weight);
	json_double(&json, "misplaced", staleness->misplaced / staleness->weight);
	json_double(&json, "min_match", report->least_percent / 100);
	json_bool(&json, "ok", match_is_enough(report));
	json_string(&json, "format", staleness->outline.dialect.is_for_gcc ? "gcc" : "llvm");
	json_string(&json, "keyed_by", staleness->is_by_probe ? "probe" : "line");
	json_open(&json, "lost", '{');
	for (enum loss_kind loss = LOSS_GONE; loss < LOSS_KINDS; loss++)
		json_double(&json, loss_names[loss], staleness->lost[loss] / staleness->weight);
	json_close(&json, '}');
	json_open(&json, "functions", '[');
	for (size_t i = 0; i < count_listed(report); i++)
		write_json_function(staleness, &staleness->functions.at[i], &json);
	json_close(&json, ']');
	list_advice(report, &advice);
	json_open(&json, "advice", '[');
	vec_each (line, &advice.lines)
		json_string(&json, NULL, *line);
	json_close(&json, ']');
	json_close(&json, '}');
	notes_free(&advice);
}
