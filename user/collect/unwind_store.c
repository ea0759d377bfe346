#include "collect/unwind_store.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/units.h"
#include "elf/vdso.h"
#include "os/clock.h"
#include "os/input.h"
#include "os/lock.h"
#include "os/workers.h"
#include "unwind/unwind_table.h"
#include "unwind_abi.h"

/*
 * On Linux 6.1 and 6.12, a thread that adds or removes a table then waits some 16 ms, though the
 * sampler sees the change at once. So there are many threads, which mostly sleep.
 */
#define THREADS 16
/* Larger files take turns on a thread of their own, which bounds both the memory and the delay. */
#define ORDINARY_SIZE (32 * MIB)
#define MAX_ENTRIES (MAX_FILES / 4 * 3)
#define MAX_IDLE_NS (600 * NS_PER_S)
#define MAX_NOTES 8

enum state {
	STATE_UNOPENED,
	STATE_BUILDING,
	STATE_LOADED,
	STATE_REFUSED, /* for lack of room */
	STATE_FAILED,
};

struct entry {
	uint64_t id;
	struct file_key key;
	enum state state;
	uint64_t bytes;
	uint64_t used_ns;
	uint64_t used_round; /* the drain that last saw it; 0 if it was only preloaded */
};

struct unwind_store {
	struct tallyprof_bpf *bpf;
	uint64_t budget;
	const struct debug_search *search;
	struct workers *ordinary, *large;
	pthread_mutex_t mutex;
	VEC(struct entry) entries; /* by rising id */
	uint64_t round, bytes;
	struct unwind_totals totals;
	struct notes notes;
};

struct job {
	struct unwind_store *store;
	uint32_t id;
	int fd, root;
	char *path;
};

static struct entry *entry_of(struct unwind_store *store, uint32_t id)
{
	struct entry *entry = vec_floor(&store->entries, id);

	return entry && entry->id == id ? entry : NULL;
}

static struct entry *add_entry(struct unwind_store *store, uint32_t id, const struct file_key *key)
{
	struct entry fresh = {
		.id = id, .key = *key, .state = STATE_UNOPENED, .used_ns = clock_ns(CLOCK_MONOTONIC)
	};
	size_t at = store->entries.len;

	vec_push(&store->entries, fresh);
	for (; at && store->entries.at[at - 1].id > id; at--)
		store->entries.at[at] = store->entries.at[at - 1];
	store->entries.at[at] = fresh;
	return &store->entries.at[at];
}

static struct job *new_job(struct unwind_store *store, uint32_t id)
{
	struct job *job = must_calloc(1, sizeof(*job));

	*job = (struct job){ .store = store, .id = id, .fd = -1, .root = -1 };
	return job;
}

static void job_free(struct job *job)
{
	cleanup_close(&job->fd);
	cleanup_close(&job->root);
	free(job->path);
	free(job);
}
DEFINE_AUTO(job, job_free)

static void remove_table(void *argument, bool is_cancelled)
{
	AUTO(job) job = argument;

	if (!is_cancelled)
		bpf_map_delete_elem(bpf_map__fd(job->store->bpf->maps.unwind_tables), &job->id);
}

/* Call after changing the map of files. It makes every CPU drop its cache of mappings. */
static void outdate_caches(const struct unwind_store *store)
{
	__atomic_fetch_add(&store->bpf->bss->files_version, 1, __ATOMIC_RELEASE);
}

/* Removes the entry and its table. Pointers to the entries after it go stale. */
static void forget(struct unwind_store *store, struct entry *entry)
{
	bpf_map_delete_elem(bpf_map__fd(store->bpf->maps.files), &entry->key);
	outdate_caches(store);
	if (entry->state == STATE_LOADED) {
		store->bytes -= entry->bytes;
		workers_submit(store->ordinary, remove_table, new_job(store, entry->id));
	}
	store->entries.len--;
	memmove(entry, entry + 1,
	        (store->entries.at + store->entries.len - entry) * sizeof(*entry));
}

static bool is_idle(const struct unwind_store *store, const struct entry *entry)
{
	return entry->used_round + 1 < store->round && entry->state != STATE_BUILDING &&
	       entry->id != FILE_ID_VDSO;
}

