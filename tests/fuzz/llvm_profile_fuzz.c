/* LLVM's text sample profile, through to what `check` prints. */
#include "checking.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(line_profile) profile = NULL;

	if (!failed(llvm_profile_parse(cursor_over(data, size), &profile)))
		check_against_specimen(profile);
	return 0;
}
