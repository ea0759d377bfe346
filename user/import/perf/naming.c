#include "import/perf/naming.h"

#include <sys/utsname.h>

bool naming_may_be_local(const struct perf_naming *naming)
{
	uint32_t host = naming->recording->header.host;
	struct utsname own;

	return !host || (!uname(&own) && !strcmp(own.nodename, naming_text(naming, host)));
}

bool naming_may_be_running_kernel(const struct perf_naming *naming)
{
	uint32_t release = naming->recording->header.release;
	struct utsname own;

	return naming_may_be_local(naming) &&
	       (!release || (!uname(&own) && !strcmp(own.release, naming_text(naming, release))));
}

const char *naming_build_id(const struct perf_naming *naming, const struct dso *dso)
{
	const struct perf_header *header = &naming->recording->header;
	uint32_t row = table_find(&header->builds, { .path = dso->path });

	if (dso->build_id || row == NOT_FOUND || header->builds.at[row].is_ambiguous)
		return header_text(header, dso->build_id);
	return header_text(header, header->builds.at[row].id);
}

bool build_id_matches(const char *recorded, const char *id)
{
	return *recorded && !strncmp(recorded, id, 2 * PERF_BUILD_ID_SIZE);
}
