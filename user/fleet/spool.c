#include "fleet/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/units.h"
#include "fleet/sinks/delivery.h"
#include "os/clock.h"
#include "os/output.h"
#include "os/shared_paths.h"
#include "profile/capture/capture.h"
#include "profile/capture/names.h"
#include "profile/totals.h"

#define OWED_PREFIX "owed-"

static int compare_files(const void *left, const void *right)
{
	const struct spooled *a = left, *b = right;

	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
	                                  : strcmp(a->name, b->name);
}

/* False if the name is none of ours. */
static bool parse_name(const char *name, struct spooled *out)
{
	bool is_hour = !strncmp(name, "hour-", 5);
	struct tm fields = { 0 };
	const char *rest = strptime(
		name, is_hour ? "hour-" NAME_TIME_FORM : "window-" NAME_TIME_FORM "-", &fields);

	*out = (struct spooled){ .start_ns = (uint64_t)timegm(&fields) * NS_PER_S,
		                 .name = (char *)name,
		                 .is_hour = is_hour };
	return rest && strlen(name) < MAX_WINDOW_NAME &&
	       !strcmp(rest + (is_hour ? 0 : strspn(rest, "0123456789abcdef-")), CAPTURE_SUFFIX);
}

struct spooled *spool_find(const struct spool *spool, const char *name)
{
	struct spooled key;

	return spool->files.len && parse_name(name, &key)
	               ? bsearch(&key, spool->files.at, spool->files.len, sizeof(key),
	                         compare_files)
	               : NULL;
}

/* Adds a file to the end of the list, which the caller must then sort. */
static void list_file(struct spool *spool, const char *name, int64_t born_ns, uint64_t samples)
{
	struct spooled file;
	struct stat status;

	if (!parse_name(name, &file) ||
	    fstatat(spool->folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return;
	file.name = must_strdup(name);
	file.born_ns = born_ns;
	file.samples = samples;
	file.bytes = status.st_size;
	spool->bytes += file.bytes;
	vec_push(&spool->files, file);
}

/* `progress` is what follows the sink's name in a mark's. */
static void note_mark(struct dispatch *dispatch, const char *progress)
{
	if (!strncmp(progress, OWED_PREFIX, strlen(OWED_PREFIX))) {
		char *rest;
		struct deferred_part owed = { .part = strtoull(progress + strlen(OWED_PREFIX),
			                                       &rest, 10) };

		owed.samples = strtoull(rest + (*rest != '\0'), NULL, 10);
		if (dispatch->deferred.len < MAX_DEFERRED)
			vec_push(&dispatch->deferred, owed);
		return;
	}

	uint64_t parts = strcmp(progress, "all") ? strtoull(progress, NULL, 10) : ALL_PARTS;

	dispatch->parts_done = parts > dispatch->parts_done ? parts : dispatch->parts_done;
}

static void read_mark(struct spool *spool, int marks, const char *name)
{
	const char *dot = strrchr(name, '.');
	auto_free char *window =
		must_asprintf("%.*s" CAPTURE_SUFFIX, dot ? (int)(dot - name) : 0, name);
	struct spooled *file = spool_find(spool, window), unused;

	if (!file && parse_name(window, &unused))
		unlinkat(marks, name, 0);
	for (size_t sink = 0; file && dot && sink < SINK_COUNT; sink++) {
		size_t size = strlen(sinks[sink]->name);

		if (strncmp(dot + 1, sinks[sink]->name, size) != 0 || dot[1 + size] != '-')
			continue;
		note_mark(&file->to[sink], dot + 2 + size);
	}
}

static int open_folder(const struct spool *spool, const char *name)
{
	return openat(spool->folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void read_entry(struct spool *spool, int folder, const char *name)
{
	if (!strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)))
		unlinkat(folder, name, 0);
	else
		list_file(spool, name, 0, 0);
}

static void scan(struct spool *spool, const char *name,
                 void (*visit)(struct spool *, int, const char *))
{
	int fd = open_folder(spool, name);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));)
		visit(spool, fd, entry->d_name);
	closedir(listing);
}

