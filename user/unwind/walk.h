/* What the parts of a walk share. flow_walk.h is its interface. */
#pragma once

#include "unwind/flow_walk.h"

/* By the ABI: rax, rdx, rcx, rsi, rdi and r8 to r11; or x0 to x18, and x30. */
#define CALLER_SAVED (IS_ARM64 ? UINT64_C(0x4007ffff) : UINT64_C(0xf37))

/* A call that a path has passed. If the path then makes no sense, one of them did not return. */
struct passed_call {
	uint64_t address;
	struct value sp;
	uint32_t previous; /* as path.last_call */
	bool is_proper;    /* it was made as the ABI says */
	bool is_suspect;   /* it is not known to return, and other ways lead to what follows it */
};

/* A place, and the way by which the walk first came there. */
struct path {
	uint64_t address;
	uint32_t last_call; /* 1 + its index in walk.calls, or 0 */
	bool is_after_call; /* nothing but padding has run since */
	bool is_doubted; /* it may have passed a call that does not return, so it proves nothing */
	struct frame_state state;
};

/* Code that is entered only at its start. It is run again whenever less is known there. */
struct block {
	struct path path; /* begins with the key */
	uint32_t first_row, rows;
	bool is_queued;
};

struct row {
	struct code_byte *instruction;
	uint16_t rule;
	uint8_t size;
	bool is_dispatch;
};

enum walk_status {
	WALK_SOUND,
	WALK_RESTARTS, /* a call has been found not to return */
	WALK_FAILED,
};

struct walk {
	struct bare_code *code;
	uint64_t start;
	enum evidence evidence;
	int depth;
	bool ignores_tables; /* those of unknown length, which may have been read too far */

	TABLE(struct block) blocks;
	VEC(uint32_t) queue;
	VEC(struct path) deferred; /* from calls into blocks, which other ways should reach first */
	VEC(struct passed_call) calls;
	VEC(struct row) rows;
	uint64_t held;

	enum walk_status status;
	struct unwind_rule met;
	bool is_proven; /* it returns, or joins other code, just as its first state predicts */
	bool looks_like_function; /* it makes a proper call, or has a prologue */
	bool breaks_abi;          /* it makes an improper one */
	bool has_dispatch, has_read_tables;
	bool needs_abi, returns_elsewhere, moves_sp; /* as in struct callee */
	enum outcome outcome;
	uint64_t written; /* a bit for each register */
	uint64_t lost;    /* tracked registers that it does not restore */
};

static inline bool walk_needs_proof(const struct walk *walk)
{
	return walk->evidence >= EVIDENCE_TAKEN || walk->code->has_cfi;
}

/* Counts work, and memory for a growing array, which takes up to twice its size. */
static inline bool walk_afford(struct walk *walk, uint64_t steps, uint64_t bytes)
{
	walk->held += 2 * bytes;
	if (!bare_code_hold(walk->code, 2 * bytes) || !bare_code_spend(walk->code, steps))
		walk->status = WALK_FAILED;
	return walk->status == WALK_SOUND;
}

/* Walks the function first, if it is one that is called. While that lasts, the ABI is assumed. */
struct callee walk_callee_at(struct bare_code *code, uint64_t address, int depth);
void walk_run_block(struct walk *walk, uint32_t index);

/* The path goes on at this address: in a block of the walk, or in code that has rules. */
void walk_go_to(struct walk *walk, struct path path, uint64_t address);
/* `sp` is that from before the instruction. */
void walk_follow_return(struct walk *walk, const struct path *path, struct value sp,
                        struct value target);
void walk_follow_indirect_jump(struct walk *walk, const struct path *path,
                               const struct effects *effects, struct value target);
/* The path leaves the walk, with these registers overwritten. */
void walk_note_exit(struct walk *walk, const struct path *path, enum outcome outcome,
                    uint64_t clobbered);

/* The state is already that after the call. False if the path ends there. */
bool walk_follow_call(struct walk *walk, struct path *path, const struct effects *effects,
                      struct callee callee);
/* Marks a call, given as path.last_call is, as one that does not return. */
void walk_restart_without(struct walk *walk, uint32_t call);
/*
 * The path leaves its function with this stack pointer, which is not that of the entry. If a call
 * was made at that depth, the path ran on from it into another function. Failing that, and if
 * takes_suspects, the last suspect call is blamed. False if none is.
 */
bool walk_blame_call(struct walk *walk, const struct path *path, struct value sp,
                     bool takes_suspects);
/* The path does what only the start of another function would. False if no call can explain it. */
bool walk_blame_last_call(struct walk *walk, const struct path *path);
