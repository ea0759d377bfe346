#include "isa/decode_x86.h"
#include "isa/effects.h"

enum {
	RAX = 0,
	RBP = 6,
	RSP = 7,
	WORD = 8,
};

/* An instruction with its operands. `first` is the one that Intel's syntax writes first. */
struct decoded {
	const ZydisDecodedInstruction *instruction;
	const ZydisDecodedOperand *first, *second;
	uint64_t end; /* its own, as an address */
};

/* The general register of which this is a part, or NO_REGISTER. */
static uint8_t number_of(ZydisRegister name)
{
	static const uint8_t in_dwarf[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

	if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	if (name < ZYDIS_REGISTER_RAX)
		name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return in_dwarf[name - ZYDIS_REGISTER_RAX];
}

/* NO_REGISTER unless the operand is a general register of at least so many bits. */
static uint8_t register_in(const ZydisDecodedOperand *operand, int bits)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= bits
	               ? number_of(operand->reg.value)
	               : NO_REGISTER;
}

static bool is_immediate(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.value.s >= INT32_MIN &&
	       operand->imm.value.s <= UINT32_MAX;
}

/* Whether it is in memory, at an address that only whole general registers have a part in. */
static bool is_plain_memory(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       decoded->instruction->address_width == 64 &&
	       operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB &&
	       operand->mem.base != ZYDIS_REGISTER_RIP &&
	       operand->mem.segment != ZYDIS_REGISTER_FS &&
	       operand->mem.segment != ZYDIS_REGISTER_GS;
}

static struct operation *add_access(struct effects *out, enum operation_kind kind, uint8_t subject,
                                    const ZydisDecodedOperand *memory)
{
	struct operation *added = effects_add(out, kind, subject, number_of(memory->mem.base),
	                                      memory->mem.disp.value);

	added->index = number_of(memory->mem.index);
	added->shift = memory->mem.scale ? __builtin_ctz(memory->mem.scale) : 0;
	added->size = memory->size / 8;
	added->is_signed = kind == OPERATION_LOAD; /* as the offsets in jump tables are */
	return added;
}

/* The register that has the operand's 8 bytes, which is the scratch register for memory. */
static uint8_t fetch(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                     struct effects *out)
{
	if (!is_plain_memory(decoded, operand))
		return register_in(operand, 64);
	add_access(out, OPERATION_LOAD, REGISTER_SCRATCH, operand);
	return REGISTER_SCRATCH;
}

static void push(struct effects *out, uint8_t subject)
{
	effects_add(out, OPERATION_STORE, subject, RSP, -WORD);
	effects_add(out, OPERATION_SUM, RSP, RSP, -WORD);
}

static void pop(struct effects *out, uint8_t subject)
{
	effects_add(out, OPERATION_LOAD, subject, RSP, 0);
	if (subject != RSP)
		effects_add(out, OPERATION_SUM, RSP, RSP, WORD);
}

static bool describe_stack_use(const struct decoded *decoded, struct effects *out)
{
	const ZydisDecodedOperand *first = decoded->first;
	uint8_t subject = register_in(first, 64);

	if (decoded->instruction->operand_width != 64)
		return false;
	switch (decoded->instruction->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		push(out, fetch(decoded, first, out));
		return true;
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(out, NO_REGISTER);
		return true;
	case ZYDIS_MNEMONIC_POP:
		pop(out, subject == NO_REGISTER ? REGISTER_SCRATCH : subject);
		if (is_plain_memory(decoded, first))
			add_access(out, OPERATION_STORE, REGISTER_SCRATCH, first);
		return true;
	case ZYDIS_MNEMONIC_POPFQ:
		pop(out, REGISTER_SCRATCH);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		effects_add(out, OPERATION_SUM, RSP, RBP, 0);
		pop(out, RBP);
		return true;
	case ZYDIS_MNEMONIC_ENTER:
		if (decoded->second->imm.value.u)
			return false;
		push(out, RBP);
		effects_add(out, OPERATION_SUM, RBP, RSP, 0);
		effects_add(out, OPERATION_SUM, RSP, RSP, -(int64_t)(uint16_t)first->imm.value.u);
		return true;
	default:
		return false;
	}
}

