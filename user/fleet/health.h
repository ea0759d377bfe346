/* Whether the agent's data is arriving. The log, /healthz and /metrics all say what this finds. */
#pragma once

#include "fleet/agent.h"

/* The notes of a change begin so. The log must never hold them back as repeats. */
#define UNHEALTHY_NOTE "unhealthy: "
#define HEALTHY_NOTE "healthy again"

/* Appends a line for each reason why some data is not arriving. Nothing if all is well. */
void health_describe(const struct agent *agent, struct buffer *out);
/* Adds a note if that has changed since the last call. */
void health_note_changes(struct agent *agent);
