#include "binary/debuginfo.h"

#include <dwarf.h>
#include <string.h>

#include "binary/line_table.h"
#include "binary/scopes.h"

/* The discriminator of an inlined call. Older copies of dwarf.h lack it. */
#define ATTRIBUTE_CALL_DISCRIMINATOR 0x2136

struct unit {
	Dwarf_Die die;
	bool is_read, is_from_llvm;
	struct scopes scopes;
	struct line_table lines;
};

struct unit_range {
	uint64_t start, end;
	uint32_t unit;
};

struct debuginfo {
	struct elf_file *file;
	Dwarf *dwarf;
	const struct identity *code;
	struct cursor line_programs;
	VEC(struct unit) units;
	VEC(struct unit_range) ranges;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	/* A search finds the last of equals, and the first unit's copy of shared code is the kept
	 * one. */
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

/* libdw's own index needs .debug_aranges, which clang does not write. */
static void index_units(struct debuginfo *info)
{
	auto_vec address_ranges ranges = { 0 };
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		if (!die.addr)
			continue;
		live_ranges_of(&die, info->code, &ranges);
		vec_each (range, &ranges)
			vec_push(&info->ranges, { range->start, range->end, info->units.len });
		if (ranges.len)
			vec_push(&info->units, { .die = die });
	}
	vec_sort(&info->ranges, compare_ranges);
}

struct error *debuginfo_open(int fd, const struct identity *code, struct debuginfo **out)
{
	AUTO(debuginfo) info = must_calloc(1, sizeof(*info));

	info->code = code;
	TRY(elf_file_open(fd, &info->file));
	info->dwarf = dwarf_begin_elf(info->file->elf, DWARF_C_READ, NULL);
	if (!info->dwarf)
		return error_new("its debug information is unreadable: %s", dwarf_errmsg(-1));
	info->line_programs = elf_file_bytes(info->file, ".debug_line");
	index_units(info);
	*out = take(info);
	return NULL;
}

void debuginfo_close(struct debuginfo *info)
{
	if (!info)
		return;
	vec_each (unit, &info->units) {
		scopes_free(&unit->scopes);
		line_table_free(&unit->lines);
	}
	vec_free(&info->units);
	vec_free(&info->ranges);
	dwarf_end(info->dwarf);
	elf_file_close(info->file);
	free(info);
}

static uint64_t number_in(Dwarf_Attribute *attribute, uint64_t fallback)
{
	Dwarf_Word value;

	return attribute && !dwarf_formudata(attribute, &value) ? value : fallback;
}

static uint64_t own_number(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
	Dwarf_Attribute attribute;

	return number_in(dwarf_attr(die, name, &attribute), fallback);
}

/* The entry's own attribute, or else that of the declaration which it refers to. */
static const char *inherited_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void read_unit(struct debuginfo *info, struct unit *unit)
{
	struct cursor program = info->line_programs;
	const char *producer = inherited_string(&unit->die, DW_AT_producer);

	unit->is_read = true;
	unit->is_from_llvm = producer && strstr(producer, "clang"); /* rustc says so too */
	cursor_bytes(&program, own_number(&unit->die, DW_AT_stmt_list, UINT64_MAX));
	line_table_read(&unit->lines, program, info->code);
	scopes_read(&unit->scopes, &unit->die, info->code);
}

static void describe_function(Dwarf_Die *die, struct source_frame *frame)
{
	static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;

	frame->name = NULL;
	for (size_t i = 0; i < ARRAY_LEN(names) && !frame->name; i++)
		frame->name = inherited_string(die, names[i]);
	frame->start_line = number_in(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute), 0);
}

static void reverse_frames(struct source_stack *stack)
{
	for (size_t i = 0, j = stack->frames.len - 1; i < j; i++, j--) {
		struct source_frame inner = stack->frames.at[i];

		stack->frames.at[i] = stack->frames.at[j];
		stack->frames.at[j] = inner;
	}
}

bool debuginfo_lookup(struct debuginfo *info, uint64_t address, struct source_stack *out)
{
	const struct unit_range *range = vec_floor(&info->ranges, address);

	out->frames.len = 0;
	if (!range || address >= range->end)
		return false;

	struct unit *unit = &info->units.at[range->unit];

	if (!unit->is_read)
		read_unit(info, unit);

	const struct line_row *row = line_table_find(&unit->lines, address);
	struct source_frame frame = { .file = NO_CODE };

	if (row)
		frame = (struct source_frame){ NULL, 0, row->file, row->line, row->discriminator };
	for (uint32_t index = scopes_find(&unit->scopes, address); index != NO_SCOPE;) {
		struct scope *scope = &unit->scopes.all.at[index];

		describe_function(&scope->die, &frame);
		vec_push(&out->frames, frame);
		frame.file = own_number(&scope->die, DW_AT_call_file, NO_CODE);
		frame.line = own_number(&scope->die, DW_AT_call_line, 0);
		frame.discriminator = own_number(&scope->die, ATTRIBUTE_CALL_DISCRIMINATOR, 0);
		out->function = index;
		index = scope->parent;
	}
	if (!out->frames.len)
		return false;
	reverse_frames(out);
	out->unit = range->unit;
	out->is_from_llvm = unit->is_from_llvm;
	out->has_discriminators = unit->lines.has_discriminators;
	return true;
}

const char *debuginfo_file_name(struct debuginfo *info, const struct source_stack *stack,
                                uint32_t file)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(&info->units.at[stack->unit].die, &files, &count) || file >= count)
		return NULL;
	return dwarf_filesrc(files, file, NULL, NULL);
}

/* Appends the leading addresses of the elements of a sorted VEC that lie in range. */
#define LIST_WITHIN(out, vec, range)                                                               \
	for (__auto_type item = vec_floor(vec, (range)->start);                                    \
	     item && item < (vec)->at + (vec)->len && item->address < (range)->end; item++)        \
	vec_push(out, item->address > (range)->start ? item->address : (range)->start)

void debuginfo_list_changes(struct debuginfo *info, const struct source_stack *stack,
                            address_list *out)
{
	struct unit *unit = &info->units.at[stack->unit];
	auto_vec address_ranges ranges = { 0 };

	live_ranges_of(&unit->scopes.all.at[stack->function].die, info->code, &ranges);
	vec_each (range, &ranges) {
		LIST_WITHIN(out, &unit->lines.rows, range);
		LIST_WITHIN(out, &unit->scopes.boundaries, range);
	}
}

void debuginfo_list_units(const struct debuginfo *info, address_list *out)
{
	auto_free bool *is_listed = must_calloc(info->units.len, sizeof(bool));

	vec_each (range, &info->ranges) {
		if (!is_listed[range->unit])
			vec_push(out, range->start);
		is_listed[range->unit] = true;
	}
}
