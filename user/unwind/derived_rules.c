#include "unwind/derived_rules.h"

#include <string.h>

#include "base/passing_fault.h"
#include "unwind/code_survey.h"
#include "unwind/flow_walk.h"
#include "unwind/landmarks.h"
#include "unwind/state_rules.h"
#include "unwind/system_calls.h"

/* Code that is found in one round can be the proof for other code in the next. */
#define MAX_ROUNDS 3

static bool try_rule(struct bare_code *code, uint64_t address, struct unwind_rule rule,
                     enum evidence evidence, struct unwind_rule *met)
{
	struct frame_state state;

	if (!bare_code_spend(code, 1) || !state_of_rule(rule, &state))
		return false;
	/* CFI that agrees is left as it is. */
	if (code->has_cfi &&
	    state_fits_rule(&state, unwind_builder_rule_at(code->builder, address)) !=
	            FIT_CONTRADICTS)
		return false;
	return flow_walk_from(code, address, &state, evidence, met);
}

static void walk_marked(struct bare_code *code, enum mark mark, enum evidence evidence)
{
	struct unwind_rule met;

	vec_each (region, &code->regions) {
		for (uint64_t at = region->start; at < region->end; at++) {
			const struct code_byte *byte = &region->bytes[at - region->start];

			if (!(byte->marks & mark) || !(byte->marks & MARK_INSTRUCTION))
				continue;
			if (evidence == EVIDENCE_CALLED)
				flow_walk_callee(code, at);
			else if (!byte->rule)
				try_rule(code, at, rule_at_entry(), evidence, &met);
		}
	}
}

/* The ABI has a process mark its deepest frame so. */
static bool clears_frame_pointer(struct bare_code *code, uint64_t address)
{
	const struct code_region *region = bare_code_region(code, address);
	struct frame_state state = { .is_outermost = true };
	struct effects effects;

	for (int i = 0; i < 2 && bare_code_decode(code, region, address, &effects); i++) {
		frame_state_run(&state, &effects, address);
		address += effects.size;
	}
	return values_are_equal(state.registers[REGISTER_FP],
	                        (struct value){ .kind = VALUE_NUMBER });
}

/* Some linkers give a library the start of its code for an entry point, which nothing enters. */
static bool is_false_entry(struct bare_code *code, uint64_t address)
{
	GElf_Shdr text;

	return code->file->header.e_type != ET_EXEC &&
	       elf_file_section(code->file, ".text", &text) && text.sh_addr == address &&
	       !clears_frame_pointer(code, address);
}

static void walk_process_entry(struct bare_code *code)
{
	uint64_t address = code->file->header.e_entry;
	const struct code_byte *byte = bare_code_byte(code, address);
	struct unwind_rule met;

	if (byte && !byte->rule && !is_false_entry(code, address))
		flow_walk_from(code, address, &(struct frame_state){ .is_outermost = true },
		               EVIDENCE_PROCESS_ENTRY, &met);
}

/*
 * Code to which no known way leads is a function, or else a block in a frame: that of the code it
 * jumps to, of the instruction before it, or of the last jump whose targets are not all known.
 */
static bool try_unreached(struct bare_code *code, uint64_t address, uint16_t before,
                          uint16_t dispatch)
{
	struct unwind_rule frames[] = { rule_at_entry(),
		                        { .kind = RULE_NONE },
		                        code->rules.at[before],
		                        code->rules.at[dispatch] };
	struct unwind_rule met;

	if (try_rule(code, address, frames[0], EVIDENCE_NONE, &frames[1]))
		return true;
	for (size_t i = 1; i < ARRAY_LEN(frames) && !code->has_cfi; i++) {
		size_t first = 0;

		while (memcmp(&frames[first], &frames[i], sizeof(*frames)) != 0)
			first++;
		if (first == i && try_rule(code, address, frames[i], EVIDENCE_NEIGHBOUR, &met))
			return true;
	}
	return false;
}

