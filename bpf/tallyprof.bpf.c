/* The sampler, which runs on each CPU's perf event. It brings in the rest of the BPF object. */
#include "counts.bpf.h"
#include "load.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct scratch {
	struct count_key key;
	struct stack stack;
};

/* The kernel never nests perf_event programs on a CPU, so one each is enough. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

VERIFIED_ONCE int running_class(__u32 running)
{
	if (running <= EXACT_RUNNING)
		return (int)running;
	running--;
	for (int shift = 1; shift <= 8; shift *= 2)
		running |= running >> shift;
	return (int)running + 1;
}

static __always_inline void fill_key(struct count_key *key, const struct stack *stack, __u32 pid,
                                     __u32 running)
{
	__u64 depth = stack->depth;

	*key = (struct count_key){
		.leaf = stack->frames[0],
		.caller = depth > 1 ? stack->frames[1] : 0,
		.cgroup = bpf_get_current_cgroup_id(),
		.pid = pid,
		.running = running_class(running),
		.cut = stack->cut,
		.has_chain = depth > 2,
	};
	bpf_get_current_comm(key->comm, sizeof(key->comm));
}

/* Returns 0, which tells perf to write no sample of its own. */
SEC("perf_event")
int on_sample(struct bpf_perf_event_data *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of(task);

	if (!state || !in_selected_cgroup(task))
		return 0;

	__u32 zero = 0;
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &zero);
	struct generation_header *generation = current_generation();
	struct cpu_totals *totals = generation ? own_totals(generation) : NULL;
	struct load load = { 0 };

	/* None of these can be NULL, but the verifier does not know. */
	if (!scratch || !totals)
		return 0;
	totals->taken++;
	if (settings.count_load)
		load = read_load(task, state);
	collect_stack(ctx, &scratch->stack, task, state);
	fill_key(&scratch->key, &scratch->stack, state->pid, load.running);

	struct count_slot *slot = find_count(generation, &scratch->key, &scratch->stack);

	if (!slot) {
		totals->lost[LOSS_MAP_FULL]++;
		return 0;
	}
	__sync_fetch_and_add(&slot->count, 1);
	if (settings.count_load) {
		__sync_fetch_and_add(&slot->running, load.running);
		__sync_fetch_and_add(&slot->runnable, load.runnable);
		__sync_fetch_and_add(&slot->busy, load.busy);
		__sync_fetch_and_add(&slot->real_time, REAL_TIME_UNIT / load.running);
	}
	return 0;
}
