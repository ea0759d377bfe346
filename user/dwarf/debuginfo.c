#include "dwarf/debuginfo.h"

#include <dwarf.h>
#include <string.h>

#include "dwarf/line_table.h"
#include "dwarf/split_dwarf.h"

/* The discriminator of an inlined call. Older copies of dwarf.h lack it. */
#define ATTRIBUTE_CALL_DISCRIMINATOR 0x2136

struct unit {
	Dwarf_Die die; /* has the lines */
	struct unit_entries entries;
	bool is_read, is_from_llvm;
	struct scopes scopes;
	struct line_table lines;
	struct file_table files;
};

struct unit_range {
	uint64_t start, end;
	uint32_t unit;
};

struct dwarf_file {
	struct elf_file *file;
	struct dwarf_parts parts;
	struct dwarf_view *view;
};

struct debuginfo {
	struct debuginfo_source source;
	struct dwarf_file main, shared;
	struct split_dwarf *split;
	struct error *first_error;
	struct work work;
	struct buffer file_name;
	VEC(struct unit) units;
	VEC(struct unit_range) ranges;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	/*
	 * Among ranges with one start, the first unit sorts last, since a look-up finds the last.
	 * The linker kept that unit's copy of the shared code.
	 */
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->unit, a->unit);
}

/* libdw's own index needs .debug_aranges, which clang does not write. */
static void index_units(struct debuginfo *info)
{
	auto_vec address_ranges ranges = { 0 };
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(info->main.view->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		struct unit_entries entries = { .unit = die,
			                        .code = info->source.code,
			                        .work = &info->work };

		if (!die.addr)
			continue;
		live_ranges_of(&die, &entries, &ranges);
		vec_each (range, &ranges)
			vec_push(&info->ranges, { .start = range->start,
			                          .end = range->end,
			                          .unit = info->units.len });
		if (ranges.len)
			vec_push(&info->units, { .die = die, .entries = entries });
	}
	vec_sort(&info->ranges, compare_ranges);
}

static struct error *dwarf_file_open(struct dwarf_file *file, int fd)
{
	TRY(elf_file_open(fd, &file->file));
	TRY(dwarf_parts_read(file->file, false, &file->parts));
	/* libdw refuses a file of strings alone, as dwz may make. */
	if (!file->parts.of[PART_INFO].left && !file->parts.of[PART_LINE].left)
		file->parts.of[PART_LINE] = cursor_over("", 1);
	return dwarf_view_open(&file->parts, &file->view);
}

static void dwarf_file_close(struct dwarf_file *file)
{
	dwarf_view_close(file->view);
	elf_file_close(file->file);
}

struct error *debuginfo_open(const struct debuginfo_source *source, struct debuginfo **out)
{
	AUTO(debuginfo) info = must_calloc(1, sizeof(*info));

	info->source = *source;
	TRY(dwarf_file_open(&info->main, source->fd));
	if (source->shared_fd >= 0) {
		TRY(dwarf_file_open(&info->shared, source->shared_fd));
		dwarf_setalt(info->main.view->dwarf, info->shared.view->dwarf);
	}
	info->split = split_dwarf_new(&info->main.parts, &info->source.binary, source->search,
	                              &info->work);
	work_allow(&info->work, &info->main.parts);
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
		file_table_free(&unit->files);
	}
	buffer_free(&info->file_name);
	vec_free(&info->units);
	vec_free(&info->ranges);
	split_dwarf_free(info->split);
	dwarf_file_close(&info->main);
	dwarf_file_close(&info->shared);
	error_free(info->first_error);
	free(info);
}

static void read_unit(struct debuginfo *info, struct unit *unit)
{
	struct cursor program = info->main.parts.of[PART_LINE];
	AUTO(error)
	err = is_skeleton(&unit->die)
	              ? split_dwarf_open_unit(info->split, &unit->die, &unit->entries)
	              : NULL;

	unit->is_read = true;
	if (err) {
		info->first_error = info->first_error ? info->first_error : take(err);
		return;
	}

	const char *producer = die_string(&unit->entries.unit, DW_AT_producer);

	/* rustc's producer string names clang too. */
	unit->is_from_llvm = producer && strstr(producer, "clang");
	cursor_bytes(&program, die_number(&unit->die, DW_AT_stmt_list, UINT64_MAX));
	line_table_read(&unit->lines, program, info->source.code, &info->work);
	file_table_read(&unit->files, unit->lines.file_list, &info->main.parts,
	                die_string(&unit->die, DW_AT_comp_dir));
	scopes_read(&unit->scopes, &unit->entries);
}

static void describe_function(Dwarf_Die *die, struct source_frame *frame)
{
	static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;
	Dwarf_Word line;

	frame->name = NULL;
	for (size_t i = 0; i < ARRAY_LEN(names) && !frame->name; i++)
		frame->name = die_string(die, names[i]);
	frame->start_line =
		dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute), &line)
			? 0
			: line;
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
		frame = (struct source_frame){ .name = NULL,
			                       .start_line = 0,
			                       .file = row->file,
			                       .line = row->line,
			                       .discriminator = row->discriminator };
	for (uint32_t index = scopes_find(&unit->scopes, address); index != NO_SCOPE;) {
		struct scope *scope = &unit->scopes.all.at[index];

		describe_function(&scope->die, &frame);
		vec_push(&out->frames, frame);
		frame.file = die_number(&scope->die, DW_AT_call_file, NO_CODE);
		frame.line = die_number(&scope->die, DW_AT_call_line, 0);
		frame.discriminator = die_number(&scope->die, ATTRIBUTE_CALL_DISCRIMINATOR, 0);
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
	return file_table_path(&info->units.at[stack->unit].files, file, &info->file_name)
	               ? info->file_name.data
	               : NULL;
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

	live_ranges_of(&unit->scopes.all.at[stack->function].die, &unit->entries, &ranges);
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

const char *debuginfo_first_error(const struct debuginfo *info)
{
	if (info->work.is_over_limit)
		return "its debug information is nested or repeated beyond the limit";
	return info->first_error ? info->first_error->message : NULL;
}
