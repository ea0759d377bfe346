#include "base/output.h"
#include "cli/commands.h"
#include "cli/format_options.h"
#include "cli/messages.h"
#include "profile/capture.h"

struct export_settings {
	struct format_options format;
	const char *output;
};

static const struct option_spec output_specs[] = {
	{ OPTION_TEXT, 'o', "output", "FILE", offsetof(struct export_settings, output),
	  "where to write (default: standard output)" },
	{ 0 },
};

static struct error *refuse_to_overwrite(const char *output, const char *input)
{
	if (input && output_would_replace(output, input))
		return error_usage("-o would overwrite the input %s; choose another name", input);
	return NULL;
}

static struct error *run_export(int argc, char **argv, int *status)
{
	struct export_settings settings = { .output = "-" };
	struct operands inputs;
	const struct format *format;
	auto_notes struct notes notes = { 0 };
	auto_buffer struct buffer out = { 0 };
	AUTO(image) binary = NULL;
	AUTO(profile) profile = NULL;

	TRY(options_parse(&export_command, argc, argv, &settings, &inputs));
	if (!settings.format.format)
		return error_usage("choose a format with -f");
	if (!inputs.len)
		return error_usage("name a capture to read, such as profile.tally");
	for (size_t i = 0; i < inputs.len; i++)
		TRY(refuse_to_overwrite(settings.output, inputs.at[i]));
	TRY(refuse_to_overwrite(settings.output, settings.format.binary));
	TRY(format_options_resolve(&settings.format, &format, &binary));
	TRY(output_check(settings.output));
	TRY(capture_read(inputs.at, inputs.len, &profile));
	TRY(export_profile(profile, format, &settings.format.export, binary, NULL, &notes, &out));
	return output_write(settings.output, &out, OUTPUT_SHARED);
}

const struct command_spec export_command = {
	.name = "export",
	.summary = "turn captures into a compiler profile or another format",
	.usage = "-f FORMAT [OPTION...] INPUT...",
	.description = "Sums the inputs and writes them in one format. An INPUT is a capture, a\n"
		       "directory of captures, or - for standard input. Needs no privileges.",
	.examples = "  tallyprof export -f llvm -o app.prof profile.tally\n"
		    "  tallyprof export -f llvm --binary libfoo.so -o foo.prof monday.tally more/\n"
		    "  tallyprof export -f folded profile.tally | grep malloc\n",
	.groups = { { format_option_specs, offsetof(struct export_settings, format) },
	            { output_specs, 0 } },
	.run = run_export,
};
