/* The folder in which `perf record` keeps a copy of each sampled binary, by build ID. */
#pragma once

/*
 * The path of a build's entry, in $PERF_BUILDID_DIR or ~/.debug. `kind` is "elf", "vdso" or
 * "kallsyms". NULL if there is no such folder to look in. Free it.
 */
char *perf_cache_path(const char *build_id, const char *kind);
