/*
 * What is certain about the registers and the stack at one instruction, whichever way led there
 * from the function's entry. Numbers are kept modulo 2^32.
 */
#pragma once

#include "isa/effects.h"

/* The callee-saved registers that a rule can tell of: the followed ones, and then the pushed. */
#define TRACKED_COUNT (FOLLOWED_COUNT + PUSHED_COUNT)
#define TRACKED_REGISTER(index)                                                                    \
	((index) < FOLLOWED_COUNT ? FOLLOWED_REGISTER(index)                                       \
	                          : FIRST_PUSHED + (index) - FOLLOWED_COUNT)
#define MAX_SLOTS (TRACKED_COUNT + 5)
/* The anchor of addresses that count from the CFA. */
#define ANCHOR_CFA 0

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_RETURN_ADDRESS,
	VALUE_CALLERS, /* what the tracked register of index `number` held at the entry */
	/*
	 * An address in the stack, `number` bytes from an anchor. Where the stack pointer is
	 * aligned, or moved by an unknown amount, its new value is a new anchor.
	 */
	VALUE_STACK,
	VALUE_NUMBER,  /* a small one */
	VALUE_ADDRESS, /* or a large number */
	VALUE_INDEX,   /* some number below `length` */
	VALUE_ENTRY,   /* `number` + (some entry of a table << shift) */
};

struct value {
	uint32_t number;
	union {
		uint32_t anchor; /* of VALUE_STACK */
		uint32_t table;  /* the address for VALUE_ENTRY */
	};
	uint32_t length; /* of a table, it is 0 if unknown */
	uint8_t kind, entry_size, shift;
	bool is_signed;
};

/* A word of the stack. It is free if its value is unknown. */
struct slot {
	uint32_t anchor, offset;
	struct value value;
};

struct frame_state {
	struct value registers[REGISTER_SCRATCH + 1];
	struct slot slots[MAX_SLOTS];
	bool is_outermost; /* no call led here */
};

static inline struct value stack_value(uint32_t anchor, uint32_t offset)
{
	return (struct value){ .kind = VALUE_STACK, .anchor = anchor, .number = offset };
}

static inline struct value callers_value(int tracked)
{
	return (struct value){ .kind = VALUE_CALLERS, .number = tracked };
}

static inline bool counts_from_cfa(struct value value)
{
	return value.kind == VALUE_STACK && value.anchor == ANCHOR_CFA;
}

bool values_are_equal(struct value one, struct value other);
/* An unknown value unless both are known. */
struct value frame_state_load(const struct frame_state *state, struct value address);
void frame_state_store(struct frame_state *state, struct value address, uint32_t size,
                       struct value value);
/* Whether the frame pointer points at the caller's, and is a known distance from the CFA. */
bool frame_state_has_record(const struct frame_state *state);

/* How many slots of its own frame hold a value of this kind. */
int frame_state_count_saved(const struct frame_state *state, enum value_kind kind);

/* Runs the instruction at address. Gives a bit for each register that it writes. */
uint64_t frame_state_run(struct frame_state *state, const struct effects *effects,
                         uint64_t address);
/* Passes a call, whose callee overwrites these registers. */
void frame_state_call(struct frame_state *state, uint64_t clobbered);
/* Adds what follows from the way that a branch went after this comparison. */
void frame_state_assume(struct frame_state *state, const struct operation *comparison,
                        enum condition condition, bool is_taken);
/* Forgets small numbers, which change in every loop and are not needed from block to block. */
void frame_state_simplify(struct frame_state *state);
/* Keeps only what the other state has too. False if that changes nothing. */
bool frame_state_join(struct frame_state *state, const struct frame_state *other);
