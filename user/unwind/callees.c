#include "unwind/callees.h"

#include "base/table.h"
#include "isa/effects.h"

#define CHUNK_SIZE 512

/* Reads instructions one after another. */
struct scan {
	uint64_t address;
	struct cursor bytes; /* from there on */
};

typedef TABLE(uint64_t) address_set;

static bool next_instruction(struct callees *callees, struct scan *scan, struct effects *out)
{
	if (scan->bytes.left < MAX_INSTRUCTION_SIZE) {
		if (callees->allowance < CHUNK_SIZE)
			return false;
		callees->allowance -= CHUNK_SIZE;
		scan->bytes = elf_file_at(callees->file, scan->address, CHUNK_SIZE);
	}
	if (!effects_of(scan->bytes, scan->address, false, out))
		return false;
	scan->address += out->size;
	cursor_bytes(&scan->bytes, out->size);
	return true;
}

static bool writes(const struct effects *effects, uint64_t registers)
{
	for (int i = 0; i < effects->count; i++) {
		const struct operation *operation = &effects->operations[i];

		if (operation->subject < REGISTER_COUNT && registers >> operation->subject & 1 &&
		    operation->kind != OPERATION_STORE && operation->kind != OPERATION_COMPARE)
			return true;
	}
	return effects->is_system_call || (effects->clobbered & registers);
}

/* Follows the code to its next jump or return, and adds the other places to which it leads. */
static bool run_leaves_alone(struct callees *callees, uint64_t start, uint64_t registers,
                             address_set *starts)
{
	struct scan scan = { .address = start };
	struct effects effects;

	while (next_instruction(callees, &scan, &effects) && !writes(&effects, registers)) {
		if (effects.transfer == TRANSFER_RETURN || effects.transfer == TRANSFER_TRAP)
			return true;
		if (effects.transfer && !effects.target)
			return false;
		if (effects.transfer)
			table_intern(starts, effects.target);
		if (effects.transfer == TRANSFER_JUMP ||
		    table_find(starts, scan.address) != NOT_FOUND)
			return true;
	}
	return false;
}

static bool list_callees(struct callees *callees, uint64_t start, uint64_t end, address_set *out)
{
	struct scan scan = { .address = start };
	struct effects effects;

	while (scan.address < end) {
		if (!next_instruction(callees, &scan, &effects) ||
		    (effects.transfer == TRANSFER_CALL && !effects.target))
			return false;
		if (effects.transfer == TRANSFER_CALL)
			table_intern(out, effects.target);
	}
	return out->len;
}

bool callees_leave_alone(struct callees *callees, uint64_t start, uint64_t end, uint64_t registers)
{
	address_set starts;

	table_init_set(&starts);

	bool is_certain = list_callees(callees, start, end, &starts);

	for (uint32_t i = 0; is_certain && i < starts.len; i++)
		is_certain = run_leaves_alone(callees, starts.at[i], registers, &starts);
	table_free(&starts);
	return is_certain;
}
