/*
 * The readers of a binary do without any part that they cannot read, and go on. If that was for a
 * cause that may pass, such as a lack of descriptors, the result must not be kept for good. Such
 * causes are noted here, for each thread apart, so that the job can ask when it is done.
 */
#pragma once

#include <stdint.h>

/* `cause` must be a constant. */
void passing_fault_note(const char *cause);
/* Notes an errno if it is of that kind. error_os does this for each of its errors. */
void passing_fault_check(int os_code);
/* The last cause that this thread noted, or NULL. It is then forgotten. */
const char *passing_fault_take(void);
/* How long to wait for the next try, after so many in a row have met one. */
uint64_t passing_fault_pause_ns(uint32_t faults);
