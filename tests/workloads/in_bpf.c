/*
 * in_bpf MS: spends that much CPU in a BPF program called tally_busy, which is attached to nothing.
 */
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

#define STEPS 2000

int main(int argc, char **argv)
{
	static struct bpf_insn code[STEPS + 2];
	static char packet[64];

	code[0] = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	for (int i = 1; i <= STEPS; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345 };
	code[STEPS + 1] = (struct bpf_insn){ BPF_JMP | BPF_EXIT };

	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		                       .insn_cnt = STEPS + 2,
		                       .prog_name = "tally_busy" },
			      run;

	load.insns = (unsigned long)code;
	load.license = (unsigned long)"GPL";
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (unsigned long)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	while (cpu_ms() < number_argument(argc, argv, 1, 1000))
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return 1;
	return 0;
}
