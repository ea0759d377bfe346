/* What a cgroup's path says about the processes in it. */
#pragma once

#include "base/buffer.h"

/*
 * Sets the labels `service`, and where they apply `container` and `pod`. The service is the systemd
 * unit; failing that, the program, which in a container outlasts the container's ID.
 */
void service_add_labels(struct buffer *labels, const char *cgroup, const char *program);
