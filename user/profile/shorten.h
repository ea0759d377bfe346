#pragma once

#include "profile/profile.h"

/*
 * Brings profile_bytes down to `bytes` if it can. The coldest stacks are cut to their leaf and its
 * caller; if that is not enough, the coldest samples also lose their process id. Every sum is kept.
 * Binaries and locations keep their indexes. False if the profile is still too large.
 */
bool profile_shorten(struct profile *profile, size_t bytes);
/* Sums the branches and ranges of processes that differ only in their ids. False if none has one.
 */
bool profile_pool_edges(struct profile *profile);
