#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Adds more to total. Profiles of different events are refused, and total is left as it was. */
struct error *profile_merge(struct profile *total, const struct profile *more);
