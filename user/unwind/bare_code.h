/* The parts of a file's code for which rules are derived, with what is known about each byte. */
#pragma once

#include "base/table.h"
#include "unwind/effects_cache.h"
#include "unwind/unwind_builder.h"

enum mark {
	/* From reading the code in the order of addresses: */
	MARK_INSTRUCTION = 1 << 0,
	MARK_PADDING = 1 << 1,
	MARK_AFTER_BREAK = 1 << 2, /* the instruction before it does not lead here */
	MARK_JUMPED_TO = 1 << 3,
	MARK_JUMPED_TO_FROM_AFAR = 1 << 4, /* across the entry of a function */
	MARK_CALLED = 1 << 5,
	MARK_NAMED = 1 << 6, /* by the symbol of a function */
	MARK_TAKEN = 1 << 7, /* its address is, so it is a function or a label */
	/* From following the control flow: */
	MARK_DERIVED = 1 << 8,   /* an instruction with a derived rule begins here */
	MARK_NO_RETURN = 1 << 9, /* a call that does not return */
	MARK_DISPATCH = 1 << 10, /* an indirect jump, which may have more targets than were found */
	MARK_NEW_THREAD = 1 << 11, /* only the child of a clone comes here */
};

#define MARKS_OF_ENTRY (MARK_CALLED | MARK_NAMED)

struct code_byte {
	uint16_t marks;
	uint16_t rule; /* an index in bare_code.rules; 0 if it has none yet */
};

struct code_region {
	uint64_t start, end;
	uint8_t *code;
	struct code_byte *bytes;
};

/* A pointer into the regions, which the dynamic loader writes. */
struct code_pointer {
	uint64_t at, to;
};

/* Whether a function returns. */
enum outcome {
	OUTCOME_NEVER,
	OUTCOME_MAYBE,
	OUTCOME_RETURNS,
};

struct callee {
	uint64_t address;
	uint64_t clobbered; /* a bit for each register */
	enum outcome outcome;
	bool needs_abi; /* it is unknown, or calls what is, and so must be called as the ABI says */
	bool returns_elsewhere; /* it replaces its return address, as a retpoline does */
	bool moves_sp;          /* it pops its arguments, or is an epilogue that was outlined */
};

struct bare_code {
	struct elf_file *file;
	struct unwind_builder *builder;
	bool has_cfi;                    /* the regions have rules, which may be false in places */
	VEC(struct code_region) regions; /* in order */
	uint64_t size;                   /* of them all */
	struct effects_cache *decoded;
	TABLE(struct unwind_rule) rules;
	TABLE(struct callee) callees; /* also stubs and GOT slots of imports that never return */
	address_list references;      /* sorted: addresses that the regions' instructions name */
	VEC(struct code_pointer) pointers; /* sorted */
	uint64_t steps;                    /* the work that has been done */
	uint64_t held;                     /* bytes, in lists and in the walks that are under way */
	struct charge charge;
};

struct bare_code *bare_code_new(struct elf_file *file, struct unwind_builder *builder,
                                bool has_cfi);
void bare_code_free(struct bare_code *code);
DEFINE_AUTO(bare_code, bare_code_free)

/* Whether a region of this size would be within the limit. */
bool bare_code_has_room(const struct bare_code *code, uint64_t size);
/* Adds a copy of a region, above all others. False if there is no room or memory for it. */
bool bare_code_add(struct bare_code *code, uint64_t address, struct cursor bytes);
/* Counts work, in which an instruction is one step. False once the limit is reached. */
bool bare_code_spend(struct bare_code *code, uint64_t steps);
/* Counts memory. Whoever frees it early takes it off `held`. False at the limit. */
bool bare_code_hold(struct bare_code *code, uint64_t bytes);

/* Each gives NULL, 0 or nothing for an address outside the regions. */
struct code_region *bare_code_region(const struct bare_code *code, uint64_t address);
struct code_byte *bare_code_byte(const struct bare_code *code, uint64_t address);
uint16_t bare_code_marks(const struct bare_code *code, uint64_t address);
void bare_code_mark(struct bare_code *code, uint64_t address, uint16_t marks);
/* The first address from here on that is not padding. */
uint64_t bare_code_skip_padding(struct bare_code *code, uint64_t address);

static inline struct cursor code_region_from(const struct code_region *region, uint64_t address)
{
	return cursor_over(region->code + (address - region->start), region->end - address);
}

/* The instruction at an address in the region. False if there is none. */
bool bare_code_decode(struct bare_code *code, const struct code_region *region, uint64_t address,
                      struct effects *out);

/* The index for a rule. It is that of RULE_UNKNOWN when there are too many. */
uint16_t bare_code_intern(struct bare_code *code, struct unwind_rule rule);
/* Gives an instruction a rule. Where it has another already, only what both say is kept. */
void bare_code_set_rule(struct bare_code *code, struct code_byte *instruction, size_t size,
                        uint16_t rule);
/* Hands the rules to the builder. Code without one is cut, unless it has CFI. */
void bare_code_publish(const struct bare_code *code);
