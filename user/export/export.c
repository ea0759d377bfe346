#include "export/export.h"

#include "export/builds.h"
#include "symbolize/source_lines.h"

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
	__attribute__((cleanup(builds_free))) struct export_job job = {
		.profile = profile,
		.options = options,
		.notes = notes,
	};

	if (format->input == INPUT_PROGRAM) {
		TRY(check_samples(profile, &options->view));
		TRY(builds_choose(&job, format, given, open_images));
	} else if (format->input == INPUT_STACKS) {
		TRY(export_prepare_view(profile, options, given, notes));
	}
	return format->write(&job, out);
}
