/* Machine code as a list of instructions: where each leads, and roughly what it costs. */
#pragma once

#include "elf/elf_file.h"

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
	WORK_KINDS,
};

struct instruction {
	uint64_t address;
	uint64_t target; /* 0 if it has none, or finds it at run time */
	uint64_t table;  /* for such a jump: where its table seems to be, or 0 */
	uint8_t size;
	uint8_t transfer, work;
	uint8_t entry_size; /* of the table: 8 for addresses, 4 for offsets from its start */
};
typedef VEC(struct instruction) instruction_list;

/* Whether this build knows the file's instruction set. */
bool can_decode(const struct elf_file *file);
/* Replaces out. It ends early at bytes that are no instruction. */
void decode_code(struct elf_file *file, uint64_t address, uint64_t size, instruction_list *out);
/* Appends where the jump's table leads, as long as that is to these instructions. */
void decode_jump_table(struct elf_file *file, const instruction_list *code,
                       const struct instruction *jump, address_list *out);
/* NULL unless one begins exactly there. */
const struct instruction *instruction_at(const instruction_list *code, uint64_t address);

void decode_x86(struct cursor bytes, uint64_t address, instruction_list *out);
void decode_arm64(struct cursor bytes, uint64_t address, instruction_list *out);