static bool describe_move(const struct decoded *decoded, struct effects *out)
{
	const ZydisDecodedOperand *first = decoded->first, *second = decoded->second;
	uint8_t subject = register_in(first, 32), source = register_in(second, 8);

	if (is_plain_memory(decoded, first))
		add_access(out, OPERATION_STORE, register_in(second, 64), first);
	else if (first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	         first->reg.value == ZYDIS_REGISTER_AL && is_immediate(second))
		effects_add(out, OPERATION_INSERT, RAX, RAX, second->imm.value.u & 0xff)->size = 1;
	else if (subject == NO_REGISTER)
		return false;
	else if (is_plain_memory(decoded, second))
		add_access(out, OPERATION_LOAD, subject, second);
	else if (is_immediate(second))
		effects_add(out, OPERATION_SUM, subject, NO_REGISTER, second->imm.value.s);
	else if (source != NO_REGISTER)
		effects_add(out, second->size == 64 ? OPERATION_SUM : OPERATION_NARROW, subject,
		            source, 0)
			->size = second->size / 8;
	return out->count;
}

static bool describe_exchange(const struct decoded *decoded, struct effects *out)
{
	uint8_t one = register_in(decoded->first, 64), other = register_in(decoded->second, 64);

	if (one == NO_REGISTER || other == NO_REGISTER)
		return false;
	effects_add(out, OPERATION_SUM, REGISTER_SCRATCH, one, 0);
	effects_add(out, OPERATION_SUM, one, other, 0);
	effects_add(out, OPERATION_SUM, other, REGISTER_SCRATCH, 0);
	return true;
}

static bool describe_address(const struct decoded *decoded, struct effects *out)
{
	const ZydisDecodedOperand *memory = decoded->second;
	uint8_t subject = register_in(decoded->first, 64);

	if (subject != NO_REGISTER && memory->mem.base == ZYDIS_REGISTER_RIP)
		effects_add(out, OPERATION_ADDRESS, subject, NO_REGISTER,
		            (int64_t)(decoded->end + memory->mem.disp.value));
	else if (subject != NO_REGISTER && is_plain_memory(decoded, memory))
		add_access(out, OPERATION_SUM, subject, memory);
	return out->count;
}

/* Of a register with a number, or with another register. */
static bool describe_arithmetic(const struct decoded *decoded, struct effects *out)
{
	ZydisMnemonic mnemonic = decoded->instruction->mnemonic;
	uint8_t subject = register_in(decoded->first, 8), other = register_in(decoded->second, 8);
	int64_t number = other == NO_REGISTER ? decoded->second->imm.value.s : 0;
	int bits = decoded->first->size;

	if (subject == NO_REGISTER || (other == NO_REGISTER && !is_immediate(decoded->second)))
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_CMP && (other == NO_REGISTER || bits == 64))
		effects_add(out, OPERATION_COMPARE, subject, subject, number)->index = other;
	else if (mnemonic == ZYDIS_MNEMONIC_TEST && other == subject)
		effects_add(out, OPERATION_COMPARE, subject, subject, 0);
	else if (mnemonic == ZYDIS_MNEMONIC_XOR && other == subject && bits >= 32)
		effects_add(out, OPERATION_SUM, subject, NO_REGISTER, 0);
	else if (mnemonic == ZYDIS_MNEMONIC_AND && other == NO_REGISTER && bits >= 32)
		effects_add(out, OPERATION_MASK, subject, subject, number);
	else if (mnemonic == ZYDIS_MNEMONIC_ADD && bits == 64)
		effects_add(out, OPERATION_SUM, subject, subject, number)->index = other;
	else if (mnemonic == ZYDIS_MNEMONIC_SUB && bits == 64)
		effects_add(out, other == NO_REGISTER ? OPERATION_SUM : OPERATION_DIFFERENCE,
		            subject, subject, -number)
			->index = other;
	return out->count;
}

static enum condition condition_of(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_JZ:
		return CONDITION_EQUAL;
	case ZYDIS_MNEMONIC_JNZ:
		return CONDITION_NOT_EQUAL;
	case ZYDIS_MNEMONIC_JB:
		return CONDITION_BELOW;
	case ZYDIS_MNEMONIC_JNB:
		return CONDITION_NOT_BELOW;
	case ZYDIS_MNEMONIC_JNBE:
		return CONDITION_ABOVE;
	case ZYDIS_MNEMONIC_JBE:
		return CONDITION_NOT_ABOVE;
	default:
		return CONDITION_OTHER;
	}
}

