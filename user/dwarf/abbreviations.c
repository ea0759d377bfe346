#include "dwarf/abbreviations.h"

#include <dwarf.h>

#include "base/table.h"

#define MAX_ATTRIBUTES 128
#define MAX_UNITS (1U << 20)
/* The limit on abbreviations over all units is this many, plus one for each byte of .debug_info. */
#define FREE_ABBREVIATIONS (4U << 20)

struct abbreviation_list {
	uint64_t offset;
	uint64_t count;
};

/*
 * libdw reads at most this many bytes of a LEB128 number. We must stop where it does, to see the
 * same abbreviations.
 */
#define MAX_NUMBER_SIZE 10

static uint64_t read_number(struct cursor *list)
{
	size_t size = list->left < MAX_NUMBER_SIZE ? list->left : MAX_NUMBER_SIZE;
	struct cursor bytes = cursor_over(list->at, size);
	uint64_t number = cursor_uleb(&bytes);

	cursor_bytes(list, size - bytes.left);
	return size && bytes.overrun ? UINT64_MAX : number;
}

/* UINT64_MAX if one has too many attributes. */
static uint64_t count_from(struct cursor list, uint64_t offset)
{
	uint64_t count = 0;

	for (cursor_bytes(&list, offset); list.left && *list.at; count++) {
		read_number(&list);     /* its code */
		read_number(&list);     /* its tag */
		cursor_bytes(&list, 1); /* whether it has children */
		for (int attributes = 0;; attributes++) {
			uint32_t name = read_number(&list), form = read_number(&list);

			if (!name && !form)
				break;
			if (attributes == MAX_ATTRIBUTES)
				return UINT64_MAX;
			if (form == DW_FORM_implicit_const)
				read_number(&list);
		}
	}
	return count;
}

struct error *abbreviations_check(Dwarf *dwarf, const struct dwarf_parts *parts)
{
	uint64_t allowance = FREE_ABBREVIATIONS + parts->of[PART_INFO].left;
	TABLE(struct abbreviation_list) lists;
	Dwarf_Off unit = 0, offset;
	bool is_within = true;

	table_init(&lists, count);
	for (uint32_t units = 1;
	     is_within && !dwarf_nextcu(dwarf, unit, &unit, NULL, &offset, NULL, NULL); units++) {
		struct abbreviation_list *list = table_row(&lists, { .offset = offset });

		if (!list->count)
			list->count = count_from(parts->of[PART_ABBREV], offset);
		is_within = units <= MAX_UNITS && list->count <= allowance;
		allowance -= list->count;
	}
	table_free(&lists);
	return is_within ? NULL
	                 : error_new("its debug information has more units, abbreviations or "
	                             "attributes than the limit");
}
