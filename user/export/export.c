#include "export/export.h"

#include <string.h>

#include "export/builds.h"
#include "symbolize/source_lines.h"

static const struct format formats[] = {
	{ "llvm", "profile.prof", true, false, write_llvm },
	{ "autofdo", "profile.txt", true, false, write_autofdo },
	{ "gcc", "profile.afdo", true, true, write_gcc },
	{ "bolt", "profile.fdata", true, false, write_bolt },
	{ "pprof", "profile.pb.gz", false, true, write_pprof },
	{ "folded", "profile.folded", false, false, write_folded },
	{ "flamegraph", "profile.html", false, false, write_flamegraph },
	{ "perfetto", "profile.pftrace", false, true, write_perfetto },
};

struct error *format_find(const char *name, const struct format **out)
{
	auto_buffer struct buffer names = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
		if (!strcasecmp(name, formats[i].name)) {
			*out = &formats[i];
			return NULL;
		}
		buffer_printf(&names, "%s%s", i ? ", " : "", formats[i].name);
	}
	return error_usage("'%s' is not a format; choose from %s", name, names.data);
}

static struct error *check_samples(const struct profile *profile, const struct view *view)
{
	if (!profile->samples.len && !profile->edges.len)
		return error_new("there are no samples to write; record for longer or at a higher "
		                 "rate (-F), while the target is busy");
	return view_check(view, profile);
}

struct error *export_prepare_view(struct profile *profile, const struct export_options *options,
                                  struct image *given, struct notes *notes)
{
	TRY(check_samples(profile, &options->view));
	if (given)
		TRY(profile_symbolize_image(profile, given, notes));
	profile_symbolize_by_id(profile, &options->search, notes);
	return NULL;
}

struct error *export_profile(struct profile *profile, const struct format *format,
                             const struct export_options *options, struct image *given,
                             const struct image_source *open_images, struct notes *notes,
                             struct buffer *out)
{
	__attribute__((cleanup(builds_free))) struct export_job job = { profile, options, notes };

	if (format->is_for_compiler) {
		TRY(check_samples(profile, &options->view));
		TRY(builds_choose(&job, format, given, open_images));
	} else if (format->write != write_perfetto) {
		TRY(export_prepare_view(profile, options, given, notes));
	}
	return format->write(&job, out);
}
