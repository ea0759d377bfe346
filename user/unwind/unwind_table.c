#include "unwind/unwind_table.h"

#include <string.h>

#include "base/units.h"
#include "unwind/cfi.h"
#include "unwind/go_rules.h"
#include "unwind/plt_rules.h"

static void read_eh_frame(struct elf_file *file, struct unwind_builder *builder)
{
	GElf_Shdr section;
	GElf_Phdr segment;

	if (elf_file_section(file, ".eh_frame", &section)) {
		cfi_read_eh_frame(elf_file_bytes(file, ".eh_frame"), section.sh_addr, builder);
		return;
	}
	/* The section headers may have been stripped. */
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;

		uint64_t address = cfi_locate_eh_frame(elf_file_at(file, segment.p_vaddr, 16),
		                                       segment.p_vaddr);

		if (address)
			cfi_read_eh_frame(elf_file_at(file, address, UINT64_MAX), address, builder);
		return;
	}
}

struct undescribed {
	struct elf_file *file;
	struct unwind_builder *builder;
	uint64_t allowance; /* bytes of code to read; symbols may overlap */
};

static bool contains(struct cursor code, const char *bytes)
{
	return code.left && memmem(code.at, code.left, bytes, strlen(bytes));
}

static enum rule_kind judge_x86(struct cursor code)
{
	if (contains(code, "\x48\x89\xe5") /* mov %rsp, %rbp */ ||
	    contains(code, "\x48\x8b\xec") /* the same */)
		return RULE_NONE;
	return contains(code, "\x48\x83\xec") || contains(code, "\x48\x81\xec") /* sub $N, %rsp */
	               ? RULE_UNKNOWN
	               : RULE_FRAMELESS;
}

static enum rule_kind judge_arm64(struct cursor code)
{
	enum rule_kind kind = RULE_FRAMELESS;

	while (code.left >= 4) {
		uint64_t word = cursor_uint(&code, 4);

		if ((word & 0xffc003ff) == 0x910003fd) /* add x29, sp, #N */
			return RULE_NONE;
		if ((word & 0xff8003ff) == 0xd10003ff /* sub sp, sp, #N */ ||
		    (word & 0x3bc003e0) == 0x298003e0 /* stp ..., [sp, #N]! */ ||
		    (word & 0x3b600fe0) == 0x38000fe0 /* str ..., [sp, #N]! */)
			kind = RULE_UNKNOWN;
	}
	return kind;
}

/*
 * In a function that sets up no frame pointer, following it would skip the caller. False once the
 * allowance is used up.
 */
static bool judge_function(struct undescribed *undescribed, uint64_t address, uint64_t size)
{
	if (!unwind_builder_begin(undescribed->builder, address, size))
		return true;
	if (size > undescribed->allowance)
		return false;
	undescribed->allowance -= size;

	struct cursor code = elf_file_at(undescribed->file, address, size);
	struct unwind_rule rule = { .kind = IS_ARM64 ? judge_arm64(code) : judge_x86(code) };

	if (code.left && rule.kind != RULE_NONE)
		unwind_builder_add(undescribed->builder, address, rule);
	elf_file_drop_copies(undescribed->file);
	return true;
}

static bool visit_symbol(const GElf_Sym *symbol, const char *name, void *undescribed)
{
	/* V8's built-ins run in their caller's frame, like the code that it generates. */
	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !strncmp(name, "Builtins_", 9))
		return false;
	return !judge_function(undescribed, symbol->st_value, symbol->st_size);
}

/* The file's symbols and .debug_frame, which stripping moves to the debug file. */
static void read_debug_parts(struct elf_file *holder, struct elf_file *file,
                             struct unwind_builder *builder)
{
	/* Each is one function, which the linker pieces together and whose symbol has no size. */
	static const char *const pieced_sections[] = { ".init", ".fini" };
	struct undescribed undescribed = { .file = file,
		                           .builder = builder,
		                           .allowance = MIB + 8 * file->stored };
	GElf_Shdr header;

	cfi_read_debug_frame(elf_file_bytes(holder, ".debug_frame"), builder);
	elf_file_visit_symbols(holder, visit_symbol, &undescribed);
	for (size_t i = 0; i < ARRAY_LEN(pieced_sections); i++)
		if (elf_file_section(file, pieced_sections[i], &header))
			judge_function(&undescribed, header.sh_addr, header.sh_size);
	unwind_builder_settle(builder);
}

static void read_rules(struct elf_file *file, const struct identity *code,
                       const struct file_place *place, const struct debug_search *search,
                       struct unwind_builder *builder)
{
	auto_debug_file struct debug_file debug = NO_DEBUG_FILE;
	AUTO(elf_file) separate = NULL;
	struct go_table go;

	/* First, since Go's own .debug_frame does not know of its switches between stacks. */
	if (go_table_find(file, code, &go))
		go_rules_add(&go, builder);
	read_eh_frame(file, builder);
	plt_rules_add(file, builder);
	elf_file_drop_copies(file);
	if (unwind_builder_coverage(builder) < code->code_size / 4 * 3 &&
	    !elf_file_has_dwarf(file) && debug_file_find(file, place, search, NULL, &debug) &&
	    !failed(elf_file_open(debug.fd, &separate)))
		read_debug_parts(separate, file, builder);
	else
		read_debug_parts(file, file, builder);
}

struct error *unwind_table_build(int fd, const struct file_place *place,
                                 const struct debug_search *search, struct buffer *out)
{
	__attribute__((cleanup(identity_free))) struct identity code = { 0 };
	AUTO(elf_file) file = NULL;

	if (failed(elf_file_open(fd, &file)) || failed(identity_read_layout(file, &code))) {
		buffer_add(out, &(struct unwind_header){ 0 }, sizeof(struct unwind_header));
		return NULL;
	}

	AUTO(unwind_builder) builder = unwind_builder_new(&code, file->stored);

	if (code.machine == (IS_ARM64 ? EM_AARCH64 : EM_X86_64) &&
	    file->header.e_ident[EI_CLASS] == ELFCLASS64)
		read_rules(file, &code, place, search, builder);
	return unwind_builder_pack(builder, out);
}
