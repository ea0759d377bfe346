/* Preloaded, it makes the kernel seem one that can freeze when BPF reads user memory. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *system)
{
	static const char release[] = "6.1.35";

	if (syscall(SYS_uname, system))
		return -1;
	memcpy(system->release, release, sizeof(release));
	system->version[0] = '\0'; /* Debian has the true release there */
	return 0;
}
