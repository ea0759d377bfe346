#include <string.h>

#include "isa/plt_stubs.h"

#define ENTRY_SIZE 16
#define SHORT_ENTRY_SIZE 8
#define ENDBR "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define PUSH_SLOT "\xff\x35"
#define PUSH_NUMBER "\x68"

static bool skip(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return code->left >= size && !memcmp(code->at, bytes, size) && cursor_bytes(code, size);
}

/* If the stub at address begins by jumping through a slot, moves past that and gives the slot. */
static uint64_t read_jump(struct cursor *code, uint64_t address)
{
	const uint8_t *start = code->at;

	skip(code, ENDBR);
	skip(code, BND_PREFIX);
	if (!skip(code, JUMP_THROUGH_SLOT))
		return 0;

	int32_t distance = (int32_t)cursor_uint(code, 4);

	return address + (code->at - start) + distance;
}

void plt_list_x86(struct cursor code, uint64_t address, stub_list *out)
{
	/* A short entry is a jump and two bytes of padding. */
	size_t size = code.left >= SHORT_ENTRY_SIZE && !memcmp(code.at + 6, "\x66\x90", 2)
	                      ? SHORT_ENTRY_SIZE
	                      : ENTRY_SIZE;

	for (; code.left; address += size) {
		struct cursor entry = cursor_slice(&code, size);
		uint64_t slot = read_jump(&entry, address);

		if (slot)
			vec_push(out, { .slot = slot, .address = address, .size = size });
	}
}

static void visit_entry(struct cursor entry, uint64_t address, plt_depth_visitor visit,
                        void *context)
{
	const uint8_t *start = entry.at;
	bool is_first = skip(&entry, PUSH_SLOT); /* the others jump to it, having pushed a word */
	bool is_known = is_first || read_jump(&entry, address);
	bool pushes = is_first || skip(&entry, PUSH_NUMBER);
	int32_t depth = is_first ? 16 : 8;

	visit(address, is_known || pushes ? depth : PLT_UNKNOWN_DEPTH, context);
	if (pushes)
		visit(address + (entry.at - start) + 4, depth + 8, context);
}

void plt_visit_depths_x86(struct cursor code, uint64_t address, plt_depth_visitor visit,
                          void *context)
{
	for (; code.left; address += ENTRY_SIZE)
		visit_entry(cursor_slice(&code, code.left < ENTRY_SIZE ? code.left : ENTRY_SIZE),
		            address, visit, context);
}
