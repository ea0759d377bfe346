#include "import/perf/kallsyms.h"

#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "base/vec.h"
#include "os/input.h"

#define MAX_LIST_SIZE (256 * MIB)

static const char *const landmark_names[] = { "_text", "_stext", "_etext", "_edata" };

struct kallsyms {
	struct buffer text;
	VEC(struct kernel_function) functions; /* by rising address, one for each */
	uint64_t landmarks[ARRAY_LEN(landmark_names)];
};

/* strtoull would take a third of the time of a whole list. */
static uint64_t take_hex(char **text)
{
	uint64_t value = 0;

	for (char digit; isxdigit(digit = **text); ++*text)
		value = value << 4 | ((digit & 0xf) + (digit > '9' ? 9 : 0));
	return value;
}

/* "ADDRESS TYPE NAME", and for a module's symbol a tab and "[MODULE]". */
static void add_line(struct kallsyms *list, char *line)
{
	char *rest = line;
	uint64_t address = take_hex(&rest);

	if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;

	char type = rest[1], *name = rest + 3, *module = strchrnul(name, '\t');

	if (*module)
		*module++ = '\0';
	for (size_t i = 0;
	     name[0] == '_' && name[1] != '_' && !*module && i < ARRAY_LEN(landmark_names); i++)
		if (!strcmp(name, landmark_names[i]))
			list->landmarks[i] = address;
	/* On arm64, symbols such as $x mark where code and data begin. */
	if (strchr("tTwW", type) && *name && *name != '$')
		vec_push(&list->functions, { .address = address, .name = name, .module = module });
}

/* Of several names for one address the first is kept, as the kernel does. */
static int compare_functions(const void *left, const void *right)
{
	const struct kernel_function *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
	                                : COMPARE(a->name, b->name);
}

/* The image's symbols are listed in order, but not those of modules. */
static bool is_sorted(const struct kallsyms *list)
{
	for (size_t i = 1; i < list->functions.len; i++)
		if (list->functions.at[i].address < list->functions.at[i - 1].address)
			return false;
	return true;
}

struct kallsyms *kallsyms_read(int root, const char *path)
{
	struct kallsyms *list = must_calloc(1, sizeof(*list));
	auto_close int fd = -1;
	size_t kept = 0;

	if (!path || failed(open_regular(root, path, &fd)) ||
	    failed(read_all(fd, MAX_LIST_SIZE, &list->text)))
		return list;
	for (char *line = list->text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		add_line(list, line);
	}
	if (!is_sorted(list))
		vec_sort(&list->functions, compare_functions);
	vec_each (function, &list->functions)
		if (!kept || list->functions.at[kept - 1].address != function->address)
			list->functions.at[kept++] = *function;
	list->functions.len = kept;
	return list;
}

void kallsyms_free(struct kallsyms *list)
{
	if (!list)
		return;
	buffer_free(&list->text);
	vec_free(&list->functions);
	free(list);
}

uint64_t kallsyms_landmark(const struct kallsyms *list, const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(landmark_names); i++)
		if (!strcmp(name, landmark_names[i]))
			return list->landmarks[i];
	return 0;
}

const struct kernel_function *kallsyms_find(const struct kallsyms *list, uint64_t address)
{
	return vec_floor(&list->functions, address);
}
