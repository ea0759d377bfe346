#include "base/passing_fault.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/units.h"

#define MAX_DOUBLINGS 8

static _Thread_local const char *last_cause;

void passing_fault_note(const char *cause)
{
	last_cause = cause;
}

void passing_fault_check(int os_code)
{
	static const int passing[] = { EMFILE, ENFILE, ENOMEM,    EAGAIN,   EINTR,
		                       EIO,    ESTALE, ETIMEDOUT, ENOTCONN, ECONNABORTED };

	for (size_t i = 0; i < ARRAY_LEN(passing); i++)
		if (os_code == passing[i])
			last_cause = strerrordesc_np(os_code);
}

const char *passing_fault_take(void)
{
	return take(last_cause);
}

uint64_t passing_fault_pause_ns(uint32_t faults)
{
	return faults < 2 ? 0
	                  : NS_PER_S << (faults - 2 < MAX_DOUBLINGS ? faults - 2 : MAX_DOUBLINGS);
}
