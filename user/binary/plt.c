#include "binary/plt.h"

#include <string.h>

#include "base/table.h"

#define ENTRY_SIZE 16
#define SHORT_ENTRY_SIZE 8
#define ENDBR "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define PUSH_SLOT "\xff\x35"
#define PUSH_NUMBER "\x68"

static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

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

struct stub {
	uint64_t slot;
	uint64_t address, size;
};

struct naming {
	TABLE(struct stub) stubs;
	struct symtab *tab;
};

static bool name_stub(const GElf_Rela *relocation, const char *symbol, void *context)
{
	struct naming *naming = context;
	uint32_t index =
		*symbol ? table_find(&naming->stubs, { .slot = relocation->r_offset }) : NOT_FOUND;

	if (index != NOT_FOUND) {
		auto_free char *name = must_asprintf("%s@plt", symbol);

		symtab_add(naming->tab, naming->stubs.at[index].address,
		           naming->stubs.at[index].size, name, 0);
	}
	return false;
}

void plt_add_symbols(struct elf_file *file, struct symtab *tab)
{
	struct naming naming = { .tab = tab };
	GElf_Shdr header;

	table_init(&naming.stubs, address);
	for (size_t i = 0; i < ARRAY_LEN(sections) && file->header.e_machine == EM_X86_64; i++) {
		if (!elf_file_section(file, sections[i], &header))
			continue;

		struct cursor code = elf_file_bytes(file, sections[i]);
		/* A short entry is a jump and two bytes of padding. */
		size_t size = code.left >= SHORT_ENTRY_SIZE && !memcmp(code.at + 6, "\x66\x90", 2)
		                      ? SHORT_ENTRY_SIZE
		                      : ENTRY_SIZE;

		for (uint64_t address = header.sh_addr; code.left; address += size) {
			struct cursor entry = cursor_slice(&code, size);
			uint64_t slot = read_jump(&entry, address);

			if (slot)
				table_intern(&naming.stubs, { slot, address, size });
		}
	}
	if (naming.stubs.len)
		elf_file_visit_relocations(file, name_stub, &naming);
	table_free(&naming.stubs);
}

static void add_entry_rules(struct cursor entry, uint64_t address, struct unwind_builder *builder)
{
	const uint8_t *start = entry.at;
	bool is_first = skip(&entry, PUSH_SLOT); /* the others jump to it, having pushed a word */
	bool is_known = is_first || read_jump(&entry, address);
	bool pushes = is_first || skip(&entry, PUSH_NUMBER);
	int32_t depth = is_first ? 16 : 8;

	unwind_builder_add(builder, address,
	                   is_known || pushes ? rule_from(REGISTER_SP, depth)
	                                      : (struct unwind_rule){ .kind = RULE_UNKNOWN });
	if (pushes)
		unwind_builder_add(builder, address + (entry.at - start) + 4,
		                   rule_from(REGISTER_SP, depth + 8));
}

void plt_add_rules(struct elf_file *file, struct unwind_builder *builder)
{
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
		if (!elf_file_section(file, sections[i], &header) ||
		    !unwind_builder_begin(builder, header.sh_addr, header.sh_size))
			continue;

		struct cursor code = elf_file_bytes(file, sections[i]);

		for (uint64_t address = header.sh_addr; code.left; address += ENTRY_SIZE)
			add_entry_rules(cursor_slice(&code, code.left < ENTRY_SIZE ? code.left
			                                                           : ENTRY_SIZE),
			                address, builder);
	}
	unwind_builder_settle(builder);
}
