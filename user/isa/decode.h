/* Machine code as a list of instructions: where each leads, and roughly what it costs. */
#pragma once

#include "elf/symtab.h"

enum transfer_kind {
	TRANSFER_NONE,
	TRANSFER_BRANCH, /* to its target, or on */
	TRANSFER_JUMP,
	TRANSFER_CALL,
	TRANSFER_RETURN,
	TRANSFER_TRAP,
};

enum work_kind {
	WORK_PADDING,
	WORK_SIMPLE,
	WORK_STORE,
	WORK_LOAD,
	WORK_MEDIUM, /* multiplication, floating point */
	WORK_SLOW,   /* division, locks, repeated strings, system calls: its time says little */
	/*
	 * Samples on it and on the next say nothing: it is not known what ran there, or it lets in
	 * the interrupts that were held back.
	 */
	WORK_UNTIMED,
	WORK_KINDS,
};

/* Which way a branch is believed to go every time. */
enum branch_bias {
	BIAS_NONE,
	BIAS_TAKEN,
	BIAS_NOT_TAKEN,
};

/* Each entry leads to base + (entry << shift). */
struct jump_table {
	uint64_t address, base;
	uint16_t length; /* in entries; 0 if the code does not show it */
	uint8_t entry_size, shift;
	bool is_signed;
};

struct instruction {
	uint64_t address;
	uint64_t target;         /* 0 if it has none, or finds it at run time */
	struct jump_table table; /* that such a jump seems to use; its address is 0 if none */
	uint8_t size;
	uint8_t transfer, work;
	/* Only in the kernel: */
	uint8_t bias;
	bool is_patched;  /* other instructions may have run in its bytes */
	bool is_recovery; /* execution can come here from a fault */
};
typedef VEC(struct instruction) instruction_list;

/* Whether this build knows the file's instruction set. */
bool can_decode(const struct elf_file *file);
/* Replaces out. It ends early at bytes that are no instruction. */
void decode_code(struct elf_file *file, uint64_t address, uint64_t size, instruction_list *out);
/*
 * The same for a function whose parts lie apart and do not overlap. Give the part with the entry
 * first. The result is in the order of addresses.
 */
void decode_parts(struct elf_file *file, const extent_list *parts, instruction_list *out);
/* The same without regard to what the kernel patches. */
void decode_as_stored(struct elf_file *file, const extent_list *parts, instruction_list *out);
/* NULL unless one begins exactly there. */
const struct instruction *instruction_at(const instruction_list *code, uint64_t address);
/* The one that runs after it if it does not jump, or if it calls and that returns. May be NULL. */
const struct instruction *instruction_after(const instruction_list *code,
                                            const struct instruction *instruction);

static inline bool instruction_jumps(const struct instruction *instruction)
{
	return instruction->transfer == TRANSFER_JUMP || instruction->transfer == TRANSFER_BRANCH;
}

/*
 * What a decoder remembers in order to find jump tables. It reads in the order of addresses and not
 * of execution, so these are guesses, which jumps_list checks.
 */
struct table_scan {
	uint64_t addresses[32];  /* the last constant address that each register was given */
	uint16_t bounds[32];     /* how many values each can have, or 0 */
	struct jump_table table; /* from which this block last loaded */
	int loaded;              /* the register that has that entry */
};

void decode_x86(struct cursor bytes, uint64_t address, struct table_scan *scan,
                instruction_list *out);
void decode_arm64(struct cursor bytes, uint64_t address, struct table_scan *scan,
                  instruction_list *out);
/* One instruction, without its jump table. */
struct instruction decode_arm64_word(uint32_t word, uint64_t address);
