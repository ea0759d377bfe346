/*
 * Linkers make their stubs from a few instructions, so these are read one by one and no layout is
 * assumed. That takes no Zydis, which the static build lacks. The usual layouts:
 *
 *              a function's stub                        the header, which binds lazily
 *   lazy       jmp *slot; push $N; jmp header           push GOT+8; jmp *GOT+16
 *   IBT        endbr64; jmp *slot       (in .plt.sec)   the same
 *              endbr64; push $N; jmp header (in .plt)
 *   mold       endbr64; mov $N, %r11d; jmp *slot        endbr64; push %r11; push GOT+8; jmp *GOT+16
 *   retpoline  mov slot, %r11; call next; ...           ... next: mov %r11, (%rsp); ret
 */
#include <string.h>

#include "isa/plt_stubs.h"

/* No stub begins off a multiple of this, from the start of its section. */
#define STUB_ALIGNMENT 8
#define USUAL_STUB_SIZE 16

enum effect {
	EFFECT_UNKNOWN,
	EFFECT_NONE,
	EFFECT_PADDING,
	EFFECT_PUSH_INDEX,    /* of the relocation, for the dynamic loader */
	EFFECT_PUSH_REGISTER, /* the same, in mold's header */
	EFFECT_PUSH_SLOT,     /* the loader's handle for this file */
	EFFECT_LOAD_SLOT,
	EFFECT_JUMP_THROUGH_SLOT,
	EFFECT_CALL,
	EFFECT_REPLACE_RETURN,
	EFFECT_LEAVE,
};

#define OPCODE(bytes) .opcode = (bytes), .opcode_size = sizeof(bytes) - 1

static const struct form {
	const char *opcode;
	uint8_t opcode_size, operand_size;
	enum effect effect;
} forms[] = {
	{ OPCODE("\xff\x25"), 4, EFFECT_JUMP_THROUGH_SLOT },
	{ OPCODE("\xf2\xff\x25"), 4, EFFECT_JUMP_THROUGH_SLOT }, /* bnd jmp */
	{ OPCODE("\x68"), 4, EFFECT_PUSH_INDEX },
	{ OPCODE("\xe9"), 4, EFFECT_LEAVE },
	{ OPCODE("\xf2\xe9"), 4, EFFECT_LEAVE },
	{ OPCODE("\xeb"), 1, EFFECT_LEAVE },
	{ OPCODE("\xc3"), 0, EFFECT_LEAVE },
	{ OPCODE("\xff\x35"), 4, EFFECT_PUSH_SLOT },
	{ OPCODE("\x41\x53"), 0, EFFECT_PUSH_REGISTER },
	{ OPCODE("\x4c\x8b\x1d"), 4, EFFECT_LOAD_SLOT },
	{ OPCODE("\xe8"), 4, EFFECT_CALL },
	{ OPCODE("\x4c\x89\x1c\x24"), 0, EFFECT_REPLACE_RETURN },
	{ OPCODE("\xf3\x0f\x1e\xfa"), 0, EFFECT_NONE }, /* endbr64 */
	{ OPCODE("\x41\xbb"), 4, EFFECT_NONE },         /* mov $N, %r11d */
	{ OPCODE("\xf3\x90"), 0, EFFECT_NONE },         /* pause */
	{ OPCODE("\x0f\xae\xe8"), 0, EFFECT_NONE },     /* lfence */
	{ OPCODE("\xcc"), 0, EFFECT_PADDING },
	{ OPCODE("\x90"), 0, EFFECT_PADDING },
	{ OPCODE("\x66\x90"), 0, EFFECT_PADDING },
	{ OPCODE("\x0f\x1f\x00"), 0, EFFECT_PADDING },
	{ OPCODE("\x0f\x1f\x40"), 1, EFFECT_PADDING },
	{ OPCODE("\x0f\x1f\x44"), 2, EFFECT_PADDING },
	{ OPCODE("\x66\x0f\x1f\x44"), 2, EFFECT_PADDING },
};

struct reader {
	struct cursor code;
	uint64_t start, next; /* of the section, and of the next instruction */
	bool has_left;        /* execution does not run on into the next instruction */
	/* The instruction that was last read: */
	uint64_t address, slot;
	enum effect effect;
	bool begins_stub;
};

