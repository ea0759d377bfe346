#include "runtime/runtime_file.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "runtime/python_layout.h"

bool is_jvm_library(const char *path)
{
	return !strcmp(path_base(path), "libjvm.so") ||
	       !strcmp(path_base(path), "libjvm.so (deleted)");
}

static bool is_greenlet(const char *path)
{
	return strstr(path, "greenlet") &&
	       !fnmatch("?(_)greenlet.@(cpython-*|abi3).so*", path_base(path), FNM_EXTMATCH);
}

struct error *runtime_file_identify(int fd, const char *path, struct runtime_file *out)
{
	AUTO(elf_file) file = NULL;

	out->kind = is_jvm_library(path) ? RUNTIME_JVM
	            : is_greenlet(path)  ? RUNTIME_GREENLET
	                                 : RUNTIME_NONE;
	if (out->kind || failed(elf_file_open(fd, &file)) ||
	    file->header.e_ident[EI_CLASS] != ELFCLASS64 || !python_is_in_file(file))
		return NULL;

	struct error *err = python_layout_read(file, &out->python);

	if (err)
		return error_wrap(err, "the Python in %s gets only native frames", path);
	out->kind = RUNTIME_PYTHON;
	return NULL;
}
