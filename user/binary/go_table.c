#include "binary/go_table.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define TEXT_IN_HEADER 24
#define TEXT_IN_MODULE 176 /* since Go 1.26 only runtime.moduledata has it */

enum {
	FUNCTION_IS_OUTERMOST = 1,
	FUNCTION_WRITES_SP = 2,
};

struct go_function {
	uint64_t start, size;
	const char *name;
	uint32_t depths_at; /* in `values`: how deep the stack is at each instruction; or 0 */
	uint8_t flags;
};

bool go_table_parse(struct cursor bytes, struct go_table *out)
{
	uint64_t magic = cursor_uint_at(bytes, 0, 6);

	*out = (struct go_table){
		.quantum = cursor_uint_at(bytes, 6, 1),
		.count = cursor_uint_at(bytes, 8, 8),
		.text = cursor_uint_at(bytes, TEXT_IN_HEADER, 8),
		.names = cursor_from(bytes, cursor_uint_at(bytes, 32, 8)),
		.values = cursor_from(bytes, cursor_uint_at(bytes, 56, 8)),
		.functions = cursor_from(bytes, cursor_uint_at(bytes, 64, 8)),
		.flags_at = magic == MAGIC_1_18 ? 37 : 41,
	};
	return (magic == MAGIC_1_18 || magic == MAGIC_1_20) && cursor_uint_at(bytes, 7, 1) == 8 &&
	       out->count && out->count < out->functions.left / 8;
}

struct pointer {
	uint64_t address, value;
};

static bool relocates(const GElf_Rela *relocation, const char *symbol, void *context)
{
	struct pointer *pointer = context;

	if (relocation->r_offset != pointer->address)
		return false;
	pointer->value = *symbol ? 0 : relocation->r_addend;
	return true;
}

/* In a position-independent file, a pointer's value may be in its relocation alone. */
static uint64_t pointer_at(struct elf_file *file, uint64_t address)
{
	struct pointer pointer = { address, cursor_uint_at(elf_file_at(file, address, 8), 0, 8) };

	if (!pointer.value && file->header.e_type == ET_DYN)
		elf_file_visit_relocations(file, relocates, &pointer);
	return pointer.value;
}

/* Gives the table's address, or 0. */
static uint64_t search_sections(struct elf_file *file, struct go_table *out)
{
	/* An external linker merges it into the last of these. */
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab",
		                             ".data.rel.ro" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (!elf_file_section(file, names[i], &header))
			continue;

		struct cursor bytes = elf_file_bytes(file, names[i]);

		for (uint64_t at = 0; at < bytes.left; at += 8)
			if ((bytes.at[at] & 0xfe) == 0xf0 &&
			    go_table_parse(cursor_from(bytes, at), out))
				return header.sh_addr + at;
	}
	return 0;
}

bool go_table_find(struct elf_file *file, const struct identity *code, struct go_table *out)
{
	uint64_t address =
		elf_file_section(file, ".go.buildinfo", NULL) ? search_sections(file, out) : 0;
	GElf_Shdr module;

	if (!address)
		return false;
	/* Not the address of .text: an external linker puts C code before Go's. */
	if (elf_file_section(file, ".go.module", &module) &&
	    pointer_at(file, module.sh_addr) == address)
		out->text = pointer_at(file, module.sh_addr + TEXT_IN_MODULE);
	else
		out->text = pointer_at(file, address + TEXT_IN_HEADER);
	return identity_has_code_at(code, out->text);
}

/* Each function has a name of its own. Those that share one use this up. */
static uint64_t name_allowance(const struct go_table *table)
{
	return 2 * table->names.left;
}

static bool read_function(const struct go_table *table, uint64_t index, uint64_t *allowance,
                          struct go_function *out)
{
	uint64_t entry = cursor_uint_at(table->functions, 8 * index, 4);
	uint64_t next = cursor_uint_at(table->functions, 8 * index + 8, 4);
	struct cursor record =
		cursor_from(table->functions, cursor_uint_at(table->functions, 8 * index + 4, 4));
	struct cursor name = cursor_from(table->names, cursor_uint_at(record, 4, 4));
	size_t before = name.left;

