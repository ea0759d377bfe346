/* Which compiler built a binary, so that advice names flags which that compiler has. */
#pragma once

#include "profile/profile.h"
#include "symbolize/image.h"

#define AUTOFDO_FLAGS "-g -fdebug-info-for-profiling"
#define GCC_FLAGS "-g"
/* Without that setting, cargo strips what -g adds. */
#define RUSTC_FLAGS "-g -Zdebug-info-for-profiling (for cargo, debug = true in place of -g)"
#define GO_ADVICE "for `go build -pgo`, export with -f pprof"

enum toolchain {
	TOOLCHAIN_CLANG, /* also where there is no sign of any */
	TOOLCHAIN_GCC,
	TOOLCHAIN_RUSTC,
	TOOLCHAIN_GO,
};

/* Of a mix of languages, the one that most of the code is in. */
enum toolchain toolchain_of(const struct image *image);
/* The same without the file, by a profile's names. These do not tell GCC from clang. */
enum toolchain toolchain_by_names(const struct profile *profile, uint32_t binary);
/* What follows "build with", for a profile by source line. For Go, that concerns its C code. */
const char *toolchain_flags(enum toolchain toolchain);
