/* Chooses the step for a native frame. */
#pragma once

#include "unwind/fibers.bpf.h"
#include "unwind/go.bpf.h"
#include "unwind/start.bpf.h"
#include "unwind/undescribed.bpf.h"

/* Parent and child run the same instructions after a clone. The result is in rax or x0. */
static __always_inline enum rule_kind kind_after_clone(const struct unwinder *unwinder)
{
	if (!(unwinder->known & 1))
		return RULE_UNKNOWN;
	return unwinder->registers.value[0] ? RULE_CFA : RULE_OUTERMOST;
}

/* unwinder->rule must be that of the current frame. */
static __always_inline int step_to_caller(struct unwinder *unwinder)
{
	if (unwinder->rule.kind >= RULE_GO_CGOCALL) {
		int outcome = follow_go_switch(unwinder);

		if (outcome != RULE_REPLACED)
			return outcome;
	}
	if (unwinder->rule.kind == RULE_CLONE)
		unwinder->rule.kind = kind_after_clone(unwinder);
	switch (unwinder->rule.kind) {
	case RULE_CFA:
		return step_by_rule(unwinder);
	case RULE_OUTERMOST:
		return CUT_NONE;
	case RULE_SIGNAL:
		return step_over_signal(unwinder);
	default:
		return step_undescribed(unwinder);
	}
}
