/* A gzipped profile.proto with every measure and label of the samples. */
#include "export/export.h"
#include "export/go_pgo.h"
#include "export/pprof_encoder.h"

static struct error *write_pprof(const struct export_job *job, struct buffer *out)
{
	pprof_encode(job->profile, &(struct pprof_options){ .view = job->options->view }, out);
	return NULL;
}

const struct format pprof_format = {
	.name = "pprof",
	.help = "for pprof and go build -pgo",
	.default_path = "profile.pb.gz",
	.input = INPUT_STACKS,
	.is_binary = true,
	.add_names = go_pgo_add_lines,
	.write = write_pprof,
};
