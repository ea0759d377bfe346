#include "unwind/go_rules.h"

#include <string.h>

static bool is_named(const struct go_function *function, const char *name)
{
	return !strcmp(function->name, name);
}

/* mcall leaves a goroutine for the scheduler's stack, from which nothing returns. */
static bool begins_a_stack(const struct go_function *function)
{
	return is_named(function, "runtime.mcall") ||
	       ((function->flags & GO_IS_OUTERMOST) && !is_named(function, "runtime.sigtramp"));
}

static struct unwind_rule frame_on_x86(uint32_t depth, bool is_by_fp)
{
	struct unwind_rule rule = is_by_fp ? rule_from(REGISTER_FP, 16)
	                                   : rule_from(REGISTER_SP, (int32_t)(depth + 8));

	if (depth)
		rule.saved[FOLLOWED_FP] = -16;
	return rule;
}

/* The return address is the frame's lowest word, and the caller's frame pointer lies below it. */
static struct unwind_rule frame_on_arm64(uint32_t depth, bool is_by_fp)
{
	int16_t bottom = is_by_fp ? 8 : 0;
	struct unwind_rule rule =
		rule_from(is_by_fp ? REGISTER_FP : REGISTER_SP, (int32_t)(depth + bottom));

	rule.flags = RULE_SAVED_LOW;
	rule.return_at = bottom;
	rule.saved[FOLLOWED_FP] = (int16_t)(bottom - 8);
	return depth ? rule : rule_by_link(0);
}

/* crosscall2 makes its frame by hand, with C's frame record at the top. */
static struct unwind_rule crosscall_on_arm64(uint32_t depth)
{
	struct unwind_rule rule = rule_from(REGISTER_SP, (int32_t)depth);

	rule.kind = RULE_GO_CROSSCALL;
	rule.saved[FOLLOWED_FP] = -16;
	rule.saved[FOLLOWED_BASE] = SAVED_LOST;
	return rule;
}

/* RULE_CFA for a function that the sampler need not know. */
static enum rule_kind special_kind(const struct go_function *function, uint32_t depth)
{
	if (is_named(function, "runtime.asmcgocall"))
		return RULE_GO_CGOCALL;
	if (is_named(function, "runtime.morestack"))
		return RULE_GO_MORESTACK;
	if (is_named(function, "runtime.goschedImpl") || is_named(function, "runtime.preemptPark"))
		return RULE_GO_PREEMPT;
	if (is_named(function, "runtime.sigreturn") ||
	    is_named(function, "runtime.sigreturn__sigaction"))
		return RULE_SIGNAL;
	return !depth && is_named(function, "runtime.systemstack") ? RULE_GO_SYSTEMSTACK : RULE_CFA;
}

static struct unwind_rule rule_at_depth(const struct go_function *function, uint32_t depth)
{
	enum rule_kind kind = special_kind(function, depth);
	/*
	 * A function that writes the stack pointer may be on another stack by now. Only its frame
	 * pointer, if it has one, leads to its caller.
	 */
	bool is_by_fp = (function->flags & GO_WRITES_SP) && kind == RULE_CFA;
	struct unwind_rule rule = (IS_ARM64 ? frame_on_arm64 : frame_on_x86)(depth, is_by_fp);

	if (begins_a_stack(function))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (IS_ARM64 && depth && is_named(function, "crosscall2"))
		return crosscall_on_arm64(depth);
	if (is_by_fp && !depth)
		return (struct unwind_rule){ .kind = RULE_FRAMELESS };
	if (!is_by_fp && depth)
		rule.flags |= RULE_FP_IF_FRAMED;
	if (is_named(function, "runtime.asyncPreempt"))
		rule.flags |= RULE_INTERRUPTS;
	rule.kind = kind;
	return rule;
}

static void add_function(const struct go_table *table, const struct go_function *function,
                         void *builder)
{
	/* Pairs: a zigzag change of the depth, and for how much code it then holds. */
	struct cursor pairs = cursor_from(table->values, function->depths_at);
	uint32_t depth = UINT32_MAX;

	if (!unwind_builder_begin(builder, function->start, function->size))
		return;
	for (uint64_t inside = 0, change, size = 1;
	     size && inside < function->size && (change = cursor_uleb(&pairs)); inside += size) {
		depth += change >> 1 ^ -(change & 1);
		size = (uint32_t)cursor_uleb(&pairs) * table->quantum;
		unwind_builder_add(builder, function->start + inside,
		                   rule_at_depth(function, depth));
	}
}

void go_rules_add(const struct go_table *table, struct unwind_builder *builder)
{
	go_table_visit(table, add_function, builder);
	unwind_builder_settle(builder);
}
