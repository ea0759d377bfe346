#include "symbolize/symbolizer.h"

extern const struct symbolizer_ops native_symbolizer, kernel_symbolizer, jit_symbolizer,
	runtime_symbolizer;

static const struct symbolizer_ops *const ops[FRAME_KINDS] = {
	[FRAME_KIND_NATIVE] = &native_symbolizer,
	[FRAME_KIND_KERNEL] = &kernel_symbolizer,
	[FRAME_KIND_JIT] = &jit_symbolizer,
	[FRAME_KIND_RUNTIME] = &runtime_symbolizer,
};

struct symbolizers *symbolizers_open(const struct symbolizer_setup *setup)
{
	struct symbolizers *all = must_calloc(1, sizeof(*all));

	all->setup = *setup;
	for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
		all->states[kind] = ops[kind]->open(&all->setup);
	return all;
}

void symbolizers_close(struct symbolizers *all)
{
	for (enum frame_kind kind = 0; all && kind < FRAME_KINDS; kind++)
		ops[kind]->close(all->states[kind]);
	free(all);
}

uint32_t symbolizers_locate(struct symbolizers *all, const struct raw_frame *frame)
{
	return ops[frame->kind]->locate(all->states[frame->kind], frame);
}

void symbolizers_notify(struct symbolizers *all, enum symbolizer_event event)
{
	for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
		if (ops[kind]->on[event])
			ops[kind]->on[event](all->states[kind]);
}

void symbolizers_restart(struct symbolizers *all, const struct profile *old)
{
	for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
		if (ops[kind]->restart)
			ops[kind]->restart(all->states[kind], old);
}

bool frame_is_per_process(enum frame_kind kind)
{
	return ops[kind]->is_per_process;
}
