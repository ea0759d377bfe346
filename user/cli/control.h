/*
 * Commands to a recording through descriptors, in the words and with the answer of perf's
 * --control.
 */
#pragma once

#include "base/error.h"

enum control_command {
	CONTROL_NONE,
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
};

struct control {
	int commands, answers; /* each may be -1 */
};

/* spec is "fifo:CTL[,ACK]", "fd:CTL[,ACK]" or NULL. Close the result even if this fails. */
struct error *control_open(struct control *control, const char *spec);
void control_close(struct control *control);
#define auto_control __attribute__((cleanup(control_close)))

/* Does not wait. */
enum control_command control_next(struct control *control);
void control_acknowledge(const struct control *control);
