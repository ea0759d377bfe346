#pragma once

#include "profile/profile.h"

/*
 * A copy whose rows are in an order that depends on their contents alone, so that a sum has the
 * same bytes however it was made. The original is then fit only to be freed.
 */
struct profile *profile_canonical(struct profile *profile);
