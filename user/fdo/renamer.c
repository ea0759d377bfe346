#include "fdo/renamer.h"

#include <string.h>

#include "base/text.h"
#include "fdo/clone_names.h"
#include "fdo/hashed_names.h"
#include "fdo/roster.h"

/* From one name in the pool to another. */
struct name_link {
	uint32_t from, to;
};

struct name_outcome {
	uint32_t name;
	enum rename_outcome outcome;
};

struct renamer {
	struct strings text;
	VEC(struct roster) profiled;
	struct roster next;
	TABLE(struct name_link) stems, answers;
	TABLE(struct name_outcome) outcomes;
};

typedef VEC(const struct roster_entry *) entry_list;

/* A search for one function of a build in another build. */
struct search {
	struct renamer *renamer;
	const struct roster *own, *other;
	const struct roster_entry *sought;
	entry_list rivals; /* of its own build that look like it, and itself */
	entry_list candidates;
};

struct renamer *renamer_new(void)
{
	struct renamer *renamer = must_calloc(1, sizeof(*renamer));

	strings_init(&renamer->text);
	roster_init(&renamer->next, &renamer->text);
	table_init(&renamer->stems, to);
	table_init(&renamer->answers, to);
	table_init(&renamer->outcomes, outcome);
	return renamer;
}

void renamer_free(struct renamer *renamer)
{
	if (!renamer)
		return;
	vec_each (roster, &renamer->profiled)
		roster_free(roster);
	vec_free(&renamer->profiled);
	roster_free(&renamer->next);
	table_free(&renamer->stems);
	table_free(&renamer->answers);
	table_free(&renamer->outcomes);
	strings_free(&renamer->text);
	free(renamer);
}

struct error *renamer_add_profiled(struct renamer *renamer, struct image *image,
                                   struct notes *notes)
{
	struct roster roster;

	roster_init(&roster, &renamer->text);
	vec_push(&renamer->profiled, roster);
	return roster_add(&renamer->profiled.at[renamer->profiled.len - 1], image, notes);
}

struct error *renamer_add_next(struct renamer *renamer, struct image *image, struct notes *notes)
{
	return roster_add(&renamer->next, image, notes);
}

static const char *text_of(const struct renamer *renamer, uint32_t index)
{
	return strings_get(&renamer->text, index);
}

static const char *stem_of(struct renamer *renamer, uint32_t name)
{
	struct name_link *link = table_row(&renamer->stems, { .from = name, .to = NOT_FOUND });

	if (link->to == NOT_FOUND) {
		auto_free char *stem = name_stem(text_of(renamer, name));

		link->to = strings_intern(&renamer->text, stem);
	}
	return text_of(renamer, link->to);
}

static bool look_alike(struct renamer *renamer, const struct roster_entry *a,
                       const struct roster_entry *b)
{
	return (!a->scope || !b->scope || a->scope == b->scope) &&
	       names_may_agree(text_of(renamer, a->name), stem_of(renamer, a->name),
	                       text_of(renamer, b->name), stem_of(renamer, b->name));
}

/* A hashed name that both builds have is one function, and so is out of the question. */
static void list_alike(struct search *search, const struct roster *in,
                       const struct roster *opposite, entry_list *out)
{
	for (uint32_t i = roster_family(in, search->sought->family); i != NOT_FOUND;
	     i = in->entries.at[i].next_of_family) {
		const struct roster_entry *entry = &in->entries.at[i];

		if (look_alike(search->renamer, search->sought, entry) &&
		    (!roster_find(opposite, entry->name) ||
		     name_scheme_of(text_of(search->renamer, entry->name)) == NAME_PLAIN))
			vec_push(out, entry);
	}
}

/* How many of their last components two paths share. */
static uint64_t shared_components(const char *a, const char *b)
{
	size_t i = strlen(a), j = strlen(b);
	uint64_t shared = 0;

	if (!i || !j)
		return 0;
	for (; i && j && a[i - 1] == b[j - 1]; i--, j--)
		shared += a[i - 1] == '/';
	return shared + ((!i || a[i - 1] == '/') && (!j || b[j - 1] == '/'));
}

