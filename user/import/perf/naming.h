/*
 * Turns the places of a recording into named locations of a profile. Each kind of DSO has a file.
 */
#pragma once

#include "import/import.h"
#include "import/perf/reader.h"

typedef VEC(uint32_t) place_list;

struct perf_naming {
	const struct perf_recording *recording;
	const struct import_options *options;
	int root; /* in which the recording's paths are looked up: a directory, or OWN_ROOT */
	struct notes *notes;
	struct profile *profile; /* its struct recording is complete */
	place_list *wanted;      /* by DSO: the places that need a location */
	uint32_t *locations;     /* by place: the result */
};

void name_files(const struct perf_naming *naming);
/* Begins to read the kernel's symbols in the background, which takes as long as a large file's. */
struct perf_kernel *prepare_kernel_names(const struct perf_naming *naming);
/* Takes over kernel. */
void name_kernel_code(struct perf_kernel *kernel);
void name_anonymous_code(const struct perf_naming *naming);

static inline const char *naming_text(const struct perf_naming *naming, uint32_t string)
{
	return header_text(&naming->recording->header, string);
}

static inline const place_list *naming_places(const struct perf_naming *naming,
                                              const struct dso *dso)
{
	return &naming->wanted[dso - naming->recording->machine.dsos.at];
}

static inline uint64_t naming_offset(const struct perf_naming *naming, uint32_t place)
{
	return naming->recording->tally.places.all.at[place].offset;
}

/* False if the recording names another host than this. */
bool naming_may_be_local(const struct perf_naming *naming);
/* The same, and false too if it names another release of Linux than the running one. */
bool naming_may_be_running_kernel(const struct perf_naming *naming);
/* The DSO's build ID. "" if the recording has none, or has several for its path. */
const char *naming_build_id(const struct perf_naming *naming, const struct dso *dso);
/* Whether a file's build ID is the recorded one, which may have been cut. */
bool build_id_matches(const char *recorded, const char *id);
