/* Which windows a sum already holds, so that none is counted twice. */
#pragma once

#include "profile/profile.h"

struct window_ledger;

enum windows_verdict {
	WINDOWS_NEW,
	WINDOWS_CONTAINED,
	WINDOWS_OVERLAP,
};

struct window_ledger *window_ledger_new(void);
void window_ledger_free(struct window_ledger *ledger);
DEFINE_AUTO(window_ledger, window_ledger_free)

/*
 * Enters the profile's windows, as coming from `source`, if all are new. Otherwise sets *holder to
 * a source that has one of them.
 */
enum windows_verdict window_ledger_enter(struct window_ledger *ledger,
                                         const struct profile *profile, uint32_t source,
                                         uint32_t *holder);

uint64_t profile_count_windows(const struct profile *profile);
/* Sorts the spans, and makes one of those that adjoin. */
void profile_join_windows(struct profile *profile);
/* A number that no other run has. */
uint64_t new_run_id(void);
