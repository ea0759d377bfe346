#include "os/library.h"

#include <dlfcn.h>

struct error *library_open(const char *file, const char *package, const char *const *names,
                           void *functions)
{
#ifdef STATIC_BUILD
	return error_new("this static build cannot load %s; use the ordinary build of tallyprof",
	                 file);
#else
	void *library = dlopen(file, RTLD_NOW), **slot = (void **)functions;

	for (; library && *names && (*slot = dlsym(library, *names)); names++)
		slot++;
	return *names ? error_new("%s; install %s", dlerror(), package) : NULL;
#endif
}
