/* Asks for the unwind tables that a target will need, before the first sample. */
#pragma once

#include "collect/table_store.h"
#include "collect/target.h"

/* What this misses gets its table when the sampler meets it. */
void preload_target(struct table_store *store, const struct target *target);
