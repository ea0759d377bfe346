/* Succeeds if any of the BPF program ids on standard input is loaded in the kernel. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin))
		if (bpf_prog_get_fd_by_id(strtoul(line, NULL, 10)) >= 0)
			return 0;
	return 1;
}
