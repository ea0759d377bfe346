#include "import/perf/tally.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/units.h"

#define CACHE_BITS 16
/* The default of kernel.perf_event_max_stack. */
#define USUAL_MAX_FRAMES 127
/* These three are as in bpf/branches.bpf.h. */
#define MAX_RANGE_SIZE MIB
#define LONGEST_REPEATED 0x1000
#define IS_WRONG_PATH(flags) (((flags) >> 24 & 3) == 1)

struct callers {
	uint32_t node;
	uint32_t cut;
};

/* What recent addresses and call chains came to. A newer entry takes the place of an older one. */
struct tally_caches {
	struct cached_place {
		uint64_t address, version;
		uint32_t place;
	} places[1 << CACHE_BITS];
	struct cached_chain {
		XXH128_hash_t hash;
		uint64_t version, kernel_version;
		struct callers callers;
	} chains[1 << CACHE_BITS];
};

/* One stack's callers, innermost first. */
struct walk {
	uint32_t places[MAX_STACK_DEPTH - 1];
	size_t depth;
	enum stack_cut cut;
};

void tally_init(struct tally *tally, struct machine *machine)
{
	tally->machine = machine;
	tally->caches = must_calloc(1, sizeof(*tally->caches));
	table_init_set(&tally->places);
	table_init_set(&tally->nodes);
	table_init_set(&tally->sources);
	table_init(&tally->stacks, count);
	table_init(&tally->branches, count);
	table_init(&tally->readings, value);
	table_intern(&tally->places, { .dso = DSO_UNMAPPED });
	table_intern(&tally->nodes, { .location = NOT_FOUND });
}

void tally_free(struct tally *tally)
{
	table_free(&tally->places);
	table_free(&tally->nodes);
	table_free(&tally->sources);
	table_free(&tally->stacks);
	table_free(&tally->branches);
	table_free(&tally->readings);
	free(tally->caches);
}

enum branch_use branch_use_of(const struct perf_event_attr *attr)
{
	const uint64_t filters = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
	                         PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
	                         PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
	const uint64_t in_transactions = PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX;
	uint64_t type = attr->branch_sample_type;

