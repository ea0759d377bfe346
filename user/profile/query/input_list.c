#include "profile/query/input_list.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "os/input.h"

static bool ends_with(const char *name, const char *suffix)
{
	size_t size = strlen(name);

	return size >= strlen(suffix) && !strcmp(name + size - strlen(suffix), suffix);
}

static bool is_capture_suffix(const char *text)
{
	return text && (!strcmp(text, CAPTURE_SUFFIX) || !strcmp(text, CAPTURE_SUFFIX ".gz"));
}

static void add_file(input_list *list, struct input input)
{
	input.is_window =
		is_capture_suffix(window_name_parse(path_base(input.path), &input.window));
	input.extent.is_capture = input.is_window;
	vec_push(list, input);
}

/* Hidden entries, those that file systems and file servers make, and all that lies below them. */
static bool is_clutter(const FTSENT *entry)
{
	static const char *const names[] = { "lost+found",   "@eaDir",
		                             "#recycle",     "#snapshot",
		                             "$RECYCLE.BIN", "System Volume Information",
		                             "__MACOSX" };

	for (; entry->fts_level > FTS_ROOTLEVEL; entry = entry->fts_parent)
		for (size_t i = 0; i < ARRAY_LEN(names); i++)
			if (entry->fts_name[0] == '.' || !strcmp(entry->fts_name, names[i]))
				return true;
	return false;
}

static bool is_delivery_mark(const FTSENT *entry)
{
	struct window_name window;

	return entry->fts_info == FTS_F && !entry->fts_statp->st_size &&
	       window_name_parse(entry->fts_name, &window) &&
	       !strcmp(entry->fts_parent->fts_name, MARKS_FOLDER);
}

/* Names the first few, and counts all. */
struct left_out {
	struct buffer names;
	size_t count;
};

static void leave_out(struct left_out *left_out, const FTSENT *entry, const char *why)
{
	if (left_out->count++ >= MAX_NAMED)
		return;
	buffer_printf(&left_out->names, "%s%s", left_out->names.len ? ", " : "", entry->fts_path);
	if (why)
		buffer_printf(&left_out->names, " (%s)", why);
}

static void note_left_out(struct left_out *left_out, const char *what, struct notes *notes)
{
	if (left_out->count > MAX_NAMED)
		buffer_printf(&left_out->names, " and %zu more", left_out->count - MAX_NAMED);
	if (left_out->count)
		notes_add(notes, "left out %s: %s", what, left_out->names.data);
	buffer_free(&left_out->names);
}

struct walk {
	input_list *list;
	bool skip_damaged;
	struct left_out unreadable, like_recordings, others;
};

static struct error *visit(struct walk *walk, const FTSENT *entry)
{
	const char *name = entry->fts_name;
	bool is_named_so = ends_with(name, CAPTURE_SUFFIX) || ends_with(name, CAPTURE_SUFFIX ".gz");

	switch (entry->fts_info) {
	case FTS_D:
	case FTS_DP:
	case FTS_DC: /* a link to a directory that is being read */
		return NULL;
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		/* An agent may remove a file while its directory is listed. */
		if (!walk->skip_damaged && !is_clutter(entry) && entry->fts_errno != ENOENT &&
		    (entry->fts_info != FTS_NS || (is_named_so && entry->fts_errno != ELOOP)))
			return error_advise(error_os(entry->fts_errno, "read %s", entry->fts_path),
			                    "--skip-damaged goes on without it");
		leave_out(&walk->unreadable, entry, strerror(entry->fts_errno));
		return NULL;
	case FTS_SLNONE:
		leave_out(&walk->unreadable, entry, "a link that leads nowhere");
		return NULL;
	default:
		break;
	}
	if (is_named_so && entry->fts_info == FTS_F)
		add_file(walk->list, (struct input){ .path = must_strdup(entry->fts_path),
		                                     .size = entry->fts_statp->st_size,
		                                     .was_found = true,
		                                     .is_clutter = is_clutter(entry) });
	else if (is_named_so)
		leave_out(&walk->unreadable, entry, "not a regular file");
	else if (strcasestr(name, CAPTURE_SUFFIX) || strstr(name, "perf.data"))
		leave_out(&walk->like_recordings, entry, NULL);
	else if (!is_delivery_mark(entry))
		leave_out(&walk->others, entry, NULL);
	return NULL;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct error *add_directory(input_list *list, char *path, bool skip_damaged,
                                   struct notes *notes)
{
	char *roots[] = { path, NULL };
	FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
	struct walk walk = { .list = list, .skip_damaged = skip_damaged };
	struct error *err = NULL;
	size_t before = list->len;

