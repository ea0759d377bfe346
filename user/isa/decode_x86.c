#include "isa/decode_x86.h"

#include <string.h>

enum transfer_kind x86_transfer_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return TRANSFER_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return TRANSFER_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return TRANSFER_CALL;
	case ZYDIS_CATEGORY_RET:
		return TRANSFER_RETURN;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
		                       decoded->mnemonic == ZYDIS_MNEMONIC_INT3 ||
		                       decoded->mnemonic == ZYDIS_MNEMONIC_HLT
		               ? TRANSFER_TRAP
		               : TRANSFER_NONE;
	}
}

bool x86_is_padding(const ZydisDecodedInstruction *decoded)
{
	return decoded->meta.category == ZYDIS_CATEGORY_NOP ||
	       decoded->meta.category == ZYDIS_CATEGORY_WIDENOP ||
	       decoded->mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool name_has(const ZydisDecodedInstruction *decoded, const char *part)
{
	return strstr(ZydisMnemonicGetString(decoded->mnemonic), part);
}

static enum work_kind work_of(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands)
{
	ZydisInstructionCategory category = decoded->meta.category;
	enum work_kind work = WORK_SIMPLE;

	if (x86_is_padding(decoded))
		return WORK_PADDING;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_STI || decoded->mnemonic == ZYDIS_MNEMONIC_POPFQ)
		return WORK_UNTIMED;
	if ((decoded->attributes & (ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_REP |
	                            ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) ||
	    category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_SYSTEM ||
	    name_has(decoded, "div") || name_has(decoded, "sqrt") || name_has(decoded, "fence") ||
	    name_has(decoded, "pause") || name_has(decoded, "gather"))
		return WORK_SLOW;
	for (int i = 0; i < decoded->operand_count; i++) {
		if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    operands[i].mem.type != ZYDIS_MEMOP_TYPE_MEM)
			continue;
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			return decoded->mnemonic == ZYDIS_MNEMONIC_XCHG ? WORK_SLOW
			       : category == ZYDIS_CATEGORY_POP         ? WORK_SIMPLE
			                                                : WORK_LOAD;
		work = WORK_STORE;
	}
	if (name_has(decoded, "mul") || category == ZYDIS_CATEGORY_CONVERT ||
	    category == ZYDIS_CATEGORY_VFMA || category == ZYDIS_CATEGORY_X87_ALU ||
	    name_has(decoded, "comis") || name_has(decoded, "adds") || name_has(decoded, "subs") ||
	    name_has(decoded, "addp") || name_has(decoded, "subp"))
		return WORK_MEDIUM;
	return work;
}

static uint64_t *address_in(struct table_scan *scan, ZydisRegister name)
{
	return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
	               ? &scan->addresses[name - ZYDIS_REGISTER_RAX]
	               : NULL;
}

/* The table that an operand indexes: of addresses, or of offsets from its own start. */
static struct jump_table table_in(struct table_scan *scan, const ZydisDecodedOperand *operand,
                                  uint8_t entry_size)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.scale != entry_size)
		return (struct jump_table){ 0 };

	const uint64_t *base = address_in(scan, operand->mem.base);
	uint64_t address = (base ? *base : 0) + operand->mem.disp.value;

	return (struct jump_table){ .address = address,
		                    .base = entry_size == 4 ? address : 0,
		                    .entry_size = entry_size,
		                    .is_signed = true };
}

/*
 * Follows "lea table(%rip), base; movslq (base, index, 4), r; add base, r; jmp *r", and
 * "jmp *table(, index, 8)", which may go through a register too.
 */
static void scan_for_table(struct table_scan *scan, const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operands, struct instruction *out)
{
	const ZydisDecodedOperand *first = &operands[0], *second = &operands[1];
	struct jump_table loaded = { 0 };

	if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && second->mem.base == ZYDIS_REGISTER_RIP &&
	    address_in(scan, first->reg.value))
		*address_in(scan, first->reg.value) =
			out->address + out->size + second->mem.disp.value;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_MOVSXD || decoded->mnemonic == ZYDIS_MNEMONIC_MOV)
		loaded = table_in(scan, second, decoded->mnemonic == ZYDIS_MNEMONIC_MOV ? 8 : 4);
	/* An offset that is on its way to a jump outranks an unrelated load of 8 bytes. */
	if (loaded.address && (loaded.entry_size == 4 || scan->table.entry_size != 4)) {
		scan->table = loaded;
		scan->loaded = first->reg.value;
	}
	if (out->transfer == TRANSFER_JUMP && first->type == ZYDIS_OPERAND_TYPE_MEMORY)
		out->table = table_in(scan, first, 8);
	else if (out->transfer == TRANSFER_JUMP && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	         (scan->table.entry_size == 4 || scan->loaded == (int)first->reg.value))
		out->table = scan->table;
	if (out->transfer != TRANSFER_NONE)
		scan->table = (struct jump_table){ 0 };
}

void decode_x86(struct cursor bytes, uint64_t address, struct table_scan *scan,
                instruction_list *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	bool follows_sti = false;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (bytes.left && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.at, bytes.left,
	                                                         &decoded, operands))) {
		struct instruction instruction = { .address = address,
			                           .size = decoded.length,
			                           .transfer = x86_transfer_of(&decoded),
			                           .work = work_of(&decoded, operands) };

		/* Interrupts come in only after the instruction that follows sti. It may be hlt. */
		if (follows_sti && decoded.mnemonic == ZYDIS_MNEMONIC_HLT)
			instruction.transfer = TRANSFER_NONE;
		if (follows_sti)
			instruction.work = WORK_UNTIMED;
		follows_sti = decoded.mnemonic == ZYDIS_MNEMONIC_STI;
		address += decoded.length;
		if (instruction.transfer && decoded.raw.imm[0].is_relative)
			instruction.target = address + decoded.raw.imm[0].value.s;
		scan_for_table(scan, &decoded, operands, &instruction);
		vec_push(out, instruction);
		cursor_bytes(&bytes, decoded.length);
	}
}
