/*
 * Hand-written code may keep its CFA or return address in a scratch register while it calls helpers
 * that leave that alone. No call frame information says that they do, so this reads their
 * instructions.
 */
#pragma once

#include "elf/elf_file.h"

/* How much code may be read for one file. OpenSSL needs a tenth of it. */
#define CALLEES_ALLOWANCE (4 << 20)

struct callees {
	struct elf_file *file;
	uint64_t allowance; /* in bytes. With 0, the file may be NULL. */
};

/*
 * Whether the code from start to end makes calls, and it is certain that nothing which they run
 * writes one of the registers, which have a bit for each DWARF number. It is not if they lead to an
 * indirect call or jump, to a system call or to bytes that are no instruction, or once the
 * allowance is used up.
 */
bool callees_leave_alone(struct callees *callees, uint64_t start, uint64_t end, uint64_t registers);
