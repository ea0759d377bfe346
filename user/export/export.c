#include "export/export.h"

#include <inttypes.h>
#include <string.h>

#include "fdo/program.h"
#include "profile/symbolize.h"

static const struct format formats[] = {
	{ "llvm", "profile.prof", true, false, write_llvm },
	{ "autofdo", "profile.txt", true, false, write_autofdo },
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

static struct error *match_given(const struct profile *profile, const struct image *given,
                                 uint32_t *binary)
{
	struct error *err = profile_match_image(profile, given, binary);

	return err ? error_advise(err, "give the build that ran, or build with " AUTOFDO_FLAGS
	                               " and record again")
	           : NULL;
}

static struct error *export_program(struct export_job *job, const struct format *format,
                                    const struct image_source *open_images, struct buffer *out)
{
	TRY(job->image ? match_given(job->profile, job->image, &job->binary)
	               : program_choose(job->profile, &job->binary, job->notes));
	if (!job->image && open_images)
		job->image = open_images->get(open_images->context, job->binary);
	address_counts_collect(&job->counts, job->profile, job->binary,
	                       job->options->view.real_time);

	struct error *err = job->counts.in_binary
	                            ? format->write(job, out)
	                            : error_new("none of the %" PRIu64
	                                        " samples fell in the code of %s; record "
	                                        "for longer, while it is busy",
	                                        job->counts.in_profile,
	                                        profile_path(job->profile, job->binary));

	address_counts_free(&job->counts);
	return err;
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
	struct export_job job = { profile, options, notes, .image = given };

	if (format->is_for_compiler) {
		TRY(check_samples(profile, &options->view));
		return export_program(&job, format, open_images, out);
	}
	if (format->write != write_perfetto)
		TRY(export_prepare_view(profile, options, given, notes));
	return format->write(&job, out);
}
