#include "dwarf/origins.h"

#include <dwarf.h>

/* Damaged references may go round in a circle. */
#define MAX_REFERENCES 16
#define MAX_NESTING 64

static Dwarf_Die follow(Dwarf_Die die, unsigned reference)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0; i < MAX_REFERENCES &&
	                dwarf_formref_die(dwarf_attr(&die, reference, &attribute), &next);
	     i++)
		die = next;
	return die;
}

Dwarf_Die origin_of(const Dwarf_Die *die)
{
	return follow(*die, DW_AT_abstract_origin);
}

static struct origin *row_of(struct origins *origins, const struct scope *scope)
{
	return table_row(&origins->all,
	                 { .entry = origin_of(&scope->die).addr, .standalone = NO_SCOPE });
}

void origins_read(struct origins *origins, const struct scopes *scopes)
{
	table_init(&origins->all, standalone);
	vec_each (scope, &scopes->all)
		if (scope->parent == NO_SCOPE)
			row_of(origins, scope)->standalone = scope - scopes->all.at;
}

void origins_free(struct origins *origins)
{
	table_free(&origins->all);
}

uint32_t origins_standalone(struct origins *origins, struct scope *scope)
{
	return row_of(origins, scope)->standalone;
}

/* Moves to the next sibling, if that begins after this one and no later than limit. */
static bool advance(Dwarf_Die *die, Dwarf_Off limit)
{
	Dwarf_Die next;

	if (dwarf_siblingof(die, &next) || dwarf_dieoffset(&next) <= dwarf_dieoffset(die) ||
	    dwarf_dieoffset(&next) > limit)
		return false;
	*die = next;
	return true;
}

/* An entry has no link to its parent, so descend to it from the top of its unit. */
static bool find_parent(Dwarf_Die *die, Dwarf_Die *parent)
{
	Dwarf_Off wanted = dwarf_dieoffset(die);
	Dwarf_Die child;

	if (!dwarf_diecu(die, parent, NULL, NULL))
		return false;
	for (int depth = 0; depth < MAX_NESTING && !dwarf_child(parent, &child); depth++) {
		while (advance(&child, wanted))
			continue;
		if (dwarf_dieoffset(&child) == wanted)
			return true;
		*parent = child;
	}
	return false;
}

/*
 * GCC declares a lambda's class at the end of the capture list. If the list takes several lines,
 * the members that hold the captures lead back to its start.
 */
static uint32_t closure_line(const Dwarf_Die *function)
{
	Dwarf_Die declaration = follow(origin_of(function), DW_AT_specification), class, member;

	if (!find_parent(&declaration, &class) ||
	    (dwarf_tag(&class) != DW_TAG_structure_type && dwarf_tag(&class) != DW_TAG_class_type))
		return 0;

	uint64_t line = die_number(&class, DW_AT_decl_line, 0);

	for (bool has_more = !dwarf_child(&class, &member); has_more;
	     has_more = advance(&member, UINT64_MAX)) {
		uint64_t captured = die_number(&member, DW_AT_decl_line, 0);

		if (dwarf_tag(&member) == DW_TAG_member && captured && captured < line)
			line = captured;
	}
	return line;
}

uint32_t origins_closure_line(struct origins *origins, struct scope *scope)
{
	struct origin *origin = row_of(origins, scope);

	if (!origin->has_closure_line)
		origin->closure_line = closure_line(&scope->die);
	origin->has_closure_line = true;
	return origin->closure_line;
}
