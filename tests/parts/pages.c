/* The native side of Faults.java and faults.py: it takes an exact number of page faults for them.
 */
#include <string.h>
#include <sys/prctl.h>

#include "../workloads/pin.h"

#define MAX_PAGES 256
#define LARGEST_PAGE 65536
#define KEEP __attribute__((noinline, disable_tail_calls))

static char pages[MAX_PAGES * LARGEST_PAGE] __attribute__((aligned(LARGEST_PAGE)));

/* The next write to each page is a fault. */
static char *fresh_pages(void)
{
	madvise(pages, sizeof(pages), MADV_NOHUGEPAGE);
	madvise(pages, sizeof(pages), MADV_DONTNEED);
	return pages;
}

KEEP static void write_pages(volatile char *start, long count, long page_size)
{
	for (long i = 0; i < count; i++)
		start[i * page_size] = 1;
}

KEEP void touch_pages(long count)
{
	write_pages(fresh_pages(), count, getpagesize());
}

KEEP void call_back(void (*callback)(long), long count)
{
	callback(count);
}

void name_thread(const char *name)
{
	prctl(PR_SET_NAME, name);
}

static void hold_resident(uintptr_t start, uintptr_t end)
{
	uintptr_t page = getpagesize(), held_from = start;

	for (unsigned char state = 0; start <= end; start += page) {
		if (start < end && !mincore((void *)start, page, &state) && state & 1)
			continue;
		hold_in_pipes(held_from, start);
		held_from = start + page;
	}
}

/* For the reason in pin.h. A runtime's frames and code are in memory that it has written to. */
void pin_written_memory(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];

	fresh_pages();
	while (maps && fgets(line, sizeof(line), maps)) {
		char *rest;
		uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

		if (!strncmp(rest, " rw", 3) && !strchr(rest, '/'))
			hold_resident(start, end);
	}
	if (maps)
		fclose(maps);
}

/* The places of JNI's functions in its table, so that this builds without a JDK. */
enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_VOID_METHOD = 141,
	NEW_DIRECT_BYTE_BUFFER = 229,
};

typedef void *(**const *jni)(void *env, void *object, ...);

KEEP void Java_Faults_touch(jni env, void *class, int count)
{
	touch_pages(count);
}

KEEP void Java_Faults_callBack(jni env, void *class, int count)
{
	void *method = (*env)[GET_STATIC_METHOD_ID]((void *)env, class, "calledBack", "(I)V");

	(*env)[CALL_STATIC_VOID_METHOD]((void *)env, class, method, count);
}

void *Java_Faults_freshPages(jni env, void *class)
{
	return (*env)[NEW_DIRECT_BYTE_BUFFER]((void *)env, fresh_pages(), sizeof(pages));
}

void Java_Faults_settle(jni env, void *class)
{
	name_thread("counted");
	pin_written_memory();
}
