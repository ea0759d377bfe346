/*
 * random_instructions SEED COUNT: gives COUNT random instructions, each with random registers and
 * memory, to the look-ahead interpreter and to the CPU. Whatever the interpreter claims to know
 * afterwards must be what the CPU has. Some inputs are hidden from it, and given wrongly.
 *
 * Prints "wrong: BYTES: WHAT" for each difference, and then the totals. `known` is how many
 * instructions changed something, all of which the interpreter foresaw.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "exit_status.h"
#include "native_interpreter.h"
#include "stepping.h"

#define PAGE 4096
#define DATA_SIZE 1024
#define MAX_REPORTS 40

/* Shared with the child, in which the CPU runs each instruction. */
static struct arena {
	__u8 code[PAGE];
	__u8 data[DATA_SIZE];
	/* Out of the interpreter's reach: */
	__u64 vectors[VECTOR_REGISTERS][LINE_WORDS];
	__u64 masks[8];
} *arena;

static uint64_t random_bits(void)
{
	return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static uint64_t random_below(uint64_t limit)
{
	return random_bits() % limit;
}

/*
 * The registers of the instruction set, a maker of instructions, and two routines for the child
 * that end in a trap: load_vectors and save_vectors.
 */
#ifdef __aarch64__
#include "random_arm64.h"
#else
#include "random_x86.h"
#endif

struct checker {
	struct tracee child;
	struct machine machine;
	struct user_regs_struct before, after;
	struct arena old;
	bool has_changed, is_foreseen;
	uint64_t checked, known, wrong;
};

/* Bytes are often alike, and small, so that comparisons come out both ways. */
static uint64_t random_word(void)
{
	switch (random_below(6)) {
	case 0:
		return random_bits();
	case 1:
		return random_bits() & 0x8101810181018101;
	case 2:
		return random_below(70) - 3;
	case 3:
		return (1ULL << random_below(64)) - random_below(2);
	case 4:
		return -(1ULL << random_below(64));
	default:
		return (uintptr_t)arena->data + DATA_SIZE / 4 +
		       random_below(DATA_SIZE / 2 / 16) * 16;
	}
}

/* Now and then, makes some of its bytes unknown, and wrong. */
static struct word obscured(uint64_t value)
{
	uint64_t unknown = random_below(12)  ? 0
	                   : random_below(2) ? ~0ULL
	                                     : 0xffULL << 8 * random_below(8);

	return (struct word){ .value = value ^ (unknown & random_bits()), .unknown = unknown };
}

static void prepare(struct checker *checker)
{
	struct machine *machine = &checker->machine;
	bool wants_pointers = random_below(2);

	for (int i = 0; i < GENERAL_REGISTERS; i++) {
		*general_register(&checker->before, i) = random_word();
		if (wants_pointers && random_below(2))
			*general_register(&checker->before, i) = (uintptr_t)arena->data +
			                                         DATA_SIZE / 4 +
			                                         random_below(DATA_SIZE / 2);
	}
	set_flags_in(&checker->before, random_below(ALL_FLAGS + 1));

	struct user_regs regs;

	memcpy(&regs, &checker->before, sizeof(regs));
	start_machine(machine, &regs, &(struct thread_facts){ .address_mask = address_mask() });
	for (int i = 0; i < GENERAL_REGISTERS; i++)
		machine->registers[i] = obscured(machine->registers[i].value);
	machine->flags = word_masked(obscured(machine->flags.value), ALL_FLAGS);
	for (int i = 0; i < count_vectors(); i++)
		for (int word = 0; word < vector_words(); word++)
			set_word_in(vector_at(machine, i), word, obscured(arena->vectors[i][word]));
	for (int i = 0; i < count_masks(); i++)
		machine->registers[FIRST_MASK + i] = obscured(arena->masks[i]);
}

static void stir(void)
{
	for (int i = 0; i < DATA_SIZE / 8; i++)
		memcpy(&arena->data[8 * i], &(uint64_t){ random_word() }, 8);
	for (int i = 0; i < VECTOR_REGISTERS; i++)
		for (int word = 0; word < LINE_WORDS; word++)
			arena->vectors[i][word] = random_word();
	for (int i = 0; i < 8; i++)
		arena->masks[i] = random_word();
}

/* False if the child got any signal but the trap that was expected. */
static bool resume(struct checker *checker, struct user_regs_struct *registers, int request)
{
	if (registers)
		tracee_registers(&checker->child, PTRACE_SETREGSET, registers);
	ptrace(request, checker->child.pid, NULL, NULL);
	return tracee_wait(&checker->child) && WSTOPSIG(checker->child.status) == SIGTRAP;
}

static bool call_in_child(struct checker *checker, void (*routine)(void))
{
	struct user_regs_struct registers = checker->before;

	set_call(&registers, (uintptr_t)routine, (uintptr_t)arena->vectors);
	return resume(checker, &registers, PTRACE_CONT);
}

static void compare(struct checker *checker, const char *what, int index, struct word claimed,
                    uint64_t before, uint64_t after)
{
	checker->has_changed |= before != after;
	checker->is_foreseen &= !((before ^ after) & claimed.unknown);
	if (!((claimed.value ^ after) & ~claimed.unknown) || checker->wrong++ >= MAX_REPORTS)
		return;
	printf("wrong:");
	for (__u64 i = 0; i < MAX_INSTRUCTION_SIZE; i++)
		printf(" %02x", *(__u8 *)(checker->machine.ip + i));
	printf(": %s %d went from %" PRIx64 " to %" PRIx64 ", and not to %llx\n", what, index,
	       before, after, claimed.value);
}

static void compare_memory(struct checker *checker)
{
	for (int at = 0; at < DATA_SIZE; at += 8) {
		__u64 address = (uintptr_t)arena->data + at, before, after;

		memcpy(&before, checker->old.data + at, 8);
		memcpy(&after, arena->data + at, 8);

		struct word claimed = known(before);

		for (__u64 i = 0; i < checker->machine.lines_used; i++)
			if (address - checker->machine.lines[i].address < LINE_SIZE)
				claimed = word_in(&checker->machine.lines[i].bytes, at / 8);
		compare(checker, "memory", at, claimed, before, after);
	}
}

static void compare_all(struct checker *checker)
{
	struct machine *machine = &checker->machine;

	checker->has_changed = false;
	checker->is_foreseen = true;
	compare(checker, "ip", 0, known(machine->next_ip), checker->child.ip, checker->child.ip);
	compare(checker, "flags", 0, word_masked(machine->flags, ALL_FLAGS),
	        flags_in(&checker->after), flags_in(&checker->after));
	for (int i = 0; i < GENERAL_REGISTERS; i++)
		compare(checker, "register", i, machine->registers[i],
		        *general_register(&checker->before, i),
		        *general_register(&checker->after, i));
	for (int i = 0; i < count_vectors(); i++)
		for (int word = 0; word < vector_words(); word++)
			compare(checker, "vector", i, word_in(vector_at(machine, i), word),
			        checker->old.vectors[i][word], arena->vectors[i][word]);
	for (int i = 0; i < count_masks(); i++)
		compare(checker, "mask", i, machine->registers[FIRST_MASK + i],
		        checker->old.masks[i], arena->masks[i]);
	compare_memory(checker);
	checker->checked++;
	checker->known += checker->has_changed && checker->is_foreseen;
}

/* False if the trace would end. */
static bool interpret_whole(struct machine *machine)
{
	do {
		if (interpret(machine) != GOES_ON)
			return false;
	} while (machine->next_ip == machine->ip && !machine->has_jumped);
	return true;
}

static struct error *try_one(struct checker *checker)
{
	__u8 *code = arena->code + PAGE / 2;

	make_instruction(code);
	__builtin___clear_cache((char *)code, (char *)code + MAX_INSTRUCTION_SIZE);
	set_call(&checker->before, (uintptr_t)code, 0);
	prepare(checker);
	if (!interpret_whole(&checker->machine))
		return NULL;
	checker->old = *arena;
	if (!call_in_child(checker, load_vectors))
		return error_new("cannot load the child's vector registers");
	/* An encoding that the CPU refuses, or an access that faults, proves nothing. */
	if (!resume(checker, &checker->before, PTRACE_SINGLESTEP))
		return NULL;
	while (!checker->machine.has_jumped && checker->child.ip == (uintptr_t)code)
		if (!resume(checker, NULL, PTRACE_SINGLESTEP))
			return NULL;
	tracee_registers(&checker->child, PTRACE_GETREGSET, &checker->after);

	uint64_t ip = checker->child.ip;

	if (!call_in_child(checker, save_vectors))
		return error_new("cannot save the child's vector registers");
	checker->child.ip = ip;
	compare_all(checker);
	stir();
	return NULL;
}

static struct error *run(struct checker *checker, long seed, uint64_t count)
{
	arena = mmap(NULL, sizeof(*arena), PROT_READ | PROT_WRITE | PROT_EXEC,
	             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (arena == MAP_FAILED)
		return error_new("cannot map the arena");
	region_start = (uintptr_t)arena;
	writable_start = (uintptr_t)arena->data;
	region_end = (uintptr_t)arena->vectors;
	srand48(seed);
	stir();
	TRY(tracee_start(&checker->child, NULL));
	tracee_registers(&checker->child, PTRACE_GETREGSET, &checker->before);
	leave_system_call(&checker->before);
	while (checker->checked < count)
		TRY(try_one(checker));
	return NULL;
}

int main(int argc, char **argv)
{
	static struct checker checker;
	int status = exit_status(
		argc == 3 ? run(&checker, strtol(argv[1], NULL, 10), strtoull(argv[2], NULL, 10))
			  : error_new("wrong arguments"));

	printf("checked=%" PRIu64 " known=%" PRIu64 " wrong=%" PRIu64 "\n", checker.checked,
	       checker.known, checker.wrong);
	return status;
}
