#include "elf/libraries.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "elf/elf_file.h"
#include "os/input.h"

#define MAX_FILES_FORESEEN 512
#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#ifdef __aarch64__
#define MULTIARCH_FOLDERS "/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu"
#else
#define MULTIARCH_FOLDERS "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu"
#endif
#define DEFAULT_FOLDERS MULTIARCH_FOLDERS ":/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

struct search {
	struct strings *paths;
	struct buffer cache;
};

static bool add_path(struct search *search, const char *path)
{
	auto_free char *real = realpath(path, NULL);

	return real && strings_intern(search->paths, real);
}

/* folders are separated by colons. $ORIGIN is the folder of `user`. */
static bool add_from_folders(struct search *search, const char *name, const char *folders,
                             const char *user)
{
	auto_free char *copy = must_strdup(folders ? folders : "");

	for (char *rest = folders ? copy : NULL, *folder; (folder = strsep(&rest, ":"));) {
		size_t origin = !strncmp(folder, "$ORIGIN", 7)     ? 7
		                : !strncmp(folder, "${ORIGIN}", 9) ? 9
		                                                   : 0;
		auto_free char *path =
			must_asprintf("%.*s%s/%s", origin ? (int)(path_base(user) - user) : 0, user,
		                      *folder ? folder + origin : ".", name);

		if (add_path(search, path))
			return true;
	}
	return false;
}

static const char *string_at(struct cursor bytes, uint64_t offset)
{
	cursor_bytes(&bytes, offset);
	return cursor_string(&bytes);
}

/* Every entry of that name, since the dynamic loader chooses among them by the CPU. */
static bool add_from_cache(struct search *search, const char *name)
{
	const struct cursor whole = cursor_over(search->cache.data, search->cache.len);
	struct cursor rest = whole;
	const uint8_t *magic = cursor_bytes(&rest, strlen(CACHE_MAGIC));
	bool is_found = false;

	if (!magic || memcmp(magic, CACHE_MAGIC, strlen(CACHE_MAGIC)) != 0)
		return false;

	uint64_t count = cursor_uint(&rest, 4);

	for (cursor_bytes(&rest, 24); count-- && rest.left; cursor_bytes(&rest, 12)) {
		const char *key = string_at(whole, cursor_uint(&rest, 8) >> 32);
		const char *path = string_at(whole, cursor_uint(&rest, 4));

		is_found |= key && path && !strcmp(key, name) && add_path(search, path);
	}
	return is_found;
}

static void add_program(struct search *search, const char *name)
{
	if (strchr(name, '/'))
		add_path(search, name);
	else
		add_from_folders(search, name, getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin",
		                 "");
}

static void add_script_interpreter(struct search *search, int fd)
{
	char line[256] = "", *rest;

	if (pread(fd, line, sizeof(line) - 1, 0) < 3 || strncmp(line, "#!", 2) != 0)
		return;
	line[strcspn(line, "\n")] = '\0';

	const char *program = strtok_r(line + 2, " \t", &rest);
	const char *argument = program ? strtok_r(NULL, " \t", &rest) : NULL;

	if (program)
		add_program(search, program);
	if (argument && !strcmp(path_base(program), "env"))
		add_program(search, argument);
}

static void add_needed(struct search *search, struct elf_file *file, const char *path)
{
	struct cursor names = elf_file_bytes(file, ".dynstr");
	struct cursor dynamic = elf_file_bytes(file, ".dynamic");
	auto_vec VEC(const char *) needed = { 0 };
	const char *folders = NULL;

	while (dynamic.left && needed.len < MAX_FILES_FORESEEN) {
		uint64_t tag = cursor_uint(&dynamic, 8);
		const char *text = string_at(names, cursor_uint(&dynamic, 8));

		if (tag == DT_NEEDED && text)
			vec_push(&needed, text);
		else if (tag == DT_RUNPATH || tag == DT_RPATH)
			folders = text;
	}
	vec_each (name, &needed)
		if (strchr(*name, '/'))
			add_path(search, *name);
		else if (!add_from_folders(search, *name, getenv("LD_LIBRARY_PATH"), path) &&
		         !add_from_folders(search, *name, folders, path) &&
		         !add_from_cache(search, *name))
			add_from_folders(search, *name, DEFAULT_FOLDERS, path);
}

static void add_dependencies(struct search *search, const char *path)
{
	auto_close int fd = -1;
	AUTO(elf_file) file = NULL;

	if (failed(open_regular(OWN_ROOT, path, &fd)))
		return;
	if (failed(elf_file_open(fd, &file))) {
		add_script_interpreter(search, fd);
		return;
	}

	const char *loader = string_at(elf_file_bytes(file, ".interp"), 0);

	if (loader)
		add_path(search, loader);
	add_needed(search, file, path);
}

void libraries_of_command(const char *command, struct strings *paths)
{
	struct search search = { .paths = paths };
	uint32_t next = paths->rows.len;

	error_free(read_file(CACHE_PATH, 16 * MIB, &search.cache));
	add_program(&search, command);
	for (; next < paths->rows.len && next < MAX_FILES_FORESEEN; next++)
		add_dependencies(&search, strings_get(paths, next));
	buffer_free(&search.cache);
}
