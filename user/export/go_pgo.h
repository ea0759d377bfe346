/* What `go build -pgo` needs of a pprof file: for each call, its line and its function's first. */
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

/*
 * Gives each Go program that lacks them the lines of its file, if that is still where it ran. Notes
 * those that are left without.
 */
void go_pgo_add_lines(struct profile *profile, struct notes *notes);
