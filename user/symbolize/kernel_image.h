/* Ties the kernel locations of a profile to the vmlinux or the module that they are offsets in. */
#pragma once

#include "profile/profile.h"
#include "symbolize/image.h"

/*
 * Fills `addresses`, which are by location and 0 at first, with the link-time addresses of the
 * binary's locations. One stays 0 unless the image has there the function that the running kernel
 * named. It is an error if that is so for more than a few.
 */
struct error *kernel_find_addresses(const struct profile *profile, uint32_t binary,
                                    const struct image *image, uint64_t *addresses);
/* Why the profile has no binary for a kernel image or module. */
struct error *kernel_explain_absence(const struct profile *profile, const struct image *image);
/* Whether the profile calls a binary what the kernel would call this image: [kernel] or [NAME]. */
bool kernel_is_named_like(const struct profile *profile, uint32_t binary,
                          const struct image *image);