	*out = (struct go_function){ table->text + entry, next - entry, cursor_string(&name),
		                     cursor_uint_at(record, 16, 4),
		                     cursor_uint_at(record, table->flags_at, 1) };
	*allowance -= *allowance < before - name.left ? *allowance : before - name.left;
	return next > entry && out->name && cursor_uint_at(record, 0, 4) == entry;
}

void go_table_add_symbols(const struct go_table *table, struct symtab *tab)
{
	uint64_t allowance = name_allowance(table);
	struct go_function function;

	/* Ranked above ELF symbols, which add ".abi0" to some names. */
	for (uint64_t i = 0; i < table->count && allowance; i++)
		if (read_function(table, i, &allowance, &function) && function.depths_at)
			symtab_add(tab, function.start, function.size, function.name, UINT32_MAX);
}

static bool is_named(const struct go_function *function, const char *name)
{
	return !strcmp(function->name, name);
}

/* These two leave a goroutine for the scheduler's stack, from which nothing returns. */
static bool begins_a_stack(const struct go_function *function)
{
	return is_named(function, "runtime.mcall") || is_named(function, "runtime.morestack") ||
	       ((function->flags & FUNCTION_IS_OUTERMOST) &&
	        !is_named(function, "runtime.sigtramp"));
}

static struct unwind_rule frame_on_x86(uint32_t depth, bool is_by_fp)
{
	struct unwind_rule rule = is_by_fp ? rule_from(REGISTER_FP, 16)
	                                   : rule_from(REGISTER_SP, (int32_t)(depth + 8));

	if (depth)
		rule.saved[FOLLOWED_FP] = -16;
	return rule;
}

/* The return address is the frame's lowest word, and the caller's frame pointer lies below it. */
static struct unwind_rule frame_on_arm64(uint32_t depth, bool is_by_fp)
{
	int16_t bottom = is_by_fp ? 8 : 0;
	struct unwind_rule rule =
		rule_from(is_by_fp ? REGISTER_FP : REGISTER_SP, (int32_t)(depth + bottom));

	rule.flags = RULE_SAVED_LOW;
	rule.return_at = bottom;
	rule.saved[FOLLOWED_FP] = (int16_t)(bottom - 8);
	return depth ? rule : rule_by_link(0);
}

static struct unwind_rule rule_at_depth(const struct go_function *function, uint32_t depth)
{
	/* It may be on another stack by now. Only its frame pointer, if it has one, leads back. */
	bool is_by_fp = function->flags & FUNCTION_WRITES_SP;
	struct unwind_rule rule = (IS_ARM64 ? frame_on_arm64 : frame_on_x86)(depth, is_by_fp);

	if (begins_a_stack(function))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (is_by_fp && !depth)
		return (struct unwind_rule){ .kind = RULE_FRAMELESS };
	if (!is_by_fp && depth)
		rule.flags |= RULE_FP_IF_FRAMED;
	if (is_named(function, "runtime.asyncPreempt"))
		rule.flags |= RULE_INTERRUPTS;
	return rule;
}

void go_table_add_rules(const struct go_table *table, struct unwind_builder *builder)
{
	uint64_t allowance = name_allowance(table);
	struct go_function function;

	for (uint64_t i = 0; i < table->count && allowance; i++) {
		if (!read_function(table, i, &allowance, &function) || !function.depths_at ||
		    !unwind_builder_begin(builder, function.start, function.size))
			continue;

		/* Pairs: a zigzag change of the depth, and for how much code it then holds. */
		struct cursor pairs = cursor_from(table->values, function.depths_at);
		uint32_t depth = UINT32_MAX;

		for (uint64_t inside = 0, change, size = 1;
		     size && inside < function.size && (change = cursor_uleb(&pairs));
		     inside += size) {
			depth += change >> 1 ^ -(change & 1);
			size = (uint32_t)cursor_uleb(&pairs) * table->quantum;
			unwind_builder_add(builder, function.start + inside,
			                   rule_at_depth(&function, depth));
		}
	}
	unwind_builder_settle(builder);
}
