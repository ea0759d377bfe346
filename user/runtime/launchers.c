#include "runtime/launchers.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "elf/libraries.h"

#define MAX_LAUNCHERS 8
#define BETWEEN_WORDS " \t\n;&|()'\""

static bool names_a_runtime(const char *word)
{
	return !fnmatch("@(java|python*([0-9.])?(t))", path_base(word), FNM_EXTMATCH);
}

void launchers_among(const text_list *arguments, text_list *out)
{
	vec_each (argument, arguments) {
		auto_free char *copy = must_strdup(*argument);

		for (char *rest = copy, *word; (word = strsep(&rest, BETWEEN_WORDS));)
			if (out->len < MAX_LAUNCHERS && names_a_runtime(word))
				vec_push(out, must_strdup(word));
	}
}

void launchers_add_jvm(struct strings *paths)
{
	for (uint32_t i = 1; i < paths->rows.len; i++) {
		const char *path = strings_get(paths, i), *name = path_base(path);

		if (strcmp(name, "libjli.so") != 0)
			continue;

		auto_free char *jvm =
			must_asprintf("%.*sserver/libjvm.so", (int)(name - path), path);

		libraries_of_command(jvm, paths);
	}
}
