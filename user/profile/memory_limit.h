/* What --memory-limit does to a profile that grows: a recording's, a window's or an hour's. */
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

/* Call after adding to the profile. If it is over the limit, shortens it and says so in a note. */
void profile_enforce_limit(struct profile *profile, uint64_t limit, struct notes *notes);
