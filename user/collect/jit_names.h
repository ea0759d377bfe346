/* Locations for code that has no file, named from each process's /tmp/perf-PID.map. */
#pragma once

#include "abi.h"
#include "base/notes.h"
#include "profile/profile.h"

struct jit_names;

struct jit_names *jit_names_new(struct profile *profile, struct notes *notes);
void jit_names_free(struct jit_names *names);

void jit_names_announce(struct jit_names *names, const struct jit_event *event);
uint32_t jit_names_locate(struct jit_names *names, uint32_t pid, uint64_t address);
/* Call after each drain. Lets go of processes that have ended. */
void jit_names_sweep(struct jit_names *names);
/* Call once the profile has been emptied. */
void jit_names_renew(struct jit_names *names);
/* Names what the maps have come to cover since it was sampled. */
void jit_names_finish(struct jit_names *names);