/* Files of earlier runs have only their names to tell their age. One from the future is new. */
static void date_by_names(struct spool *spool)
{
	uint64_t wall = clock_ns(CLOCK_REALTIME), now = clock_ns(CLOCK_BOOTTIME);

	vec_each (file, &spool->files) {
		uint64_t time = file->start_ns + (file->is_hour ? spool->options->hour_ns : 0);

		file->born_ns = (int64_t)(now - (time < wall ? wall - time : 0));
	}
}

struct error *spool_open(struct spool *spool, const struct spool_options *options)
{
	auto_free char *trial = must_asprintf("%s/trial", options->folder);

	*spool = (struct spool){ .options = options, .folder = -1 };

	AUTO(error) err = shared_path_make_folder(options->folder, &spool->folder);

	if (!err && flock(spool->folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_new("another agent is using %s; give each a --dir of its own",
		                 options->folder);
	if (!err)
		err = output_check(trial, "--dir");
	/* A full disk may have room later, not least through retention. */
	if (err && (spool->folder < 0 || (err->os_code != ENOSPC && err->os_code != EDQUOT)))
		return error_new("--dir %s: %s; name a directory that can be written",
		                 options->folder,
		                 err->os_code ? strerror(err->os_code) : err->message);
	scan(spool, ".", read_entry);
	vec_sort(&spool->files, compare_files);
	date_by_names(spool);
	scan(spool, MARKS_FOLDER, read_mark);
	return NULL;
}

static void spooled_free(struct spooled *file)
{
	free(file->name);
	for (size_t sink = 0; sink < SINK_COUNT; sink++)
		vec_free(&file->to[sink].deferred);
}

void spool_close(struct spool *spool)
{
	vec_each (file, &spool->files)
		spooled_free(file);
	vec_free(&spool->files);
	cleanup_close(&spool->folder);
}

char *spool_path(const struct spool *spool, const struct spooled *file)
{
	return must_asprintf("%s/%s", spool->options->folder, file->name);
}

static void unlist(struct spool *spool, struct spooled *file)
{
	spool->bytes -= file->bytes;
	spooled_free(file);
	spool->files.len--;
	memmove(file, file + 1, (spool->files.at + spool->files.len - file) * sizeof(*file));
}

static struct error *put(struct spool *spool, const char *kind, uint64_t start_ns,
                         const char *detail, int64_t born_ns, const struct profile *profile)
{
	time_t start = (time_t)(start_ns / NS_PER_S);
	char time[32];
	struct tm fields;

	strftime(time, sizeof(time), NAME_TIME_FORM, gmtime_r(&start, &fields));

	auto_free char *name = must_asprintf("%s-%s%s" CAPTURE_SUFFIX, kind, time, detail);
	auto_free char *path = spool_path(spool, &(struct spooled){ .name = name });

	TRY(capture_write(profile, path));
	if (spool_find(spool, name))
		unlist(spool, spool_find(spool, name));
	list_file(spool, name, born_ns, profile_totals(profile).samples);
	vec_sort(&spool->files, compare_files);
	/* What is removed next must not reach the disk before this name has. */
	return fsync(spool->folder) && errno != EINVAL ? error_os(errno, "write %s", path) : NULL;
}

struct error *spool_add_window(struct spool *spool, const struct profile *window)
{
	auto_free char *detail =
		must_asprintf("-%016" PRIx64 "-%06" PRIu64, window->windows.at[0].run,
	                      window->windows.at[0].first);

	return put(spool, "window", window->recording.start_ns, detail,
	           (int64_t)clock_ns(CLOCK_BOOTTIME), window);
}

struct error *spool_put_hour(struct spool *spool, uint64_t start_ns, const struct profile *sum)
{
	int64_t youngest = INT64_MIN;

	vec_each (file, &spool->files)
		if (file->start_ns - start_ns < spool->options->hour_ns && file->born_ns > youngest)
			youngest = file->born_ns;
	return put(spool, "hour", start_ns, "", youngest, sum);
}

static char *PRINTF_LIKE(3)
	mark_name(const struct spooled *file, size_t sink, const char *format, ...)
{
	int size = (int)(strlen(file->name) - strlen(CAPTURE_SUFFIX));
	va_list args;

	va_start(args, format);
	auto_free char *progress = must_vasprintf(format, args);
	va_end(args);
	return must_asprintf("%.*s.%s-%s", size, file->name, sinks[sink]->name, progress);
}

static char *done_mark(const struct spooled *file, size_t sink)
{
	uint64_t parts = file->to[sink].parts_done;

	return parts == ALL_PARTS ? mark_name(file, sink, "all")
	                          : mark_name(file, sink, "%" PRIu64, parts);
}

static char *owed_mark(const struct spooled *file, size_t sink, const struct deferred_part *owed)
{
	return mark_name(file, sink, OWED_PREFIX "%" PRIu64 "-%" PRIu64, owed->part, owed->samples);
}

static int open_marks(const struct spool *spool)
{
	mkdirat(spool->folder, MARKS_FOLDER, 0755);
	return open_folder(spool, MARKS_FOLDER);
}

/* If the mark cannot be written, only a restarted agent sends those parts again. */
void spool_mark(struct spool *spool, struct spooled *file, size_t sink, uint64_t parts_done)
{
	auto_free char *old = done_mark(file, sink);

	file->to[sink].parts_done = parts_done;

	auto_free char *fresh = done_mark(file, sink);
	auto_close int marks = open_marks(spool);

	if (marks >= 0 && renameat(marks, old, marks, fresh))
		mknodat(marks, fresh, S_IFREG | 0644, 0);
}

static struct deferred_part *find_deferred(const struct dispatch *dispatch, uint64_t part)
{
	vec_each (owed, &dispatch->deferred)
		if (owed->part == part)
			return owed;
	return NULL;
}

void spool_defer(struct spool *spool, struct spooled *file, size_t sink, struct deferred_part part)
{
	struct dispatch *dispatch = &file->to[sink];
	struct deferred_part *known = find_deferred(dispatch, part.part);

	if (known) {
		known->series = part.series;
		known->delivery = part.delivery;
	} else if (dispatch->deferred.len < MAX_DEFERRED) { /* the sender keeps within that too */
		auto_free char *mark = owed_mark(file, sink, &part);
		auto_close int marks = open_marks(spool);

		vec_push(&dispatch->deferred, part);
		if (marks >= 0)
			mknodat(marks, mark, S_IFREG | 0644, 0);
	}
}

void spool_settle(struct spool *spool, struct spooled *file, size_t sink, uint64_t part)
{
	struct dispatch *dispatch = &file->to[sink];
	struct deferred_part *owed = find_deferred(dispatch, part);

	if (!owed)
		return;

	auto_free char *mark = owed_mark(file, sink, owed);
	auto_close int marks = open_folder(spool, MARKS_FOLDER);

	if (marks >= 0)
		unlinkat(marks, mark, 0);
	*owed = dispatch->deferred.at[--dispatch->deferred.len];
}

void spool_remove(struct spool *spool, struct spooled *file)
{
	auto_close int marks = open_folder(spool, MARKS_FOLDER);

	/* The marks go last, or a crash here would have the window sent again. */
	bool is_gone = !unlinkat(spool->folder, file->name, 0) || errno == ENOENT;

	for (size_t sink = 0; is_gone && marks >= 0 && sink < SINK_COUNT; sink++) {
		auto_free char *mark = done_mark(file, sink);

		unlinkat(marks, mark, 0);
		while (file->to[sink].deferred.len)
			spool_settle(spool, file, sink, file->to[sink].deferred.at[0].part);
	}
	unlist(spool, file);
}

bool spool_awaits(const struct spool *spool, const struct spooled *file, size_t sink)
{
	return !file->is_hour && spool->options->is_sent_to[sink] &&
	       (file->to[sink].parts_done != ALL_PARTS || file->to[sink].deferred.len);
}

bool spool_is_sent(const struct spool *spool, const struct spooled *file)
{
	for (size_t sink = 0; sink < SINK_COUNT; sink++)
		if (spool_awaits(spool, file, sink))
			return false;
	return true;
}

/* To make room, sent files are removed before unsent ones. The last file always stays. */
static struct spooled *next_to_expire(const struct spool *spool)
{
	const struct spool_options *options = spool->options;
	struct spooled *oldest = spool->files.at, *newest = oldest, *oldest_sent = NULL;

	if (spool->files.len < 2)
		return NULL;
	vec_each (file, &spool->files) {
		oldest = file->born_ns < oldest->born_ns ? file : oldest;
		newest = file->born_ns >= newest->born_ns ? file : newest;
		if (spool_is_sent(spool, file) &&
		    (!oldest_sent || file->born_ns < oldest_sent->born_ns))
			oldest_sent = file;
	}
	if (clock_ns(CLOCK_BOOTTIME) - oldest->born_ns > options->max_age_ns)
		return oldest;
	if (spool->bytes <= options->max_bytes)
		return NULL;
	return oldest_sent && oldest_sent != newest ? oldest_sent : oldest;
}

/* The most of a window's samples that some sink has yet to get. */
static uint64_t unsent_samples(const struct spool *spool, const struct spooled *file)
{
	uint64_t most = 0;

	for (size_t sink = 0; sink < SINK_COUNT; sink++) {
		uint64_t owed = 0;

		if (!spool_awaits(spool, file, sink))
			continue;
		if (file->to[sink].parts_done != ALL_PARTS)
			return file->samples;
		vec_each (part, &file->to[sink].deferred)
			owed += part->samples;
		most = owed > most ? owed : most;
	}
	return most;
}

/* False if every sink has the file, so that nothing is lost with it. */
static bool count_loss(const struct spool *spool, const struct spooled *file,
                       struct unsent_loss *loss)
{
	if (spool_is_sent(spool, file))
		return false;
	loss->windows++;
	loss->samples += unsent_samples(spool, file);
	return true;
}

void spool_expire(struct spool *spool, struct notes *notes)
{
	for (struct spooled *file; (file = next_to_expire(spool)); spool_remove(spool, file)) {
		auto_free char *path = spool_path(spool, file);

		if (!file->samples && !spool_is_sent(spool, file))
			file->samples = capture_peek(path, NULL).samples;
		if (count_loss(spool, file, &spool->expired))
			notes_add(notes,
			          "dropped %s unsent, to keep within --max-size and --max-age",
			          file->name);
	}
}

void spool_forget_deleted(struct spool *spool, struct spooled *file, struct notes *notes)
{
	if (count_loss(spool, file, &spool->deleted))
		notes_add(notes, "windows were deleted from %s before they were sent",
		          spool->options->folder);
	spool_remove(spool, file);
}

static bool is_still_at_its_path(const struct spool *spool)
{
	struct stat held, named;

	return !fstat(spool->folder, &held) && !stat(spool->options->folder, &named) &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

struct error *spool_follow_folder(struct spool *spool, struct notes *notes)
{
	__attribute__((cleanup(spool_close))) struct spool other = { .folder = -1 };

	if (is_still_at_its_path(spool))
		return NULL;
	TRY(spool_open(&other, spool->options));
	other.expired = spool->expired;
	other.deleted = spool->deleted;
	vec_each (file, &spool->files)
		if (!spool_find(&other, file->name))
			count_loss(spool, file, &other.deleted);
	notes_add(notes,
	          "%s was removed or replaced, with %" PRIu64
	          " unsent windows; going on in the new one",
	          spool->options->folder, other.deleted.windows - spool->deleted.windows);

	struct spool old = *spool;

	*spool = other;
	other = old;
	return NULL;
}
