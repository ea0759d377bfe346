/* Machine code for the look-ahead interpreter. The input is also its registers and its memory. */
#include "../tools/native_interpreter.h"
#include "fuzz.h"
#include "isa/decode.h"

#define MAX_STEPS 300

static struct machine machine;
static __u8 memory[8192] __attribute__((aligned(LINE_SIZE)));

/* Zydis may refuse what we take, since a CPU would then raise a signal. */
static void require_same_length(void)
{
	auto_vec instruction_list code = { 0 };
	size_t room = region_end - machine.ip;

	decode_x86((struct cursor){ .at = (void *)machine.ip, .left = room < 15 ? room : 15 },
	           machine.ip, &(struct table_scan){ 0 }, &code);
	REQUIRE(!code.len || machine.has_jumped || machine.next_ip == machine.ip ||
	        machine.next_ip == machine.ip + code.at[0].size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct user_regs regs;

	memset(memory, 0, sizeof(memory));
	memcpy(memory, data, size < sizeof(memory) ? size : sizeof(memory));
	region_start = (uintptr_t)memory;
	region_end = region_start + sizeof(memory);
	for (size_t i = 0; i < sizeof(regs) / sizeof(__u64); i++)
		((__u64 *)&regs)[i] = region_start + 32UL * memory[i];
	regs.ip = region_start;
	start_machine(&machine, &regs, &(struct thread_facts){ .thread_pointer = region_start });
	for (int step = 0; step < MAX_STEPS && interpret(&machine) == GOES_ON; step++) {
		require_same_length();
		machine.ip = machine.next_ip;
	}
	REQUIRE(size > sizeof(memory) || !memcmp(memory, data, size));
	return 0;
}