/* False if no entry is idle. */
static bool forget_idlest(struct unwind_store *store, bool must_have_table)
{
	struct entry *idlest = NULL;

	vec_each (entry, &store->entries)
		if (is_idle(store, entry) && (!must_have_table || entry->state == STATE_LOADED) &&
		    (!idlest || entry->used_round < idlest->used_round))
			idlest = entry;
	if (idlest)
		forget(store, idlest);
	return idlest;
}

/* What the budget would have left if every idle table went. */
static uint64_t reclaimable_room(const struct unwind_store *store)
{
	uint64_t room = store->budget - store->bytes;

	vec_each (entry, &store->entries)
		room += entry->state == STATE_LOADED && is_idle(store, entry) ? entry->bytes : 0;
	return room;
}

static void add_note(struct unwind_store *store, const struct job *job, const char *reason)
{
	if (store->notes.lines.len < MAX_NOTES)
		notes_add(&store->notes, "stacks are cut at %s, which has no unwind table: %s",
		          job->path, reason);
}

static bool reserve_room(struct unwind_store *store, const struct job *job, size_t size)
{
	/* An array that can be mapped takes whole pages, and one more for its header. */
	uint64_t page = getpagesize(), bytes = (size + page - 1) / page * page + page;

	LOCK_SCOPE(&store->mutex);

	struct entry *entry = entry_of(store, job->id);

	entry->bytes = bytes;
	if (bytes > (entry->used_round ? reclaimable_room(store) : store->budget - store->bytes)) {
		auto_free char *reason =
			must_asprintf("its %s do not fit in --unwind-memory, which is %s",
		                      format_size(bytes).text, format_size(store->budget).text);

		entry->state = entry->used_round ? STATE_REFUSED : STATE_UNOPENED;
		if (entry->used_round)
			add_note(store, job, reason);
		return false;
	}
	while (bytes > store->budget - store->bytes && forget_idlest(store, true))
		;
	store->bytes += bytes;
	if (store->bytes > store->totals.peak_bytes)
		store->totals.peak_bytes = store->bytes;
	return true;
}

static struct error *put_in_kernel(struct tallyprof_bpf *bpf, uint32_t id, struct buffer *table)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	auto_close int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "unwind_table", sizeof(__u32),
	                                   sizeof(union unwind_block),
	                                   table->len / sizeof(union unwind_block), &options);
	void *memory = fd < 0 ? MAP_FAILED
	                      : mmap(NULL, table->len, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return error_os(errno, "create a BPF map");
	memcpy(memory, table->data, table->len);
	munmap(memory, table->len);
	buffer_free(table);
	if (bpf_map_update_elem(bpf_map__fd(bpf->maps.unwind_tables), &id, &fd, BPF_ANY))
		return error_os(errno, "add a BPF map");
	return NULL;
}

static void build_table(void *argument, bool is_cancelled)
{
	AUTO(job) job = argument;
	struct unwind_store *store = job->store;
	auto_buffer struct buffer table = { 0 };
	uint64_t started = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (is_cancelled)
		return;

	AUTO(error)
	err = unwind_table_build(job->fd,
	                         &(struct file_place){ .root = job->root, .path = job->path },
	                         store->search, &table);

	if (!err && !reserve_room(store, job, table.len))
		return;
	if (!err)
		err = put_in_kernel(store->bpf, job->id, &table);
	LOCK_SCOPE(&store->mutex);

	struct entry *entry = entry_of(store, job->id);

	entry->state = err ? STATE_FAILED : STATE_LOADED;
	store->totals.built += !err;
	store->totals.cpu_time_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - started;
	if (err) {
		store->bytes -= entry->bytes;
		add_note(store, job, err->message);
	}
}

static void start_build(struct unwind_store *store, uint32_t id, uint64_t file_size, int fd,
                        const struct file_place *place)
{
	struct job *job = new_job(store, id);

	job->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	job->root = place->root < 0 ? place->root : fcntl(place->root, F_DUPFD_CLOEXEC, 0);
	job->path = must_strdup(place->path);
	workers_submit(file_size > ORDINARY_SIZE ? store->large : store->ordinary, build_table,
	               job);
}

/*
 * Adds an entry for the file if it has none. True if the caller must now start building its table.
 */
