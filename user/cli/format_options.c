#include "cli/format_options.h"

#include <string.h>

#include "base/output.h"
#include "cli/messages.h"
#include "fdo/program.h"

#define AT(member) offsetof(struct format_options, member)

const struct option_spec format_option_specs[] = {
	{ OPTION_HEADING, .help = "Format" },
	{ OPTION_TEXT, 'f', "format", "FORMAT", AT(format),
	  "llvm        for clang -fprofile-sample-use\n"
	  "autofdo     for create_llvm_prof --profiler=text\n"
	  "pprof       for pprof and go build -pgo\n"
	  "folded      one line per stack\n"
	  "flamegraph  an HTML page\n"
	  "perfetto    the timeline, for ui.perfetto.dev" },
	{ OPTION_TEXT, 0, "binary", "FILE", AT(binary),
	  "the program or library that a compiler format\n"
	  "describes, matched by build ID (default: the one\n"
	  "launched); otherwise, a copy to take names from" },
	{ OPTION_TEXTS, 0, "debug-dir", "DIR", AT(export.search.folders),
	  "also look here for debug files; may be repeated" },
	{ OPTION_FLAG, 0, "legacy-addresses", NULL, AT(export.legacy_addresses),
	  "autofdo: addresses as AutoFDO 0.19 reads them,\n"
	  "in place of file offsets" },
	{ 0 },
};

void format_options_free(struct format_options *options)
{
	vec_free(&options->export.search.folders);
}

struct error *format_options_resolve(const struct format_options *options, const char *output,
                                     const struct format **format, struct image **binary)
{
	auto_notes struct notes notes = { 0 };

	TRY(debug_search_check(&options->export.search));
	*format = NULL;
	if (options->format)
		TRY(format_find(options->format, format));
	if (options->export.legacy_addresses && (!*format || (*format)->write != write_autofdo))
		return error_usage("--legacy-addresses is for -f autofdo");
	if (output && output_is_stdout(output) && isatty(STDOUT_FILENO) &&
	    (!*format || (*format)->is_binary))
		return error_usage(
			"%s is not text; redirect standard output, or name a file with -o",
			*format ? (*format)->name : "a capture");
	if (output && options->binary && output_would_replace(output, options->binary))
		return error_usage("-o would overwrite %s; choose another name", options->binary);
	if (!options->binary)
		return NULL;
	if (!*format)
		return error_usage("--binary needs -f FORMAT; a capture holds every binary");

	struct error *err = image_open(options->binary, &options->export.search, &notes, binary);

	return err ? error_advise(err,
	                          "--binary takes the profiled program, built with " AUTOFDO_FLAGS)
	           : NULL;
}
