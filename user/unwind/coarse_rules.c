#include "unwind/coarse_rules.h"

#include <string.h>

#include "base/units.h"
#include "elf/symtab.h"
#include "isa/effects.h"

#ifdef STATIC_BUILD /* Debian has Zydis only as a shared library */
bool effects_of_x86(struct cursor bytes, uint64_t address, bool is_brief, struct effects *out)
{
	return false;
}
#endif

struct undescribed {
	struct elf_file *file;
	struct unwind_builder *builder;
	uint64_t allowance; /* bytes of code to read; symbols may overlap */
};

static bool contains(struct cursor code, const char *bytes)
{
	return code.left && memmem(code.at, code.left, bytes, strlen(bytes));
}

static enum rule_kind judge(struct cursor code)
{
	if (contains(code, "\x48\x89\xe5") /* mov %rsp, %rbp */ ||
	    contains(code, "\x48\x8b\xec") /* the same */)
		return RULE_NONE;
	return contains(code, "\x48\x83\xec") || contains(code, "\x48\x81\xec") /* sub $N, %rsp */
	               ? RULE_UNKNOWN
	               : RULE_FRAMELESS;
}

/*
 * In a function that sets up no frame pointer, following it would skip the caller. False once the
 * allowance is used up.
 */
static bool judge_function(struct undescribed *undescribed, uint64_t address, uint64_t size,
                           bool is_framed)
{
	if (!unwind_builder_begin(undescribed->builder, address, size))
		return true;
	if (size > undescribed->allowance)
		return false;
	undescribed->allowance -= size;

	struct cursor code = elf_file_at(undescribed->file, address, size);
	struct unwind_rule rule = { .kind = is_framed ? RULE_NONE : judge(code) };

	if (code.left)
		unwind_builder_add(undescribed->builder, address, rule);
	elf_file_drop_copies(undescribed->file);
	return true;
}

static bool visit_symbol(const GElf_Sym *symbol, const char *name, void *undescribed)
{
	/* V8's built-ins run in their caller's frame, like the code that it generates. */
	return GELF_ST_TYPE(symbol->st_info) == STT_FUNC &&
	       !judge_function(undescribed, symbol->st_value, symbol->st_size,
	                       !strncmp(name, "Builtins_", 9));
}

void coarse_rules_add(struct elf_file *file, const struct elf_file *holder,
                      struct unwind_builder *builder)
{
	/* Each is one function, which the linker pieces together and whose symbol has no size. */
	static const char *const pieced_sections[] = { ".init", ".fini" };
	struct undescribed undescribed = { .file = file,
		                           .builder = builder,
		                           .allowance = MIB + 8 * file->stored };
	GElf_Shdr header;

	elf_file_visit_symbols(holder, visit_symbol, &undescribed);
	for (size_t i = 0; i < ARRAY_LEN(pieced_sections); i++)
		if (elf_file_section(file, pieced_sections[i], &header))
			judge_function(&undescribed, header.sh_addr, header.sh_size, false);
	unwind_builder_settle(builder);
}
