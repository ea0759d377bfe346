/* Asks for the unwind tables that a target will need, before the first sample. */
#pragma once

#include "collect/target.h"
#include "collect/unwind_store.h"

/*
 * Builds the tables of the files that the target is known to use. Any other file gets its table
 * when the sampler meets it.
 */
void preload_target(struct unwind_store *store, const struct target *target);
