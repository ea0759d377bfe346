#include <Zydis/Zydis.h>
#include <string.h>

#include "isa/decode.h"

#define GENERAL_REGISTERS 16

/*
 * Follows "lea table(%rip), base; movslq (base, index, 4), r; add base, r; jmp *r" in address
 * order.
 */
struct table_scan {
	uint64_t last_address[GENERAL_REGISTERS]; /* that each register was given */
	uint64_t table;                           /* of the last such load in this block */
};

static enum transfer_kind transfer_of(const ZydisDecodedInstruction *decoded)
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

static bool name_has(const ZydisDecodedInstruction *decoded, const char *part)
{
	return strstr(ZydisMnemonicGetString(decoded->mnemonic), part);
}

static enum work_kind work_of(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands)
{
	ZydisInstructionCategory category = decoded->meta.category;
	enum work_kind work = WORK_SIMPLE;

	if (category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_INT3)
		return WORK_PADDING;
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
	               ? &scan->last_address[name - ZYDIS_REGISTER_RAX]
	               : NULL;
}

static void scan_for_table(struct table_scan *scan, const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operands, struct instruction *out)
{
	const ZydisDecodedOperand *first = &operands[0], *second = &operands[1];

	if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && second->mem.base == ZYDIS_REGISTER_RIP &&
	    address_in(scan, first->reg.value))
		*address_in(scan, first->reg.value) =
			out->address + out->size + second->mem.disp.value;
	if (decoded->mnemonic == ZYDIS_MNEMONIC_MOVSXD &&
	    second->type == ZYDIS_OPERAND_TYPE_MEMORY && second->mem.scale == 4 &&
	    address_in(scan, second->mem.base))
		scan->table = *address_in(scan, second->mem.base);
	if (out->transfer == TRANSFER_JUMP && first->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		out->table = scan->table;
		out->entry_size = 4;
	}
	if (out->transfer == TRANSFER_JUMP && first->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	    first->mem.scale == 8) {
		out->table = first->mem.disp.value + (address_in(scan, first->mem.base)
		                                              ? *address_in(scan, first->mem.base)
		                                              : 0);
		out->entry_size = 8;
	}
	if (out->transfer != TRANSFER_NONE)
		scan->table = 0;
}

void decode_x86(struct cursor bytes, uint64_t address, instruction_list *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	struct table_scan scan = { 0 };

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (bytes.left && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.at, bytes.left,
	                                                         &decoded, operands))) {
		struct instruction instruction = { .address = address,
			                           .size = decoded.length,
			                           .transfer = transfer_of(&decoded),
			                           .work = work_of(&decoded, operands) };

		address += decoded.length;
		if (instruction.transfer && decoded.raw.imm[0].is_relative)
			instruction.target = address + decoded.raw.imm[0].value.s;
		scan_for_table(&scan, &decoded, operands, &instruction);
		vec_push(out, instruction);
		cursor_bytes(&bytes, decoded.length);
	}
}
