/*
 * An unwind table, as the loader writes it and the sampler reads it: an array of 16-byte blocks.
 *
 *   block 0    the header
 *   then       the file's distinct rules, one to a block
 *   then       the index: for each page of code, and one more, the word at which its rows begin
 *   then       the rows, a word each: (offset in the page) << UNWIND_RULE_BITS | the rule's block
 *
 * Code is known by file offset. Every page has a row for its first byte.
 */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define UNWIND_PAGE_BITS 12
#define UNWIND_RULE_BITS (32 - UNWIND_PAGE_BITS)
#define UNWIND_RULE_MASK ((1U << UNWIND_RULE_BITS) - 1)
#define WORDS_PER_BLOCK 4
/* An element of the table's BPF array is a chunk, since each look-up of one is a call. */
#define CHUNK_WORD_BITS 10
#define WORDS_PER_CHUNK (1U << CHUNK_WORD_BITS)
#define BLOCKS_PER_CHUNK (WORDS_PER_CHUNK / WORDS_PER_BLOCK)

/* A table is for the machine that the sampler runs on. Registers have DWARF's numbers. */
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define IS_ARM64 1
#else
#define IS_ARM64 0
#endif

enum {
	REGISTER_BASE = IS_ARM64 ? 19 : 3,
	REGISTER_FP = IS_ARM64 ? 29 : 6,
	REGISTER_SP = IS_ARM64 ? 31 : 7,
	REGISTER_COUNT = IS_ARM64 ? 32 : 16,
	REGISTER_LINK = IS_ARM64 ? 30 : 0, /* x86 has none */
};

/*
 * Beside the stack pointer, these are followed from frame to frame wherever they are saved. The
 * second is rbx or x19: the dynamic loader's resolver finds its frame through rbx.
 */
enum {
	FOLLOWED_FP,
	FOLLOWED_BASE,
	FOLLOWED_COUNT
};
#define FOLLOWED_REGISTER(index) ((index) == FOLLOWED_FP ? REGISTER_FP : REGISTER_BASE)

/*
 * The other registers that a callee must preserve on x86, r12 to r15, are followed if they are
 * pushed. unwind_rule.pushed has a slot for each, r12's in the lowest bits. Slot N is the Nth word
 * below the return address; or below the frame pointer, in a rule with RULE_SAVED_BY_FP.
 * Following x20 to x28 would make arm64's tables two thirds larger.
 */
enum {
	FIRST_PUSHED = 12,
	PUSHED_COUNT = IS_ARM64 ? 0 : 4,
	SLOT_BITS = 3,
	SLOT_LOST = 0,
	SLOT_UNCHANGED = (1 << SLOT_BITS) - 1,
	ALL_UNCHANGED = (1 << SLOT_BITS * PUSHED_COUNT) - 1,
};

enum rule_kind {
	RULE_NONE,      /* nothing describes this code, so try the frame pointer */
	RULE_CFA,       /* the rest of the rule applies */
	RULE_OUTERMOST, /* a thread begins here */
	RULE_SIGNAL,    /* the interrupted registers are on the stack */
	RULE_FRAMELESS, /* undescribed, and seen to build no frame */
	RULE_UNKNOWN,   /* the caller cannot be found */
	RULE_CLONE,     /* RULE_CFA, but RULE_OUTERMOST if the system call's result is 0 */
	/* Functions of Go's runtime. The rest of the rule applies on the goroutine's stack. */
	RULE_GO_CGOCALL,     /* calls C on the system stack */
	RULE_GO_SYSTEMSTACK, /* calls Go there, and keeps no frame pointer */
	RULE_GO_MORESTACK,   /* goes there to grow the goroutine's stack, or to preempt it */
	RULE_GO_CROSSCALL,   /* is called by C on arm64; the rule holds only during its own calls */
	RULE_GO_PREEMPT,     /* takes the goroutine off its thread */
};

enum rule_flag {
	RULE_SAVED_BY_FP = 1, /* << a followed index: `saved` counts from the frame pointer */
	RULE_CFA_IS_STORED = 1 << FOLLOWED_COUNT, /* load it, then add cfa_addend */
	RULE_RETURN_IN_REGISTER = RULE_CFA_IS_STORED << 1,
	RULE_FP_IF_FRAMED = RULE_CFA_IS_STORED << 2, /* saved only if it points at its slot */
	RULE_INTERRUPTS = RULE_CFA_IS_STORED << 3,   /* entered as by a signal, not by a call */
	/* In a large frame: `return_at` and `saved` count from cfa_register, and not the CFA. */
	RULE_SAVED_LOW = RULE_CFA_IS_STORED << 4,
	RULE_SAVED_BY_SP = RULE_CFA_IS_STORED << 5, /* `saved` counts from the stack pointer */
	RULE_SAVED_IN_REGISTER = RULE_CFA_IS_STORED << 6, /* `saved` has the numbers of registers */
	/* cfa_offset counts from so many words above the stack pointer as cfa_register says. */
	RULE_CFA_IS_INDEXED = RULE_CFA_IS_STORED << 7,
	/* Nothing that is called from here writes the registers of the CFA and return address. */
	RULE_REGISTER_SURVIVES = RULE_CFA_IS_STORED << 8,
};

/* For unwind_rule.saved */
#define SAVED_UNCHANGED 0x7fff
#define SAVED_LOST (-0x8000)

/* The CFA is the caller's stack pointer. */
struct unwind_rule {
	__s32 cfa_offset;
	__s16 cfa_addend;
	__s16 return_at;             /* from the CFA, or a register */
	__s16 saved[FOLLOWED_COUNT]; /* where the caller's values are, from the CFA */
	__u32 kind : 4, flags : 11, cfa_register : 5;
	__u32 pushed : 12;
};

struct unwind_header {
	__u32 code_offset;     /* of the first executable segment, whose page is page 0 */
	__u32 remappable_size; /* how far from there offsets keep step with addresses */
	__u32 pages;
	__u32 index_at; /* in words */
};

union unwind_block {
	struct unwind_header header;
	struct unwind_rule rule;
	__u32 words[WORDS_PER_BLOCK];
};

union unwind_chunk {
	union unwind_block blocks[BLOCKS_PER_CHUNK];
	__u32 words[WORDS_PER_CHUNK];
};

_Static_assert(sizeof(union unwind_block) == 16, "no padding: rules are hashed");
