#include "elf/perf_cache.h"

#include <string.h>

#include "base/alloc.h"

char *perf_cache_path(const char *build_id, const char *kind)
{
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (strlen(build_id) < 4 || (!folder && !home))
		return NULL;
	return must_asprintf("%s%s/.build-id/%.2s/%s/%s", folder ? folder : home,
	                     folder ? "" : "/.debug", build_id, build_id + 2, kind);
}
