/*
 * A sender may not read the agent's secrets, and the agent must not wait for a file or a program
 * that hangs. So each sink has a small process, with the agent's user, that reads them on request.
 */
#pragma once

#include "fleet/sinks/sinks.h"

/* Runs in that process, until the senders' end of the channel is closed. */
_Noreturn void secrets_serve(const struct sink *sink, const struct sink_settings *settings,
                             int channel);
/* Runs in the sender. `serial` must differ from that of the request before. */
struct error *secrets_fetch(int channel, uint64_t serial, struct credentials *out);
