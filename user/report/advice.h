/* What would mend a profile in which many stacks are cut or many samples unnamed. */
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

/*
 * Adds a few notes, the largest cause first; none if no cause is large, or if nothing is known to
 * help. Call it once the profile has all the names that it will get.
 */
void advice_add(const struct profile *profile, struct notes *notes);
