/* A directory of released binaries and debug files, under any names and at any depth. */
#pragma once

#include "symbolize/image.h"

/* Takes the directory's name. */
#define STORE_HAS_NO_BUILD                                                                         \
	"%s has none of the builds that were sampled; `tallyprof info` lists their IDs"

struct build_store;

struct error *build_store_open(const char *folder, struct build_store **out);
void build_store_free(struct build_store *store);
DEFINE_AUTO(build_store, build_store_free)

/* id is a build ID or a content hash. */
bool build_store_has(const struct build_store *store, const char *id);
/*
 * The build's code with its debug file, each from the store or else from debuginfod. NULL if it has
 * neither.
 */
struct image *build_store_find(const struct build_store *store, const char *id,
                               const struct debug_search *search, struct notes *notes);
/* The same from the store alone, where a debug file without the code is enough. */
struct image *build_store_find_names(const struct build_store *store, const char *id,
                                     const struct debug_search *search, struct notes *notes);
