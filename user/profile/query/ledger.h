/* Which windows a sum already holds, and how fully, so that none is counted twice. */
#pragma once

#include "profile/query/filter.h"

/* What an input lacks of its windows, that the reader would have kept. All 0 if nothing. */
struct shortfall {
	uint64_t selection, dropped_labels; /* digests */
	uint32_t dropped, max_depth;
};

/* An input holds these windows of one run. */
struct claim {
	uint64_t run, first, last;
	struct shortfall lacks;
};
typedef VEC(struct claim) claim_list;

/* Appends the claims of a profile that is to be read through this filter. */
void claims_of(const struct profile *profile, const struct filter *filter, claim_list *out);
/* 0 if they lack nothing. If one input is a reduced copy of another, it gets the higher number. */
unsigned claims_reduction(const claim_list *claims);

enum windows_verdict {
	WINDOWS_NEW,
	WINDOWS_CONTAINED, /* all are there, with at least the same samples and detail */
	WINDOWS_OVERLAP,
};

struct ledger;

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);
DEFINE_AUTO(ledger, ledger_free)

/* Unless all are new, sets *holder to a source that has one of the windows. */
enum windows_verdict ledger_judge(const struct ledger *ledger, const claim_list *claims,
                                  uint32_t *holder);
/* Enters new windows as coming from `source`. */
void ledger_enter(struct ledger *ledger, const claim_list *claims, uint32_t source);
