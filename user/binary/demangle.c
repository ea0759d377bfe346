#include "binary/demangle.h"

#include <libiberty/demangle.h>

#include "base/alloc.h"

char *demangle(const char *name)
{
	char *plain = name[0] == '_' ? cplus_demangle(name, DMGL_AUTO | DMGL_ANSI) : NULL;

	return plain ? plain : must_strdup(name);
}
