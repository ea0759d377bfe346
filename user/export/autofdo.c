/* The text sample file of AutoFDO's own tools: ranges, addresses and branches. */
#include <inttypes.h>

#include "base/units.h"
#include "export/export.h"
#include "fdo/program.h"

/* The file needs only the capture, but its reader needs the binary's debug information. */
static void warn_if_unreadable(const struct export_job *job)
{
	AUTO(image) reopened = NULL;
	AUTO(error)
	err = job->image ? NULL
	                 : program_reopen(job->profile, job->binary, &job->options->search,
	                                  job->notes, &reopened);
	auto_program_source struct program_source source = { 0 };

	if (!err)
		err = program_source_open(&source, job->image ? job->image : reopened, job->notes);
	if (err)
		notes_add(job->notes, "converting this file will need the binary, but %s",
		          err->message);
}

struct error *write_autofdo(const struct export_job *job, struct buffer *out)
{
	const struct address_counts *counts = &job->counts;
	uint64_t base = job->profile->binaries.at[job->binary].base_address;
	bool conventions_differ = false;

	buffer_printf(out, "0\n%zu\n", counts->rows.len);
	vec_each (row, &counts->rows) {
		buffer_printf(out, "%" PRIx64 ":%" PRIu64 "\n",
		              job->options->legacy_addresses ? row->address - base : row->offset,
		              row->count);
		conventions_differ |= row->address - base != row->offset;
	}
	buffer_puts(out, "0\n");

	warn_if_unreadable(job);
	if (conventions_differ && !job->options->legacy_addresses)
		notes_add(job->notes, "the addresses are file offsets; for this binary, AutoFDO "
		                      "0.19 (Debian 12) needs --legacy-addresses");
	notes_add(job->notes,
	          "used the %" PRIu64
	          " samples in %s (%.1f%% of all); convert with --use_lbr=false",
	          counts->in_binary, profile_path(job->profile, job->binary),
	          percent((double)counts->in_binary, (double)counts->in_profile));
	return NULL;
}
