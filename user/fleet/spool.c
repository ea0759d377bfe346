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
static void list_file(struct spool *spool, const char *name, int64_t born_ns)
{
	struct spooled file;
	struct stat status;

	if (!parse_name(name, &file) ||
	    fstatat(spool->folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return;
	file.name = must_strdup(name);
	file.born_ns = born_ns;
	file.bytes = status.st_size;
	spool->bytes += file.bytes;
	vec_push(&spool->files, file);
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

		uint64_t parts = strcmp(dot + 2 + size, "all") ? strtoull(dot + 2 + size, NULL, 10)
		                                               : ALL_PARTS;

		file->parts_done[sink] =
			parts > file->parts_done[sink] ? parts : file->parts_done[sink];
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
		list_file(spool, name, 0);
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

void spool_close(struct spool *spool)
{
	vec_each (file, &spool->files)
		free(file->name);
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
	free(file->name);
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
	list_file(spool, name, born_ns);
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

static char *mark_name(const struct spooled *file, size_t sink)
{
	int size = (int)(strlen(file->name) - strlen(CAPTURE_SUFFIX));

	if (file->parts_done[sink] == ALL_PARTS)
		return must_asprintf("%.*s.%s-all", size, file->name, sinks[sink]->name);
	return must_asprintf("%.*s.%s-%" PRIu64, size, file->name, sinks[sink]->name,
	                     file->parts_done[sink]);
}

/* If the mark cannot be written, only a restarted agent sends those parts again. */
void spool_mark(struct spool *spool, struct spooled *file, size_t sink, uint64_t parts_done)
{
	auto_free char *old = mark_name(file, sink);

	file->parts_done[sink] = parts_done;
	mkdirat(spool->folder, MARKS_FOLDER, 0755);

	auto_free char *fresh = mark_name(file, sink);
	auto_close int marks = open_folder(spool, MARKS_FOLDER);

	if (marks >= 0 && renameat(marks, old, marks, fresh))
		mknodat(marks, fresh, S_IFREG | 0644, 0);
}

void spool_remove(struct spool *spool, struct spooled *file)
{
	auto_close int marks = open_folder(spool, MARKS_FOLDER);

	/* The marks go last, or a crash here would have the window sent again. */
	bool is_gone = !unlinkat(spool->folder, file->name, 0) || errno == ENOENT;

	for (size_t sink = 0; is_gone && marks >= 0 && sink < SINK_COUNT; sink++) {
		auto_free char *mark = mark_name(file, sink);

		unlinkat(marks, mark, 0);
	}
	unlist(spool, file);
}

bool spool_awaits(const struct spool *spool, const struct spooled *file, size_t sink)
{
	return !file->is_hour && spool->options->is_sent_to[sink] &&
	       file->parts_done[sink] != ALL_PARTS;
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

void spool_expire(struct spool *spool, struct notes *notes)
{
	for (struct spooled *file; (file = next_to_expire(spool)); spool_remove(spool, file)) {
		auto_free char *path = spool_path(spool, file);

		if (spool_is_sent(spool, file))
			continue;
		spool->expired_unsent++;
		spool->expired_samples += capture_peek(path, NULL).samples;
		notes_add(notes, "dropped %s unsent, to keep within --max-size and --max-age",
		          file->name);
	}
}