	if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return BRANCHES_NONE;
	if (type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return BRANCHES_CALL_STACK;
	/* Those that `perf inject` makes from a trace have no type. */
	return type & PERF_SAMPLE_BRANCH_ANY || !(type & (filters | in_transactions))
	               ? BRANCHES_ALL
	               : BRANCHES_FILTERED;
}

/* FOREIGN_PLACE if nothing is mapped there. */
static uint32_t place_in(struct tally *tally, const struct address_space *space, uint64_t address)
{
	uint64_t version = space_version(space);
	struct cached_place *cached =
		&tally->caches->places[(address + (version << 20)) * 0x9e3779b97f4a7c15 >>
	                               (64 - CACHE_BITS)];

	if (cached->address == address && cached->version == version)
		return cached->place;

	const struct mapping *mapping = space_find(space, address);

	*cached = (struct cached_place){ .address = address, .version = version };
	if (mapping)
		cached->place = table_intern(&tally->places,
		                             { .offset = address - mapping->start + mapping->offset,
		                               .dso = mapping->dso });
	return cached->place;
}

static uint32_t place_of(struct tally *tally, const struct address_space *user, uint16_t mode,
                         uint64_t address)
{
	if (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
		return place_in(tally, user, address);
	if (mode != PERF_RECORD_MISC_KERNEL)
		return table_intern(&tally->places, { .dso = DSO_GUEST });

	uint32_t place = place_in(tally, tally->machine->kernel, address);

	return place != FOREIGN_PLACE ? place
	                              : table_intern(&tally->places, { .dso = DSO_UNKNOWN_KERNEL });
}

/* False if the stack ends here. A walk by frame pointers goes on into whatever data it meets. */
static bool add_caller(struct walk *walk, uint32_t place)
{
	if (place == FOREIGN_PLACE)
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
static void walk_chain(struct tally *tally, const struct address_space *user, uint16_t mode,
                       struct cursor chain, struct walk *walk)
{
	bool is_return = true;

	while (chain.left) {
		uint64_t word = take_u64(&chain);

		tally->has_deferred_chains |= word == CONTEXT_USER_DEFERRED;
		if (!word || word == CONTEXT_USER_DEFERRED)
			return;
		if (word >= PERF_CONTEXT_MAX)
			mode = mode_of_mark(word);
		else if (!add_caller(walk, place_of(tally, user, mode, word - is_return)))
			return;
		is_return = word < PERF_CONTEXT_MAX;
	}
}

struct branch_entry {
	uint64_t from, to, flags;
};

static struct branch_entry take_branch(struct cursor *branches)
{
	struct branch_entry entry = { .from = take_u64(branches) };

	entry.to = take_u64(branches);
	entry.flags = take_u64(branches);
	return entry;
}

/* For `--call-graph lbr`, where each entry is a call. */
static void walk_calls(struct tally *tally, const struct address_space *user, struct cursor calls,
                       struct walk *walk)
{
	while (calls.left && !walk->cut)
		add_caller(walk, place_in(tally, user, take_branch(&calls).from));
}

static struct callers intern_callers(struct tally *tally, const struct walk *walk)
{
	struct callers callers = { .cut = walk->cut };

	for (size_t i = walk->depth; i-- > 0;)
		callers.node = table_intern(
			&tally->nodes, { .caller = callers.node, .location = walk->places[i] });
	return callers;
}

static struct callers find_callers(struct tally *tally, const struct perf_event_attr *attr,
                                   const struct perf_sample *sample,
                                   const struct address_space *user, struct cursor chain)
{
	struct walk walk;

	walk.depth = 0;
	walk.cut = CUT_NONE;
	walk_chain(tally, user, sample->mode, chain, &walk);
	if (branch_use_of(attr) == BRANCHES_CALL_STACK)
		walk_calls(tally, user, sample->branches, &walk);
	else if (!walk.cut && walk.depth + 1 == (attr->sample_max_stack ? attr->sample_max_stack
	                                                                : USUAL_MAX_FRAMES))
		walk.cut = CUT_DEPTH;
	return intern_callers(tally, &walk);
}

static struct callers callers_of(struct tally *tally, const struct perf_event *event,
                                 const struct perf_sample *sample, const struct address_space *user)
{
	struct cursor chain = skip_leaf(sample->chain, sample->mode);

	if (!chain.left || branch_use_of(&event->attr) == BRANCHES_CALL_STACK)
		return find_callers(tally, &event->attr, sample, user, chain);

	XXH128_hash_t hash = XXH3_128bits(chain.at, chain.left);
	uint64_t version = space_version(user), kernel = space_version(tally->machine->kernel);

	hash.high64 += sample->mode | (uint32_t)event->attr.sample_max_stack << 16;

	struct cached_chain *cached =
		&tally->caches->chains[(hash.low64 + version) % ARRAY_LEN(tally->caches->chains)];

	if (!XXH128_isEqual(cached->hash, hash) || cached->version != version ||
	    cached->kernel_version != kernel)
		*cached = (struct cached_chain){
			.hash = hash,
			.version = version,
			.kernel_version = kernel,
			.callers = find_callers(tally, &event->attr, sample, user, chain),
		};
	return cached->callers;
}

static uint32_t branch_end(struct tally *tally, const struct address_space *user, uint64_t address)
{
	uint32_t place = place_in(tally, user, address);

	if (place == FOREIGN_PLACE)
		place = place_in(tally, tally->machine->kernel, address);
	return tally->machine->dsos.at[tally->places.at[place].dso].kind == DSO_ANONYMOUS
	               ? FOREIGN_PLACE
	               : place;
}

static bool is_range(const struct tally *tally, uint32_t first, uint32_t last)
{
	const struct place *begin = &tally->places.at[first], *end = &tally->places.at[last];

	return first != FOREIGN_PLACE && begin->dso == end->dso &&
	       end->offset - begin->offset < MAX_RANGE_SIZE;
}

/* Follows the rules of bpf/branches.bpf.h, but keeps the kernel's branches too. */
static void add_branches(struct tally *tally, uint32_t source, const struct address_space *user,
                         struct cursor entries)
{
	struct branch_entry newest = take_branch(&(struct cursor){ entries.at, entries.left });
	uint32_t newer_from = FOREIGN_PLACE;

	for (size_t i = 0; entries.left; i++) {
		struct branch_entry entry = take_branch(&entries);

		if (IS_WRONG_PATH(entry.flags) ||
		    (i == 1 && entry.from == newest.from && entry.to == newest.to &&
		     (int64_t)(entry.from - entry.to) > LONGEST_REPEATED))
			continue;

		struct tallied_branch key = { .source = source,
			                      .from = branch_end(tally, user, entry.from) };

		key.to = branch_end(tally, user, entry.to);
		key.range_end = is_range(tally, key.to, newer_from) ? newer_from : NOT_FOUND;
		newer_from = key.from;
		if (key.from == FOREIGN_PLACE && key.to == FOREIGN_PLACE)
			continue;

		struct tallied_branch *branch = table_row(&tally->branches, key);

		branch->count++;
		branch->mispredicted += entry.flags & 1;
	}
}

/* `sampler` took the sample. It counts for `event`, which in a group may be another. */
static void add_sample(struct tally *tally, const struct perf_event *sampler,
                       struct perf_event *event, const struct perf_sample *sample)
{
	struct machine *machine = tally->machine;
	uint32_t comm = machine_thread(machine, sample->pid, sample->tid)->comm;
	const struct perf_process *process = machine_process(machine, sample->pid);
	struct callers callers = callers_of(tally, sampler, sample, process->space);
	struct tallied_stack key = {
		.source = table_intern(&tally->sources,
		                       { .event = event - machine->header->events.all.at,
		                         .pid = sample->pid,
		                         .tid = comm ? 0 : sample->tid,
		                         .comm = comm,
		                         .program = process->program,
		                         .cgroup = machine_cgroup(machine, sample->cgroup) }),
		.leaf = place_of(tally, process->space, sample->mode, sample->ip),
		.callers = callers.node,
		.cut = callers.cut,
	};
	struct tallied_stack *stack = table_row(&tally->stacks, key);

	stack->count++;
	stack->total_period += sample->period;
	event->samples++;
	event->total_period += sample->period;
	if (branch_use_of(&sampler->attr) == BRANCHES_ALL)
		add_branches(tally, key.source, process->space, sample->branches);
}

/* As perf does: each counter that has grown gets a sample, whose period is that growth. */
static void add_readings(struct tally *tally, const struct perf_event *sampler,
                         struct perf_sample *sample)
{
	struct counter_reading reading;

	while (sample_next_counter(&sampler->attr, sample, &reading)) {
		struct perf_event *event = events_find(&tally->machine->header->events, reading.id);

		tally->strays += !event;
		if (!event)
			continue;

		/* An inherited counter has one id, and a value for each thread. */
		struct last_reading *last = table_row(
			&tally->readings,
			{ .id = reading.id, .tid = sampler->attr.inherit ? sample->tid : 0 });

		/* If the value fell, a new thread has the old one's id. */
		sample->period = reading.value - (reading.value < last->value ? 0 : last->value);
		last->value = reading.value;
		if (sample->period)
			add_sample(tally, sampler, event, sample);
	}
}

struct error *tally_add(struct tally *tally, struct perf_event *event, struct record record)
{
	struct perf_sample sample;

	if (!sample_parse(&event->attr, record, &sample))
		return error_new("a sample is too short for its fields, so it is damaged");
	if (sample.time && (!tally->first_time || sample.time < tally->first_time))
		tally->first_time = sample.time;
	if (sample.time > tally->last_time)
		tally->last_time = sample.time;
	if (sample.counters.left && event->attr.read_format & PERF_FORMAT_ID)
		add_readings(tally, event, &sample);
	else
		add_sample(tally, event, event, &sample);
	return NULL;
}
