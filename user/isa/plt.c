#include "isa/plt.h"

#include <string.h>

#include "base/table.h"
#include "isa/plt_stubs.h"

const char *const plt_sections[PLT_SECTIONS] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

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
	auto_vec stub_list stubs = { 0 };
	GElf_Shdr header;

	for (size_t i = 0; i < PLT_SECTIONS; i++) {
		if (!elf_file_section(file, plt_sections[i], &header))
			continue;
		if (file->header.e_machine == EM_X86_64)
			plt_list_x86(elf_file_bytes(file, plt_sections[i]), header.sh_addr, &stubs);
		else if (file->header.e_machine == EM_AARCH64)
			plt_list_arm64(elf_file_bytes(file, plt_sections[i]), header.sh_addr,
			               &stubs);
	}
	table_init(&naming.stubs, address);
	vec_each (stub, &stubs)
		table_intern(&naming.stubs, *stub);
	if (stubs.len)
		elf_file_visit_relocations(file, name_stub, &naming);
	table_free(&naming.stubs);
}

size_t plt_function_length(const char *name)
{
	const char *suffix = strrchr(name, '@');

	return suffix && !strcmp(suffix, "@plt") ? suffix - name : 0;
}
