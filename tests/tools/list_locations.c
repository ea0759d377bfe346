/* list_locations CAPTURE: prints each location as "KIND OFFSET PATH BUILD-ID FUNCTION". */
#include <inttypes.h>
#include <stdio.h>

#include "profile/capture/capture.h"

int main(int argc, char **argv)
{
	static const char *const kinds[] = {
		[LOCATION_NATIVE] = "native",
		[LOCATION_KERNEL] = "kernel",
		[LOCATION_KERNEL_FUNCTION] = "kernel-function",
		[LOCATION_JIT] = "jit",
		[LOCATION_ANONYMOUS] = "anonymous",
		[LOCATION_PYTHON] = "python",
		[LOCATION_JAVA] = "java",
	};
	AUTO(profile) profile = NULL;

	if (argc != 2 || failed(capture_read(argv[1], &profile)))
		return 1;
	vec_each (location, &profile->locations) {
		const struct binary *binary = &profile->binaries.at[location->binary];
		uint32_t function = profile->sites.at[location->site].function;

		printf("%s %" PRIu64 " %s %s %s\n",
		       location->kind < ARRAY_LEN(kinds) ? kinds[location->kind] : "other",
		       location->offset, profile_text(profile, binary->path),
		       binary->id_kind == ID_BUILD ? profile_text(profile, binary->id) : "-",
		       location->site ? profile_text(profile, profile->functions.at[function].name)
		                      : "-");
	}
	return 0;
}
