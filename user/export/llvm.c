/* LLVM's text sample profile, for clang -fprofile-sample-use. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "export/export.h"
#include "fdo/line_profile.h"

/* A line of the file: a count, or the head of an instance. Sorted, an owner's entries adjoin. */
struct entry {
	uint32_t owner;    /* the instance that it is listed under, or NOT_FOUND */
	uint32_t instance; /* NOT_FOUND for a count */
	struct line_key line;
	uint64_t count;
	const char *name;
};

struct listing {
	VEC(struct entry) entries;
	size_t *first_entry; /* by instance */
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->owner != b->owner)
		return COMPARE(a->owner, b->owner);
	if (!a->name != !b->name)
		return a->name ? 1 : -1;
	if (a->line.offset != b->line.offset)
		return COMPARE(a->line.offset, b->line.offset);
	if (a->line.discriminator != b->line.discriminator)
		return COMPARE(a->line.discriminator, b->line.discriminator);
	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	return a->name ? strcmp(a->name, b->name) : 0;
}

static void write_name(struct buffer *out, const char *name)
{
	/* At the start of a name, these mean something else to LLVM's parser. */
	if (strchr("0123456789[#! ", *name))
		buffer_printf(out, "\\x%02x", *name++);
	text_add_escaped(out, name, "");
}

static void write_entries(const struct listing *listing, size_t first, uint32_t owner, int depth,
                          struct buffer *out)
{
	for (size_t i = first; i < listing->entries.len; i++) {
		const struct entry *entry = &listing->entries.at[i];

		if (entry->owner != owner)
			break;
		if (depth) {
			buffer_printf(out, "%*s%" PRIu32, depth, "", entry->line.offset);
			if (entry->line.discriminator)
				buffer_printf(out, ".%" PRIu32, entry->line.discriminator);
			buffer_puts(out, ": ");
		}
		if (!entry->name) {
			buffer_printf(out, "%" PRIu64 "\n", entry->count);
			continue;
		}
		write_name(out, entry->name);
		buffer_printf(out, ":%" PRIu64 "%s\n", entry->count, depth ? "" : ":0");
		write_entries(listing, listing->first_entry[entry->instance], entry->instance,
		              depth + 1, out);
	}
}

static void write_profile(const struct line_profile *profile, struct buffer *out)
{
	auto_free size_t *first_entry = must_calloc(profile->instances.len, sizeof(*first_entry));
	struct listing listing = { .first_entry = first_entry };
	size_t first_function = 0;

	vec_each (line, &profile->lines)
		vec_push(&listing.entries,
		         { line->instance, NOT_FOUND, line->line, line->count, NULL });
	vec_each (instance, &profile->instances)
		vec_push(&listing.entries,
		         { instance->caller, instance - profile->instances.at, instance->call,
		           instance->total, strings_get(&profile->names, instance->name) });
	vec_sort(&listing.entries, compare_entries);
	for (size_t i = listing.entries.len; i-- > 0;) {
		uint32_t owner = listing.entries.at[i].owner;

		*(owner == NOT_FOUND ? &first_function : &first_entry[owner]) = i;
	}
	write_entries(&listing, first_function, NOT_FOUND, 0, out);
	vec_free(&listing.entries);
}

struct error *write_llvm(const struct export_job *job, struct buffer *out)
{
	AUTO(image) reopened = NULL;
	auto_program_source struct program_source source = { 0 };

	if (!job->image)
		TRY(program_reopen(job->profile, job->binary, &job->options->search, job->notes,
		                   &reopened));

	struct image *image = job->image ? job->image : reopened;

	TRY(program_source_open(&source, image, job->notes));

	AUTO(line_profile) lines = line_profile_build(&job->counts, &source);

	if (debuginfo_trouble(source.info))
		notes_add(job->notes, "%s: %s", image->path, debuginfo_trouble(source.info));
	TRY(coverage_report(&lines->coverage, &job->counts, image->path, job->notes));
	write_profile(lines, out);
	return NULL;
}
