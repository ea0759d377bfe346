#include "export/mappings.h"

#define PAGE_MASK UINT64_C(4095)

void mappings_init(struct mappings *mappings, const struct profile *profile, uint64_t spacing)
{
	mappings->profile = profile;
	mappings->spacing = spacing;
	table_init(&mappings->rows, start);
}

void mappings_free(struct mappings *mappings)
{
	table_free(&mappings->rows);
}

uint32_t mappings_locate(struct mappings *mappings, const struct location *location,
                         uint64_t *address)
{
	const struct profile *profile = mappings->profile;
	uint64_t bias = profile->binaries.at[location->binary].base_address
	                        ? 0
	                        : (location->binary + UINT64_C(1)) * mappings->spacing;
	struct mapping mapping = {
		.binary = location->binary, .segment = NOT_FOUND, .start = bias, .limit = bias
	};

	vec_each (row, &profile->segments) {
		const struct segment *segment = &row->segment;

		if (row->binary == location->binary &&
		    location->offset - segment->offset < segment->size) {
			uint64_t start = bias + segment->address;
			/* A mapping begins at a page of the file, but never below address 0. */
			uint64_t padding = segment->offset & PAGE_MASK;

			padding = padding < start ? padding : start;
			mapping.segment = row - profile->segments.at;
			mapping.offset = segment->offset - padding;
			mapping.start = start - padding;
			mapping.limit = start + segment->size;
		}
	}
	*address = mapping.start + location->offset - mapping.offset;

	struct mapping *known = table_row(&mappings->rows, mapping);

	known->limit = *address < known->limit ? known->limit : *address + 1;
	/* To a reader, 0 is no address. It then tells locations apart by their lines. */
	if (location->key_site)
		*address = 0;
	known->has_lines |= profile->sites.at[location->site].file != 0;
	return known - mappings->rows.at;
}
