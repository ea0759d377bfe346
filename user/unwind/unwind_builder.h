/* Gathers unwind rules by link-time address, from several sources, and packs them into a table. */
#pragma once

#include "base/buffer.h"
#include "elf/identity.h"
#include "elf/symtab.h"
#include "unwind_abi.h"

struct unwind_builder;

/*
 * code must outlive the result. A valid file has fewer rules than it has bytes, so file_size limits
 * them.
 */
struct unwind_builder *unwind_builder_new(const struct identity *code, uint64_t file_size);
void unwind_builder_free(struct unwind_builder *builder);
DEFINE_AUTO(unwind_builder, unwind_builder_free)

/* Begins a function. False, and add nothing, if it is not code or an earlier source has it. */
bool unwind_builder_begin(struct unwind_builder *builder, uint64_t start, uint64_t size);
/* The rule from address on. Addresses must not fall; those past the function are ignored. */
void unwind_builder_add(struct unwind_builder *builder, uint64_t address, struct unwind_rule rule);
/* Call after each source of rules. From then on, later sources cannot override its functions. */
void unwind_builder_settle(struct unwind_builder *builder);
/* Whether it was given too many rules. It then takes no more, and cannot be packed. */
bool unwind_builder_is_full(const struct unwind_builder *builder);
/* Bytes of code in settled functions. */
uint64_t unwind_builder_coverage(const struct unwind_builder *builder);
/* The settled function of this index, in the order of addresses. False if there are no more. */
bool unwind_builder_function(const struct unwind_builder *builder, size_t index,
                             struct symbol_extent *out);
/* RULE_NONE outside the settled functions. */
struct unwind_rule unwind_builder_rule_at(const struct unwind_builder *builder, uint64_t address);
/* Appends each address at which RULE_OUTERMOST begins in a settled function. */
void unwind_builder_list_outermost(const struct unwind_builder *builder, address_list *out);
/* Overrides the rule for a part of one settled function. Do not call it amid another function. */
void unwind_builder_amend(struct unwind_builder *builder, uint64_t start, uint64_t size,
                          struct unwind_rule rule);
/* Appends the table that unwind_abi.h describes. Code between its functions is RULE_UNKNOWN. */
struct error *unwind_builder_pack(struct unwind_builder *builder, struct buffer *out);

/* The return address is just below base + offset, and no register has been saved. */
static inline struct unwind_rule rule_from(uint8_t base, int32_t offset)
{
	return (struct unwind_rule){ .kind = RULE_CFA,
		                     .cfa_register = base,
		                     .cfa_offset = offset,
		                     .return_at = -8,
		                     .saved = { SAVED_UNCHANGED, SAVED_UNCHANGED } };
}

/* An arm64 function that is this deep, and still has its return address in the link register. */
static inline struct unwind_rule rule_by_link(int32_t depth)
{
	struct unwind_rule rule = rule_from(REGISTER_SP, depth);

	rule.flags = RULE_RETURN_IN_REGISTER;
	rule.return_at = REGISTER_LINK;
	return rule;
}
