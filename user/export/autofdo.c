/* The text sample file of AutoFDO's own tools: ranges, addresses and branches. */
#include <inttypes.h>

#include "base/units.h"
#include "export/builds.h"

struct addressing {
	segment_list segments;
	uint64_t base;
	bool is_legacy, conventions_differ;
};

static uint64_t as_written(struct addressing *addressing, uint64_t address)
{
	uint64_t offset = 0;

	vec_each (segment, &addressing->segments)
		if (address - segment->address < segment->size)
			offset = address - segment->address + segment->offset;
	addressing->conventions_differ |= address - addressing->base != offset;
	return addressing->is_legacy ? address - addressing->base : offset;
}

static void write_transfers(struct addressing *addressing, const transfer_list *transfers,
                            const char *separator, struct buffer *out)
{
	size_t count = 0;

	vec_each (transfer, transfers)
		count += transfer->from && transfer->to;
	buffer_printf(out, "%zu\n", count);
	vec_each (transfer, transfers)
		if (transfer->from && transfer->to)
			buffer_printf(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
			              as_written(addressing, transfer->from), separator,
			              as_written(addressing, transfer->to), transfer->count);
}

/* The file needs only the capture, but its reader needs the binary's debug information. */
static void warn_if_unreadable(const struct export_job *job, const struct build *build)
{
	auto_program_source struct program_source source = { 0 };
	AUTO(error)
	err = build->image ? program_source_open(&source, build->image, job->notes) : NULL;

	if (err || build->open_error)
		notes_add(job->notes, "converting this file will need the binary, but %s",
		          (err ? err : build->open_error)->message);
}

static struct error *write_autofdo(const struct export_job *job, struct buffer *out)
{
	const struct build *build = &job->builds.at[0];
	const struct observed *observed = &build->observed;
	struct addressing addressing = {
		.base = job->profile->binaries.at[build->binary].base_address,
		.is_legacy = job->options->legacy_addresses
	};

	TRY(builds_check_samples(job, observed->in_binary));
	profile_list_segments(job->profile, build->binary, &addressing.segments);
	write_transfers(&addressing, &observed->ranges, "-", out);
	buffer_printf(out, "%zu\n", observed->samples.len);
	vec_each (row, &observed->samples)
		buffer_printf(out, "%" PRIx64 ":%" PRIu64 "\n",
		              as_written(&addressing, row->address), row->count);
	write_transfers(&addressing, &observed->branches, "->", out);
	vec_free(&addressing.segments);

	warn_if_unreadable(job, build);
	if (addressing.conventions_differ && !addressing.is_legacy)
		notes_add(job->notes, "the addresses are file offsets; for this binary, AutoFDO "
		                      "0.19 (Debian 12) needs --legacy-addresses");
	notes_add(job->notes, "used the %" PRIu64 " samples in %s (%.1f%% of all)%s",
	          observed->in_binary, profile_path(job->profile, build->binary),
	          percent((double)observed->in_binary, (double)observed->in_profile),
	          observed->ranges.len ? "" : "; convert with --use_lbr=false");
	return NULL;
}

const struct format autofdo_format = {
	.name = "autofdo",
	.help = "for create_llvm_prof --profiler=text",
	.default_path = "profile.txt",
	.input = INPUT_PROGRAM,
	.options = TAKES_LEGACY_ADDRESSES | TAKES_MIN_SAMPLES,
	.works_without_file = true,
	.write = write_autofdo,
};