static const struct form *form_of(struct cursor code)
{
	for (const struct form *form = forms; form < forms + ARRAY_LEN(forms); form++)
		if (code.left >= (size_t)form->opcode_size + form->operand_size &&
		    !memcmp(code.at, form->opcode, form->opcode_size))
			return form;
	return NULL;
}

static struct reader reader_over(struct cursor code, uint64_t address)
{
	return (struct reader){ .code = code, .start = address, .next = address, .has_left = true };
}

/* False at the end. An unknown instruction is taken to reach to where the next stub may begin. */
static bool read_instruction(struct reader *reader)
{
	if (!reader->code.left)
		return false;

	const struct form *form = form_of(reader->code);
	uint64_t inside = reader->next - reader->start;
	size_t size = form ? (size_t)form->opcode_size + form->operand_size
	                   : USUAL_STUB_SIZE - inside % USUAL_STUB_SIZE;
	struct cursor bytes = cursor_slice(&reader->code, size);

	reader->address = reader->next;
	reader->next += size;
	reader->effect = form ? form->effect : EFFECT_UNKNOWN;
	reader->slot = reader->next + (int32_t)cursor_uint_at(bytes, size - 4, 4);
	reader->begins_stub = reader->has_left && reader->effect != EFFECT_PADDING &&
	                      inside % STUB_ALIGNMENT == 0;
	if (reader->effect != EFFECT_PADDING)
		reader->has_left = reader->effect == EFFECT_LEAVE || !form ||
		                   reader->effect == EFFECT_JUMP_THROUGH_SLOT;
	return true;
}

/* Only the code that all stubs share does these. */
static bool marks_shared_code(const struct reader *reader)
{
	return reader->effect == EFFECT_PUSH_SLOT || reader->effect == EFFECT_REPLACE_RETURN ||
	       (reader->effect == EFFECT_CALL && reader->address == reader->start);
}

void plt_list_x86(struct cursor code, uint64_t address, stub_list *out)
{
	struct reader reader = reader_over(code, address);
	struct stub *stub = NULL;

	while (read_instruction(&reader)) {
		if (reader.effect == EFFECT_UNKNOWN) {
			stub = NULL;
		} else if (reader.begins_stub) {
			vec_push(out, { .address = reader.address });
			stub = &out->at[out->len - 1];
		}
		if (!stub)
			continue;
		stub->size = reader.next - stub->address;
		stub->is_shared |= marks_shared_code(&reader);
		if (!stub->is_shared && (reader.effect == EFFECT_LOAD_SLOT ||
		                         reader.effect == EFFECT_JUMP_THROUGH_SLOT))
			stub->slot = reader.slot;
	}
}

static int32_t depth_of_entry(const struct reader *reader)
{
	switch (reader->effect) {
	case EFFECT_PUSH_SLOT: /* the header is reached with an index pushed; a TLS stub is not */
		return reader->address == reader->start ? 16 : 8;
	case EFFECT_REPLACE_RETURN:
		/*
		 * A retpoline calls this. On its way to the dynamic loader it is deeper, and this
		 * depth then leads to the loader's handle, which is no code: the stack is cut.
		 */
		return 16;
	default:
		return 8;
	}
}

void plt_visit_depths_x86(struct cursor code, uint64_t address, plt_depth_visitor visit,
                          void *context)
{
	struct reader reader = reader_over(code, address);
	int32_t depth = PLT_UNKNOWN_DEPTH;

	while (read_instruction(&reader)) {
		if (reader.effect == EFFECT_UNKNOWN)
			depth = PLT_UNKNOWN_DEPTH;
		else if (reader.begins_stub)
			depth = depth_of_entry(&reader);
		visit(reader.address, depth, context);
		if (depth != PLT_UNKNOWN_DEPTH &&
		    (reader.effect == EFFECT_PUSH_INDEX || reader.effect == EFFECT_PUSH_REGISTER ||
		     reader.effect == EFFECT_PUSH_SLOT))
			depth = depth < 32 ? depth + 8 : PLT_UNKNOWN_DEPTH;
	}
}