/* Gives whether any more code got its rules. */
static bool walk_unreached(struct bare_code *code, const struct code_region *region)
{
	uint16_t before = 0, dispatch = 0;
	bool has_found = false;

	for (uint64_t at = region->start; at < region->end; at++) {
		const struct code_byte *byte = &region->bytes[at - region->start];
		bool may_be_entered = (byte->marks & (MARK_AFTER_BREAK | MARK_TAKEN)) ||
		                      (byte > region->bytes && byte[-1].rule);

		if (!byte->rule && may_be_entered &&
		    (byte->marks & (MARK_INSTRUCTION | MARK_PADDING)) == MARK_INSTRUCTION)
			has_found |= try_unreached(code, at, before, dispatch);
		before = byte->rule ?: before;
		dispatch = byte->marks & MARK_DISPATCH ? byte->rule : dispatch;
	}
	return has_found;
}

/*
 * A function that only jumps through a pointer proves nothing, and looks like a label of a computed
 * goto. It is no label if it follows code with rules, and no jump from a frame lies in its span,
 * which reaches from one known entry to the next.
 */
static void walk_wrappers(struct bare_code *code, const struct code_region *region, uint64_t start,
                          uint64_t end)
{
	struct unwind_rule met;
	bool follows_rules = true;

	for (uint64_t at = start; at < end; at++) {
		const struct code_byte *byte = &region->bytes[at - region->start];

		if (follows_rules && !byte->rule && (byte->marks & MARK_TAKEN))
			try_rule(code, at, rule_at_entry(), EVIDENCE_APART, &met);
		if (!(byte->marks & MARK_PADDING))
			follows_rules = code->rules.at[byte->rule].kind == RULE_CFA;
	}
}

static void walk_spans(struct bare_code *code, const struct code_region *region)
{
	uint64_t start = region->start;
	uint16_t marks = 0;

	for (uint64_t at = start; at <= region->end; at++) {
		uint16_t here =
			at < region->end ? region->bytes[at - region->start].marks : MARKS_OF_ENTRY;

		if (here & MARKS_OF_ENTRY) {
			if ((marks & (MARK_TAKEN | MARK_DISPATCH)) == MARK_TAKEN)
				walk_wrappers(code, region, start, at);
			start = at;
			marks = 0;
		}
		marks |= here;
	}
}

/* From the best evidence to the least. */
static void walk_all(struct bare_code *code)
{
	bool has_found = true;

	if (!code->has_cfi)
		system_calls_add_trampolines(code);
	walk_marked(code, MARK_CALLED, EVIDENCE_CALLED);
	walk_process_entry(code);
	walk_marked(code, MARK_NAMED, EVIDENCE_NAMED);
	walk_marked(code, MARK_TAKEN, EVIDENCE_TAKEN);
	for (int round = 0; round < MAX_ROUNDS && has_found; round++) {
		has_found = false;
		vec_each (region, &code->regions)
			has_found |= walk_unreached(code, region);
	}
	vec_each (region, &code->regions)
		walk_spans(code, region);
}

static void derive(struct bare_code *code, const struct elf_file *holder)
{
	/* A full builder takes no more rules, and its fault must stay noted. */
	if (unwind_builder_is_full(code->builder))
		return;
	passing_fault_take();
	/* A fault may have hidden symbols or pointers, and a walk without them could go wrong. */
	if (code->regions.len && landmarks_find(code, holder) && !passing_fault_take())
		walk_all(code);
	bare_code_publish(code);
}

static void derive_all(struct elf_file *file, const struct identity *layout,
                       const struct elf_file *holder, struct unwind_builder *builder)
{
	AUTO(bare_code) gaps = bare_code_new(file, builder, false);
	AUTO(bare_code) hosts = bare_code_new(file, builder, true);

	code_survey(layout, gaps, hosts);
	derive(hosts, holder);
	derive(gaps, holder);
}

void derived_rules_add(struct elf_file *file, const struct identity *layout,
                       const struct elf_file *holder, struct unwind_builder *builder)
{
	const char *earlier_fault = passing_fault_take();

	derive_all(file, layout, holder, builder);

	/* What could not be read is cut, and the table is still of use, unless it lost rows. */
	const char *fault = passing_fault_take();

	if (earlier_fault || (fault && unwind_builder_is_full(builder)))
		passing_fault_note(earlier_fault ?: fault);
	system_calls_amend_clones(file, builder);
}
