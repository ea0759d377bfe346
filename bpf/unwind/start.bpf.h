/* Sets up the walk of the current thread's user frames. */
#pragma once

#include "unwind/uprobes.bpf.h"

/*
 * With after_call, the registers' ip follows the instruction that the task is in, as during a
 * system call. Inlined, its variables would use stack during the whole walk.
 */
VERIFIED_ONCE int begin_unwinding(struct unwinder *unwinder, const struct user_regs *regs,
                                  __u32 after_call)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!unwinder || !regs)
		return 0;
	take_registers(&unwinder->registers, regs);
	start_interrupted(unwinder);
	unwinder->after_call = after_call;
	set_initial_sp(unwinder, task->mm ? task->mm->start_stack : 0);
	unwinder->window_size = 0;
	unwinder->left_goroutine = false;
	find_uprobes(unwinder, task);
	return 0;
}
