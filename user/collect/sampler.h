/* The sampler program, attached to a perf event on every online CPU. */
#pragma once

#include "collect/event.h"
#include "collect/programs.h"

struct sampler;

/* It starts disabled. */
struct error *sampler_open(struct tallyprof_bpf *bpf, const struct event *event,
                           struct sampler **out);
void sampler_close(struct sampler *sampler);
DEFINE_AUTO(sampler, sampler_close)
struct error *sampler_enable(struct sampler *sampler, bool enable);