	if (!tree)
		return error_os(errno, "read %s", path);
	for (FTSENT *entry; !err && (entry = fts_read(tree));)
		err = visit(&walk, entry);
	fts_close(tree);
	note_left_out(&walk.unreadable, "what cannot be read", notes);
	note_left_out(
		&walk.like_recordings,
		"what is not named *.tally or *.tally.gz, and is read only as an INPUT of its own",
		notes);
	note_left_out(&walk.others, "other files", notes);
	return err || list->len > before ? err : error_new("%s holds no *.tally files", path);
}

/* `perf record --threads` makes a directory that is one recording. */
static bool is_perf_directory(const char *path)
{
	auto_free char *first = must_asprintf("%s/data", path);
	auto_close int fd = -1;
	char magic[8];

	return !failed(open_regular(OWN_ROOT, first, &fd)) &&
	       read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       !memcmp(magic, "PERFILE2", sizeof(magic));
}

struct error *input_list_add(input_list *list, char *path, bool skip_damaged, struct notes *notes)
{
	struct stat status;

	if (stat(path, &status))
		return error_os(errno, "%s", path);
	if (S_ISDIR(status.st_mode) && !is_perf_directory(path))
		return add_directory(list, path, skip_damaged, notes);
	add_file(list, (struct input){ .path = must_strdup(path), .size = status.st_size });
	return NULL;
}

/* Windows come last, each run's in their order. */
static int compare_inputs(const void *left, const void *right)
{
	const struct input *a = left, *b = right;

	if (a->is_window != b->is_window)
		return COMPARE(a->is_window, b->is_window);
	if (a->is_window && a->window.run != b->window.run)
		return COMPARE(a->window.run, b->window.run);
	if (a->is_window && a->window.number != b->window.number)
		return COMPARE(a->window.number, b->window.number);
	if (a->extent.windows != b->extent.windows)
		return COMPARE(b->extent.windows, a->extent.windows);
	return a->extent.samples != b->extent.samples
	               ? COMPARE(b->extent.samples, a->extent.samples)
	               : strcmp(a->path, b->path);
}

void input_list_order(input_list *list)
{
	vec_each (input, list)
		if (!input->is_window && !input->already_read)
			input->extent = capture_peek(input->path, NULL);
	vec_sort(list, compare_inputs);
}

void input_list_keep_times(input_list *list, const struct filter *filter)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->len; i++) {
		const struct input *input = &list->at[i], *next = input + 1;
		/*
		 * A name has only the start. A window had ended when a later one of its run began.
		 */
		bool has_ended = i + 1 < list->len && next->window.run == input->window.run &&
		                 next->window.number > input->window.number &&
		                 next->window.start_ns >= input->window.start_ns &&
		                 next->window.start_ns + NS_PER_S <= filter->since_ns;
		bool is_too_late = filter->until_ns && input->window.start_ns >= filter->until_ns;

		if (input->is_window && (has_ended || is_too_late))
			free(input->path);
		else
			list->at[kept++] = *input;
	}
	list->len = kept;
}

void input_list_free(input_list *list)
{
	vec_each (input, list) {
		free(input->path);
		profile_free(input->already_read);
	}
	vec_free(list);
}