/* Each kind of evidence gives an entry a score for its likeness to the one that is sought. */
typedef uint64_t (*evidence)(const struct search *search, const struct roster_entry *entry);

static uint64_t by_file(const struct search *search, const struct roster_entry *entry)
{
	return shared_components(text_of(search->renamer, search->sought->file),
	                         text_of(search->renamer, entry->file));
}

/* Of a unit that rustc has named ROOT_FILE/@/CRATE.HASH-cgu.N, ROOT_FILE/@/CRATE. Free it. */
static char *unit_of(const struct search *search, const struct roster_entry *entry)
{
	const char *unit = text_of(search->renamer, entry->unit), *base = path_base(unit);
	bool is_rust = name_is_rust(text_of(search->renamer, entry->name));

	return must_asprintf("%.*s", (int)(base - unit + strcspn(base, is_rust ? "." : "")), unit);
}

/* Each crate has its own copy of a generic function, and each unit its own of one in a header. */
static uint64_t by_unit(const struct search *search, const struct roster_entry *entry)
{
	auto_free char *sought = unit_of(search, search->sought), *unit = unit_of(search, entry);

	return shared_components(sought, unit);
}

/* A file that was given another name still defines the same functions. */
static uint64_t by_neighbours(const struct search *search, const struct roster_entry *entry)
{
	return entry->unit && search->sought->unit &&
	       !name_is_rust(text_of(search->renamer, entry->name)) &&
	       roster_unit_contents(search->other, entry) ==
	               roster_unit_contents(search->own, search->sought);
}

static uint64_t by_checksum(const struct search *search, const struct roster_entry *entry)
{
	uint64_t checksum = roster_find(search->other, entry->name)->checksum;

	return checksum && checksum == roster_find(search->own, search->sought->name)->checksum;
}

static uint64_t by_numbering(const struct search *search, const struct roster_entry *entry)
{
	return entry->numbering == search->sought->numbering;
}

/* Keeps the best candidates. */
static void weigh(struct search *search, evidence score)
{
	uint64_t best = 0;
	size_t kept = 0;

	vec_each (entry, &search->candidates) {
		uint64_t own = score(search, *entry);

		best = own > best ? own : best;
	}
	vec_each (entry, &search->candidates)
		if (score(search, *entry) == best)
			search->candidates.at[kept++] = *entry;
	search->candidates.len = kept;
}

/* A new impl block shifts the numbers of later ones, so they count only if none has changed. */
static bool is_numbered_alike(const struct search *search)
{
	uint64_t difference = 0;

	vec_each (entry, &search->rivals)
		difference += (*entry)->numbering;
	vec_each (entry, &search->candidates)
		difference -= (*entry)->numbering;
	return !difference;
}

/*
 * Lines shift too, but hardly so that another function takes both this one's line and its number.
 */
static bool is_alone_on_its_line(const struct search *search)
{
	size_t on_line = 0, with_number = 0;

	vec_each (entry, &search->candidates) {
		on_line += (*entry)->line == search->sought->line;
		with_number +=
			(*entry)->line == search->sought->line && by_numbering(search, *entry);
	}
	return on_line == 1 && with_number == 1;
}

/*
 * A Rust name says which function of which crate it is. That of a static function does not: another
 * file's may be called the same, even if it is the only one left.
 */
static bool is_confirmed(const struct search *search, const struct roster_entry *entry)
{
	if (name_is_rust(text_of(search->renamer, entry->name)))
		return true;
	if (entry->unit && search->sought->unit)
		return by_unit(search, entry) || by_neighbours(search, entry);
	return by_checksum(search, entry);
}

/* The one function of `other` that is most like `sought`, or NULL. */
static const struct roster_entry *find_likest(struct renamer *renamer, const struct roster *own,
                                              const struct roster_entry *sought,
                                              const struct roster *other, bool *has_candidates)
{
	static const evidence kinds[] = { by_file, by_unit, by_neighbours, by_checksum };
	struct search search = { .renamer = renamer, .own = own, .other = other, .sought = sought };
	const struct roster_entry *found = NULL;

	list_alike(&search, own, other, &search.rivals);
	list_alike(&search, other, own, &search.candidates);
	*has_candidates |= search.candidates.len > 0;
	if (is_numbered_alike(&search) || is_alone_on_its_line(&search))
		weigh(&search, by_numbering);
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		weigh(&search, kinds[i]);
	if (search.candidates.len == 1 && is_confirmed(&search, search.candidates.at[0]))
		found = search.candidates.at[0];
	vec_free(&search.rivals);
	vec_free(&search.candidates);
	return found;
}

