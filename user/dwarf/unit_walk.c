#include "dwarf/unit_walk.h"

#include <dwarf.h>

#include "dwarf/units.h"

/* Cuts the rows of the line table where the innermost scope changes. Both are sorted. */
static void list_spans(const struct unit *unit, struct unit_walk *walk)
{
	const __auto_type rows = &unit->lines.rows;
	const __auto_type boundaries = &unit->scopes.boundaries;

	for (size_t i = 0, j = 0; i + 1 < rows->len && j + 1 < boundaries->len;) {
		const struct line_row *row = &rows->at[i];
		const struct scope_boundary *boundary = &boundaries->at[j];
		uint64_t start =
			row->address > boundary->address ? row->address : boundary->address;
		uint64_t end = rows->at[i + 1].address <= boundaries->at[j + 1].address
		                       ? rows->at[++i].address
		                       : boundaries->at[++j].address;

		if (start < end && row->file != NO_CODE && boundary->scope != NO_SCOPE)
			vec_push(&walk->spans, { .address = start,
			                         .size = end - start,
			                         .scope = boundary->scope,
			                         .line = row->line,
			                         .discriminator = row->discriminator });
	}
}

bool unit_walk_next(struct unit_walk *walk)
{
	struct debuginfo *info = walk->info;

	if (walk->next)
		unit_forget(&info->units.at[walk->next - 1]);
	if (walk->next == info->units.len)
		return false;

	struct unit *unit = &info->units.at[walk->next];

	if (!unit->is_read)
		unit_read(info, unit);
	walk->stack = (struct source_stack){ .unit = walk->next++,
		                             .clang_version = unit->clang_version,
		                             .is_from_llvm = unit->is_from_llvm,
		                             .has_discriminators = unit->lines.has_discriminators,
		                             .is_assembly = unit->is_assembly,
		                             .describes_functions = unit->describes_functions };
	walk->scopes.len = walk->spans.len = 0;
	vec_each (scope, &unit->scopes.all)
		vec_push(&walk->scopes,
		         { .caller = scope->parent == NO_SCOPE ? NOT_FOUND : scope->parent,
		           .origin = origin_of(&scope->die).addr,
		           .call_line = die_number(&scope->die, DW_AT_call_line, 0),
		           .call_discriminator =
		                   die_number(&scope->die, ATTRIBUTE_CALL_DISCRIMINATOR, 0) });
	list_spans(unit, walk);
	return true;
}

struct source_frame unit_walk_frame(const struct unit_walk *walk, uint32_t scope)
{
	struct source_frame frame = { .file = NO_CODE, .scope = scope };

	frame_describe(&frame, &walk->info->units.at[walk->stack.unit].scopes.all.at[scope].die);
	return frame;
}

void unit_walk_free(struct unit_walk *walk)
{
	vec_free(&walk->scopes);
	vec_free(&walk->spans);
}
