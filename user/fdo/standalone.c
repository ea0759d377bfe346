#include "fdo/standalone.h"

#include "fdo/listing.h"

/* Counts are read from the listing, which has them as they were before any copy was added. */
static void add_lines(struct line_profile *profile, const struct listing *listing, uint32_t from,
                      uint32_t to)
{
	struct listed_span lines = listing_lines(listing, from);

	vec_each (line, &lines) {
		struct listed_span targets = listing_targets(listing, line->index);
		uint32_t copy =
			table_intern(&profile->lines, { .instance = to, .line = line->line });

		profile->lines.at[copy].count += line->count;
		vec_each (target, &targets) {
			struct function_key callee = profile->targets.at[target->index].function;

			table_row(&profile->targets, { .line = copy, .function = callee })->count +=
				target->count;
		}
	}
}

/* Adds an instance, with all that is inlined into it, to the one at `call` in `caller`. */
static uint32_t add_instance(struct line_profile *profile, const struct listing *listing,
                             const struct listed *from, uint32_t caller, struct line_key call)
{
	struct listed_span callees = listing_instances(listing, from->index);
	struct function_key function = profile->instances.at[from->index].function;
	uint32_t to = table_intern(&profile->instances,
	                           { .caller = caller, .function = function, .call = call });

	profile->instances.at[to].total += from->count;
	add_lines(profile, listing, from->index, to);
	vec_each (callee, &callees)
		add_instance(profile, listing, callee, to, callee->line);
	return to;
}

void standalone_add_copies(struct line_profile *profile, const bool *is_wanted)
{
	auto_listing struct listing listing = { 0 };

	listing_init(&listing, profile);
	vec_each (instance, &listing.instances) {
		if (instance->owner == NOT_FOUND || !is_wanted[instance->index])
			continue;

		uint32_t copy = add_instance(profile, &listing, instance, NOT_FOUND,
		                             (struct line_key){ 0 });

		profile->instances.at[copy].entries +=
			profile->instances.at[instance->index].entries;
	}
}