/* Static functions of one name in several files would all take the counts. A header's are one. */
static bool names_one_function(const struct renamer *renamer, const struct roster_entry *one)
{
	const struct roster *next = &renamer->next;

	for (uint32_t i = roster_find(next, one->name)->first; i != NOT_FOUND;
	     i = next->entries.at[i].next_of_name) {
		const struct roster_entry *entry = &next->entries.at[i];

		if (entry->line != one->line ||
		    (entry->file != one->file && (entry->file == entry->unit ||
		                                  !shared_components(text_of(renamer, entry->file),
		                                                     text_of(renamer, one->file)))))
			return false;
	}
	return true;
}

/* Every unit of every profiled build that has the name must lead to the same new one. */
static enum rename_outcome find_name(struct renamer *renamer, uint32_t name, uint32_t *out)
{
	bool has_candidates = false, is_certain = true;
	uint32_t agreed = NOT_FOUND;

	if (roster_find(&renamer->next, name))
		return RENAME_NOT_NEEDED;
	vec_each (roster, &renamer->profiled) {
		const struct roster_name *known = roster_find(roster, name);

		for (uint32_t i = known ? known->first : NOT_FOUND;
		     i != NOT_FOUND && (is_certain || !has_candidates);
		     i = roster->entries.at[i].next_of_name) {
			const struct roster_entry *old = &roster->entries.at[i];
			const struct roster_entry *next =
				find_likest(renamer, roster, old, &renamer->next, &has_candidates);

			is_certain &= next && (agreed == NOT_FOUND || agreed == next->name) &&
			              find_likest(renamer, &renamer->next, next, roster,
			                          &has_candidates) == old &&
			              names_one_function(renamer, next);
			agreed = next ? next->name : agreed;
		}
	}
	if (!has_candidates)
		return name_scheme_of(text_of(renamer, name)) == NAME_PLAIN ? RENAME_NOT_NEEDED
		                                                            : RENAME_ABSENT;
	*out = is_certain ? agreed : *out;
	return is_certain ? RENAME_DONE : RENAME_AMBIGUOUS;
}

/* A call's target may be a part of a function, such as f.resume, and keeps that suffix. */
static uint32_t answer(struct renamer *renamer, const char *name)
{
	size_t length = llvm_original_length(name);
	uint32_t function = strings_intern_bytes(&renamer->text, name, length);
	enum rename_outcome outcome = find_name(renamer, function, &function);
	auto_free char *whole = must_asprintf("%s%s", text_of(renamer, function), name + length);
	uint32_t result = strings_intern(&renamer->text, whole);

	if (outcome != RENAME_NOT_NEEDED)
		table_intern(&renamer->outcomes, { .name = result, .outcome = outcome });
	return result;
}

const char *renamer_rename(struct renamer *renamer, const char *name)
{
	struct name_link *link =
		table_row(&renamer->answers,
	                  { .from = strings_intern(&renamer->text, name), .to = NOT_FOUND });

	if (link->to == NOT_FOUND)
		link->to = answer(renamer, name);
	return text_of(renamer, link->to);
}

enum rename_outcome renamer_outcome(const struct renamer *renamer, const char *result)
{
	uint32_t index =
		table_find(&renamer->outcomes, { .name = strings_find(&renamer->text, result) });

	return index == NOT_FOUND ? RENAME_NOT_NEEDED : renamer->outcomes.at[index].outcome;
}

bool renamer_expects(const struct renamer *renamer, const char *name, uint64_t checksum)
{
	const struct roster_name *next =
		roster_find(&renamer->next, strings_find(&renamer->text, name));

	return next && next->checksum == checksum;
}
