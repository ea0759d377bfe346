/* What a compiler profile leaves out of the processes that it is for. */
#pragma once

#include "export/export.h"

/* What became of one of the profile's binaries. */
enum binary_choice {
	BINARY_PASSED_OVER,
	BINARY_CHOSEN,
	BINARY_NOT_FOUND, /* it was wanted, and a note says so already */
};

/*
 * Notes the binaries that were passed over, and have a real share of the samples of the chosen
 * programs' processes. choices is by binary. It uses only each sample's leaf and program.
 */
void hot_libraries_note(const struct export_job *job, const struct format *format,
                        const enum binary_choice *choices);
