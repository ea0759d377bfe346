#include "unwind/plt_rules.h"

#include "isa/plt_stubs.h"
#include "isa/plt_thunks.h"

static void add_rule(uint64_t address, int32_t depth, void *builder)
{
	struct unwind_rule rule = IS_ARM64 ? rule_by_link(depth) : rule_from(REGISTER_SP, depth);

	if (depth == PLT_UNKNOWN_DEPTH)
		rule = (struct unwind_rule){ .kind = RULE_UNKNOWN };
	unwind_builder_add(builder, address, rule);
}

void plt_rules_add(struct elf_file *file, struct unwind_builder *builder)
{
	auto_vec thunk_list thunks = { 0 };
	GElf_Shdr header;

	for (size_t i = 0; i < PLT_SECTIONS; i++)
		if (elf_file_section(file, plt_sections[i], &header) &&
		    header.sh_size <= MAX_PLT_SIZE &&
		    unwind_builder_begin(builder, header.sh_addr, header.sh_size))
			(IS_ARM64 ? plt_visit_depths_arm64
			          : plt_visit_depths_x86)(elf_file_bytes(file, plt_sections[i]),
			                                  header.sh_addr, add_rule, builder);
	thunks_list(file, &thunks);
	vec_each (thunk, &thunks)
		if (unwind_builder_begin(builder, thunk->address, thunk->size))
			add_rule(thunk->address, 0, builder);
	unwind_builder_settle(builder);
}
