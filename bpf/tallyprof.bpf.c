/* The sampler, which runs on each CPU's perf event. It brings in the rest of the BPF object. */
#include "branches.bpf.h"
#include "counts.bpf.h"
#include "load.bpf.h"
#include "symbols.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct scratch {
	struct count_key key;
	struct stack stack;
	struct branch_walk branches;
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

/* Not inlined, since the sampler's deepest chain of calls has little stack to spare. */
VERIFIED_ONCE int fill_context(struct context_key *context, __u32 pid, __u32 is_init)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!context)
		return 0;
	*context = (struct context_key){ .cgroup = bpf_get_current_cgroup_id(),
		                         .pid = pid,
		                         .is_init = is_init };
	bpf_get_current_comm(context->comm, sizeof(context->comm));
	if (task->mm && task->mm->exe_file)
		bpf_probe_read_kernel_str(
			context->program, sizeof(context->program),
			(void *)(__u64)task->mm->exe_file->f_path.dentry->d_name.name);
	return 0;
}

static __always_inline void fill_key(struct count_key *key, const struct stack *stack,
                                     __u32 running)
{
	key->leaf = stack->frames[0];
	key->caller = stack->depth > 1 ? stack->frames[1] : 0;
	key->running = running_class(running);
	key->cut = stack->cut;
	key->has_chain = stack->depth > 2;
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
	if (settings.count_load) {
		/*
		 * Some kernels leave a few switches unreported. Only a sample in user mode shows
		 * that: an NMI can also fall between the report of a switch away and the switch.
		 */
		if (state->activity != RUNNING && !(ctx->regs.ip & FRAME_KERNEL))
			make_up_switch();
		load = read_load(task, state);
	}
	collect_stack(ctx, &scratch->stack, task, state);
	fill_context(&scratch->key.context, state->pid, load.is_init);
	fill_key(&scratch->key, &scratch->stack, load.running);
	if (settings.layout.edges) {
		struct branch_stack *records = &scratch->branches.records;
		long size = bpf_read_branch_records(ctx, records->newest_first,
		                                    sizeof(records->newest_first), 0);

		records->count = size > 0 ? (__u64)size / sizeof(struct branch) : 0;
		count_branches(&scratch->branches, &scratch->stack.space, &scratch->key.context);
	}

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

/*
 * Counts a branch stack that the caller has in its memory, at addresses that it has mapped. This
 * tries all but the reading of the hardware on a machine that has none. The sampler must be off.
 */
SEC("raw_tp")
int replay_branches(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 zero = 0, pid = visible_pid(task);
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &zero);

	if (!scratch || bpf_probe_read_user(&scratch->branches.records, sizeof(struct branch_stack),
	                                    (void *)ctx->args[0]))
		return false;
	enter_address_space(&scratch->stack.space, task, pid, true);
	fill_context(&scratch->key.context, pid, false);
	count_branches(&scratch->branches, &scratch->stack.space, &scratch->key.context);
	return true;
}
