/* The files that the user named with --binary. */
#pragma once

#include "profile/profile.h"
#include "symbolize/image.h"

/* Takes the debug file's path. */
#define DEBUG_FILE_LACKS_LAYOUT                                                                    \
	"%s is only a debug file, and a perf.data that was read without its binary needs the "     \
	"binary itself"

/* One image for each build, which the list owns. */
typedef VEC(struct image *) image_list;

/* Opens a file. One that is of a build in the list, such as its debug file, completes that. */
struct error *given_add(image_list *given, const char *path, const struct debug_search *search,
                        struct notes *notes);
void given_free(image_list *given);
/*
 * Fails if none of them was profiled, or if one is another build of a file that was, and the right
 * one is not given too. Notes the others that have no use. base, a second profile, may be NULL.
 */
struct error *given_check(const image_list *given, const struct profile *profile,
                          const struct profile *base, struct notes *notes);
/* False for a separate debug file. */
bool given_has_code(const struct image *image);
