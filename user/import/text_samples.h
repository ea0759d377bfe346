/* Reads the text sample file of AutoFDO's own tools as a profile of one binary. */
#pragma once

#include "profile/profile.h"
#include "symbolize/image.h"

/* Whether the bytes begin as such a file does. */
bool looks_like_text_samples(struct cursor bytes);
/* With is_legacy, addresses count from the first segment's, as in AutoFDO 0.19; else they are file
 * offsets. */
struct error *text_samples_parse(struct cursor bytes, const struct image *binary, bool is_legacy,
                                 struct notes *notes, struct profile **out);
