#include "export/gcc_names.h"

#include "fdo/standalone.h"

#define NO_FILE_YET UINT32_MAX
#define SEVERAL_FILES (UINT32_MAX - 1)

static void note_file(struct gcc_names *names, struct function_key function, bool is_local)
{
	struct gcc_name *name = &names->plain.at[function.name];

	name->file = name->file == NO_FILE_YET || name->file == function.file ? function.file
	                                                                      : SEVERAL_FILES;
	name->is_local |= is_local;
}

/* A function in no known file keeps the plain name. */
static bool needs_suffix(const struct gcc_names *names, struct function_key function)
{
	return function.file && names->plain.at[function.name].file == SEVERAL_FILES;
}

/*
 * GCC inlines a call again only if it is hot, and before GCC 16 only if the profile has the
 * callee's symbol. For any other call it wants the callee's counts as those of a function. Before
 * GCC 16 it finds none. GCC 16 sums the inlined instances, but those of all files.
 */
static bool needs_standalone_copy(const struct gcc_names *names, const struct line_profile *profile,
                                  const struct instance *instance)
{
	if (!instance->total ||
	    table_find(&profile->instances,
	               { .caller = NOT_FOUND, .function = instance->function }) != NOT_FOUND)
		return false;
	if (profile->dialect.has_file_names)
		return needs_suffix(names, instance->function);
	return !instance->has_symbol_name &&
	       table_find(&profile->ambiguous_names, instance->function.name) == NOT_FOUND;
}

void gcc_names_init(struct gcc_names *names, struct line_profile *profile)
{
	auto_free bool *is_wanted = must_calloc(profile->instances.len, sizeof(bool));

	table_init_set(&names->suffixed);
	for (uint32_t i = 0; i < profile->names.rows.len; i++)
		vec_push(&names->plain, { .file = NO_FILE_YET });
	vec_each (instance, &profile->instances)
		note_file(names, instance->function, instance->is_local);
	vec_each (target, &profile->targets)
		note_file(names, target->function, false);

	for (uint32_t i = 0; i < profile->instances.len; i++)
		is_wanted[i] = needs_standalone_copy(names, profile, &profile->instances.at[i]);
	standalone_add_copies(profile, is_wanted);

	vec_each (instance, &profile->instances)
		if (instance->caller == NOT_FOUND && needs_suffix(names, instance->function))
			table_intern(&names->suffixed, instance->function);
	vec_each (target, &profile->targets)
		if (needs_suffix(names, target->function))
			table_intern(&names->suffixed, target->function);
}

void gcc_names_free(struct gcc_names *names)
{
	vec_free(&names->plain);
	table_free(&names->suffixed);
}

uint32_t gcc_names_file(const struct gcc_names *names, uint32_t name)
{
	const struct gcc_name *plain = &names->plain.at[name];

	return plain->is_local && plain->file != SEVERAL_FILES ? plain->file : 0;
}

uint32_t gcc_names_row(const struct gcc_names *names, struct function_key function)
{
	return needs_suffix(names, function)
	               ? names->plain.len + table_find(&names->suffixed, function)
	               : function.name;
}
