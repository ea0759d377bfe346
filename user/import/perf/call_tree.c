#include "import/perf/call_tree.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CACHED_CHAINS (1 << 16)
/* The default of kernel.perf_event_max_stack. */
#define USUAL_MAX_FRAMES 127

/* What a recent call chain came to. A newer entry takes the place of an older one. */
struct cached_chain {
	XXH128_hash_t hash;
	uint64_t version, kernel_version;
	struct callers callers;
};

/* One stack's callers, innermost first. */
struct walk {
	uint32_t places[MAX_STACK_DEPTH - 1];
	size_t depth;
	enum stack_cut cut;
};

void call_tree_init(struct call_tree *tree, struct places *places)
{
	tree->places = places;
	tree->cache = must_calloc(CACHED_CHAINS, sizeof(*tree->cache));
	table_init_set(&tree->nodes);
	table_intern(&tree->nodes, { .location = NOT_FOUND });
}

void call_tree_free(struct call_tree *tree)
{
	table_free(&tree->nodes);
	free(tree->cache);
}

/* False if the stack ends here. A walk by frame pointers goes on into whatever data it meets. */
static bool add_caller(struct walk *walk, uint32_t place)
{
	if (place == UNMAPPED_PLACE)
		walk->cut = CUT_BAD_ADDRESS;
	else if (walk->depth == ARRAY_LEN(walk->places))
		walk->cut = CUT_DEPTH;
	else
		walk->places[walk->depth++] = place;
	return !walk->cut;
}

static uint16_t mode_of_mark(uint64_t mark)
{
	return mark == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
	       : mark == PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
	                                   : PERF_RECORD_MISC_HYPERVISOR;
}

/*
 * What follows the leaf in a call chain. The chain is that of the interrupt, which can come late:
 * a precise sample of user code may have one that begins in the kernel.
 */
static struct cursor skip_leaf(struct cursor chain, uint16_t mode)
{
	struct cursor rest = chain;

	for (bool is_first = true; rest.left; is_first = false) {
		uint64_t word = take_u64(&rest);

		if (word < PERF_CONTEXT_MAX && is_first) /* the chain has no marks */
			return rest;
		if (word >= PERF_CONTEXT_MAX && mode_of_mark(word) == mode) {
			if (rest.left && cursor_uint_at(rest, 0, 8) < PERF_CONTEXT_MAX)
				take_u64(&rest);
			return rest;
		}
	}
	return mode == PERF_RECORD_MISC_KERNEL ? chain : rest;
}

/* The first address after a mark is where that mode was left. The others are return addresses. */
static void walk_chain(struct call_tree *tree, const struct address_space *user, uint16_t mode,
                       struct cursor chain, struct walk *walk)
{
	bool is_return = true;

	while (chain.left) {
		uint64_t word = take_u64(&chain);
		/* User frames come last, and stray data among them can look like a mark. */
		bool is_mark = word >= PERF_CONTEXT_MAX && mode != PERF_RECORD_MISC_USER;

		if (is_mark && word == CONTEXT_USER_DEFERRED) {
			tree->has_deferred_chains = true;
			return;
		}
		if (is_mark)
			mode = mode_of_mark(word);
		else if (!word || !add_caller(walk, places_find_by_mode(tree->places, user, mode,
		                                                        word - is_return)))
			return;
		is_return = !is_mark;
	}
}

/* For `--call-graph lbr`, where each entry is a call. */
static void walk_calls(struct call_tree *tree, const struct address_space *user,
                       struct cursor calls, struct walk *walk)
{
	while (calls.left && !walk->cut)
		add_caller(walk, places_find(tree->places, user, take_branch(&calls).from));
}

static struct callers intern_callers(struct call_tree *tree, const struct walk *walk)
{
	struct callers callers = { .cut = walk->cut };
	uint32_t *node = tree->path;

	for (size_t i = walk->depth; i-- > 0; node++) {
		struct node wanted = { .caller = callers.node, .location = walk->places[i] };

		if (memcmp(&tree->nodes.at[*node], &wanted, sizeof(wanted)) != 0)
			*node = table_intern(&tree->nodes, wanted);
		callers.node = *node;
	}
	return callers;
}

static struct callers find_callers(struct call_tree *tree, const struct perf_event_attr *attr,
                                   const struct perf_sample *sample,
                                   const struct address_space *user, struct cursor chain)
{
	struct walk walk;

	walk.depth = 0;
	walk.cut = CUT_NONE;
	walk_chain(tree, user, sample->mode, chain, &walk);
	if (branch_use_of(attr) == BRANCHES_CALL_STACK)
		walk_calls(tree, user, sample->branches, &walk);
	else if (!walk.cut && walk.depth + 1 == (attr->sample_max_stack ? attr->sample_max_stack
	                                                                : USUAL_MAX_FRAMES))
		walk.cut = CUT_DEPTH;
	return intern_callers(tree, &walk);
}

struct callers call_tree_add(struct call_tree *tree, const struct perf_event_attr *attr,
                             const struct perf_sample *sample, const struct address_space *user)
{
	struct cursor chain = skip_leaf(sample->chain, sample->mode);

	if (!chain.left || branch_use_of(attr) == BRANCHES_CALL_STACK)
		return find_callers(tree, attr, sample, user, chain);

	XXH128_hash_t hash = XXH3_128bits(chain.at, chain.left);
	uint64_t version = space_version(user),
		 kernel = space_version(tree->places->machine->kernel);

	hash.high64 += sample->mode | (uint32_t)attr->sample_max_stack << 16;

	struct cached_chain *cached = &tree->cache[(hash.low64 + version) % CACHED_CHAINS];

	if (!XXH128_isEqual(cached->hash, hash) || cached->version != version ||
	    cached->kernel_version != kernel)
		*cached = (struct cached_chain){
			.hash = hash,
			.version = version,
			.kernel_version = kernel,
			.callers = find_callers(tree, attr, sample, user, chain),
		};
	return cached->callers;
}