static bool enter(struct unwind_store *store, uint32_t id, const struct file_key *key, bool is_used,
                  bool is_open)
{
	LOCK_SCOPE(&store->mutex);
	while (store->entries.len >= MAX_ENTRIES && !entry_of(store, id) &&
	       forget_idlest(store, false))
		;

	struct entry *entry = entry_of(store, id);

	entry = entry ? entry : add_entry(store, id, key);
	entry->used_round = is_used ? store->round : entry->used_round;
	if (entry->state != STATE_UNOPENED || !is_open || !store->budget)
		return false;
	entry->state = STATE_BUILDING;
	entry->bytes = 0;
	return true;
}

struct unwind_store *unwind_store_new(struct tallyprof_bpf *bpf, uint64_t budget,
                                      const struct debug_search *search)
{
	struct unwind_store *store = must_calloc(1, sizeof(*store));
	auto_close int vdso = -1;

	*store = (struct unwind_store){ .bpf = bpf,
		                        .budget = budget,
		                        .search = search,
		                        .ordinary = workers_new(THREADS),
		                        .large = workers_new(1),
		                        .mutex = PTHREAD_MUTEX_INITIALIZER,
		                        .round = 2 };
	if (!failed(open_vdso(&vdso)) &&
	    enter(store, FILE_ID_VDSO, &(struct file_key){ 0 }, true, true))
		start_build(store, FILE_ID_VDSO, 0, vdso,
		            &(struct file_place){ .root = -1, .path = "[vdso]" });
	return store;
}

void unwind_store_free(struct unwind_store *store)
{
	if (!store)
		return;
	workers_free(store->large); /* first, since its jobs may submit others */
	workers_free(store->ordinary);
	vec_free(&store->entries);
	notes_free(&store->notes);
	free(store);
}

void unwind_store_add(struct unwind_store *store, const struct file_event *event, int fd,
                      const struct file_place *place)
{
	if (enter(store, event->id, &event->key, true, fd >= 0))
		start_build(store, event->id, event->key.size, fd, place);
}

void unwind_store_preload(struct unwind_store *store, int fd, const struct file_place *place)
{
	int files = bpf_map__fd(store->bpf->maps.files);
	struct file_entry entry;
	struct file_key key;

	if (!store->budget || failed(programs_key_of(store->bpf, fd, &key)) ||
	    !bpf_map_lookup_elem(files, &key, &entry))
		return;
	entry = (struct file_entry){ .id = FILE_ID_FIRST +
		                           __atomic_fetch_add(&store->bpf->bss->file_ids_given, 1,
		                                              __ATOMIC_RELAXED) };
	if (!bpf_map_update_elem(files, &key, &entry, BPF_NOEXIST) &&
	    enter(store, entry.id, &key, false, true))
		start_build(store, entry.id, key.size, fd, place);
}

void unwind_store_wait(struct unwind_store *store)
{
	workers_wait(store->large);
	workers_wait(store->ordinary);
}

void unwind_store_reannounce(struct unwind_store *store, uint32_t id)
{
	LOCK_SCOPE(&store->mutex);

	struct entry *entry = entry_of(store, id);

	if (entry)
		bpf_map_update_elem(bpf_map__fd(store->bpf->maps.files), &entry->key,
		                    &(struct file_entry){ .id = id }, BPF_EXIST);
	outdate_caches(store);
}

void unwind_store_note_use(struct unwind_store *store, const file_id_list *ids)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	LOCK_SCOPE(&store->mutex);
	vec_each (id, ids) {
		struct entry *entry = entry_of(store, *id);

		if (entry) {
			entry->used_round = store->round;
			entry->used_ns = now;
		}
	}
	store->round++;

	uint64_t room = reclaimable_room(store);

	for (size_t i = store->entries.len; i-- > 0;) {
		struct entry *entry = &store->entries.at[i];

		if ((entry->state == STATE_REFUSED && entry->bytes <= room) ||
		    (is_idle(store, entry) && now > entry->used_ns + MAX_IDLE_NS))
			forget(store, entry);
	}
}

struct unwind_totals unwind_store_totals(struct unwind_store *store, struct notes *notes)
{
	LOCK_SCOPE(&store->mutex);
	vec_each (line, &store->notes.lines)
		notes_add(notes, "%s", *line);
	notes_free(&store->notes);
	return store->totals;
}