/* False, with nothing added, if only what it overwrites can be told. */
static bool describe_exactly(const struct decoded *decoded, struct effects *out)
{
	switch (decoded->instruction->mnemonic) {
	case ZYDIS_MNEMONIC_CALL: /* its callee takes off what it pushes */
		return true;
	case ZYDIS_MNEMONIC_JMP:
		out->through = fetch(decoded, decoded->first, out);
		return true;
	case ZYDIS_MNEMONIC_RET:
		pop(out, out->through = REGISTER_SCRATCH);
		out->operations[1].offset += decoded->instruction->raw.imm[0].value.u;
		return true;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
		return describe_move(decoded, out);
	case ZYDIS_MNEMONIC_CDQE:
		effects_add(out, OPERATION_NARROW, RAX, RAX, 0)->size = 4;
		return true;
	case ZYDIS_MNEMONIC_XCHG:
		return describe_exchange(decoded, out);
	case ZYDIS_MNEMONIC_LEA:
		return describe_address(decoded, out);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		return describe_arithmetic(decoded, out);
	default:
		return describe_stack_use(decoded, out);
	}
}

/* A stack probe, or a fence, such as "orq $0, (%rsp)". It leaves the memory as it was. */
static bool only_touches(const struct decoded *decoded)
{
	ZydisMnemonic mnemonic = decoded->instruction->mnemonic;

	return (mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_ADD ||
	        mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SHL) &&
	       is_immediate(decoded->second) && !decoded->second->imm.value.u;
}

static void describe_overwriting(const struct decoded *decoded, struct effects *out)
{
	for (int i = 0; i < decoded->instruction->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->first[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (register_in(operand, 8) != NO_REGISTER)
			out->clobbered |= UINT64_C(1) << register_in(operand, 8);
		else if (is_plain_memory(decoded, operand) && !only_touches(decoded) && !out->count)
			add_access(out, OPERATION_STORE, NO_REGISTER, operand);
	}
	if (out->is_system_call)
		out->clobbered |= 1 << RAX;
}

/* What is relative to rip, or else a number of 32 bits, as addresses are where code has no PIC. */
static void note_reference(const struct decoded *decoded, struct effects *out)
{
	const ZydisDecodedInstructionRaw *raw = &decoded->instruction->raw;

	out->is_relative = raw->disp.size == 32 && raw->modrm.mod == 0 && raw->modrm.rm == 5;
	if (raw->imm[0].size >= 32)
		out->reference = raw->imm[0].value.u;
	else if (raw->disp.size == 32)
		out->reference = raw->disp.value + (out->is_relative ? decoded->end : 0);
	out->is_relative &= raw->imm[0].size < 32;
}

bool effects_of_x86(struct cursor bytes, uint64_t address, bool is_brief, struct effects *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!bytes.left || ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes.at,
	                                                             bytes.left, &instruction)))
		return false;

	struct decoded decoded = { .instruction = &instruction,
		                   .first = &operands[0],
		                   .second = &operands[1],
		                   .end = address + instruction.length };

	*out = (struct effects){ .size = instruction.length,
		                 .transfer = x86_transfer_of(&instruction),
		                 .condition = condition_of(instruction.mnemonic),
		                 .through = NO_REGISTER,
		                 .is_padding = x86_is_padding(&instruction),
		                 .is_system_call = instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL };
	if (out->transfer && instruction.raw.imm[0].is_relative)
		out->target = decoded.end + instruction.raw.imm[0].value.s;
	else if (!out->is_padding)
		note_reference(&decoded, out);
	if (is_brief || out->is_padding)
		return true;
	operands[0] = operands[1] = (ZydisDecodedOperand){ 0 };
	if (instruction.operand_count &&
	    ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &instruction, operands,
	                                           instruction.operand_count)))
		return false;
	out->sets_flags = instruction.cpu_flags->modified | instruction.cpu_flags->set_0 |
	                  instruction.cpu_flags->set_1 | instruction.cpu_flags->undefined;
	if (!describe_exactly(&decoded, out))
		describe_overwriting(&decoded, out);
	return true;
}
