#include "fdo/listing.h"

#include <string.h>

static int compare_listed(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	if (a->owner != b->owner)
		return COMPARE(a->owner, b->owner);
	if (a->line.offset != b->line.offset)
		return COMPARE(a->line.offset, b->line.offset);
	if (a->line.discriminator != b->line.discriminator)
		return COMPARE(a->line.discriminator, b->line.discriminator);
	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	return a->name ? strcmp(a->name, b->name) : 0;
}

void listing_init(struct listing *listing, const struct line_profile *profile)
{
	*listing = (struct listing){ 0 };
	vec_each (instance, &profile->instances)
		vec_push(&listing->instances,
		         { .owner = instance->caller,
		           .index = instance - profile->instances.at,
		           .line = instance->call,
		           .count = instance->total,
		           .name = strings_get(&profile->names, instance->function.name) });
	vec_each (line, &profile->lines)
		vec_push(&listing->lines, { .owner = line->instance,
		                            .index = line - profile->lines.at,
		                            .line = line->line,
		                            .count = line->count });
	vec_each (target, &profile->targets)
		vec_push(&listing->targets,
		         { .owner = target->line,
		           .index = target - profile->targets.at,
		           .line = { 0 },
		           .count = target->count,
		           .name = strings_get(&profile->names, target->function.name) });
	vec_sort(&listing->instances, compare_listed);
	vec_sort(&listing->lines, compare_listed);
	vec_sort(&listing->targets, compare_listed);
}

void listing_free(struct listing *listing)
{
	vec_free(&listing->instances);
	vec_free(&listing->lines);
	vec_free(&listing->targets);
}

static struct listed_span owned_by(const struct listed *all, size_t count, uint32_t owner)
{
	size_t first = 0, len = 0;

	for (size_t high = count; first < high;) {
		size_t middle = first + (high - first) / 2;

		if (all[middle].owner < owner)
			first = middle + 1;
		else
			high = middle;
	}
	while (first + len < count && all[first + len].owner == owner)
		len++;
	return (struct listed_span){ .at = len ? all + first : NULL, .len = len };
}

struct listed_span listing_instances(const struct listing *listing, uint32_t owner)
{
	return owned_by(listing->instances.at, listing->instances.len, owner);
}

struct listed_span listing_lines(const struct listing *listing, uint32_t instance)
{
	return owned_by(listing->lines.at, listing->lines.len, instance);
}

struct listed_span listing_targets(const struct listing *listing, uint32_t line)
{
	return owned_by(listing->targets.at, listing->targets.len, line);
}
