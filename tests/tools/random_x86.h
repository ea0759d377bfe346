/* What random_instructions.c needs to know about x86-64. The CPU must have AVX. */
#pragma once

#define GENERAL_REGISTERS 16
#define FIRST_MASK X86_K0

static bool has_avx512(void)
{
	return __builtin_cpu_supports("avx512bw");
}

static int count_vectors(void)
{
	return has_avx512() ? 32 : 16;
}

static int vector_words(void)
{
	return has_avx512() ? 8 : 4;
}

static int count_masks(void)
{
	return has_avx512() ? 8 : 0;
}

/* Pointers have no signatures here. */
static uint64_t address_mask(void)
{
	return ~0ULL;
}

/* By the interpreter's numbers. */
static unsigned long long *general_register(struct user_regs_struct *regs, int number)
{
	unsigned long long *all[] = { &regs->rax, &regs->rcx, &regs->rdx, &regs->rbx,
		                      &regs->rsp, &regs->rbp, &regs->rsi, &regs->rdi,
		                      &regs->r8,  &regs->r9,  &regs->r10, &regs->r11,
		                      &regs->r12, &regs->r13, &regs->r14, &regs->r15 };

	return all[number];
}

/* The bit of rflags for each enum flag, from the lowest. */
static const int flag_places[] = { 11, 0, 6, 7 };

static uint64_t flags_in(const struct user_regs_struct *regs)
{
	uint64_t flags = 0;

	for (int i = 0; i < 4; i++)
		flags |= (regs->eflags >> flag_places[i] & 1) << i;
	return flags;
}

static void set_flags_in(struct user_regs_struct *regs, uint64_t flags)
{
	regs->eflags = 0x202;
	for (int i = 0; i < 4; i++)
		regs->eflags |= (flags >> i & 1) << flag_places[i];
}

/* So that the kernel does not restart the call in which the child first stopped. */
static void leave_system_call(struct user_regs_struct *regs)
{
	regs->orig_rax = -1;
}

static void set_call(struct user_regs_struct *regs, uint64_t routine, uint64_t argument)
{
	regs->rip = routine;
	regs->rdi = argument;
	regs->rsi = has_avx512();
}

void load_vectors(void), save_vectors(void);

asm(".macro move_vectors name, loads\n"
    "\\name: test %esi, %esi; jnz 1f\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    ".if \\loads\n vmovdqu 64*\\n(%rdi), %ymm\\n\n .else\n vmovdqu %ymm\\n, 64*\\n(%rdi)\n .endif\n"
    ".endr\n int3\n1:\n"
    ".irp n, "
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    ".if \\loads\n vmovdqu64 64*\\n(%rdi), %zmm\\n\n .else\n vmovdqu64 %zmm\\n, 64*\\n(%rdi)\n "
    ".endif\n"
    ".endr\n"
    ".irp n, 0,1,2,3,4,5,6,7\n"
    ".if \\loads\n kmovq 2048+8*\\n(%rdi), %k\\n\n .else\n kmovq %k\\n, 2048+8*\\n(%rdi)\n .endif\n"
    ".endr\n int3\n"
    ".endm\n"
    ".pushsection .text\n move_vectors load_vectors, 1\n move_vectors save_vectors, 0\n "
    ".popsection\n");

/* Random bytes, in a shape that is likely to be an instruction. */
static void make_instruction(__u8 *code)
{
	static const __u8 prefixes[] = { 0x66, 0x66, 0x66, 0xf2, 0xf3, 0xf3, 0x67, 0x2e, 0x64 };
	__u8 *end = code + MAX_INSTRUCTION_SIZE + 1;
	uint64_t shape = random_below(has_avx512() ? 10 : 8),
		 map = 1 + random_below(5) % 3 * random_below(2);
	/* Many instructions want vvvv unused, which is all ones. */
	uint64_t vvvv = random_below(2) ? 0x78 : 0;

	while (shape < 6 && random_below(5) < 2 && end - code > 12)
		*code++ = prefixes[random_below(sizeof(prefixes))];
	if (shape < 6 && random_below(2))
		*code++ = 0x40 | random_below(16);
	if (shape >= 3 && shape < 6) {
		*code++ = 0x0f;
		if (map > 1)
			*code++ = map == 2 ? 0x38 : 0x3a;
	} else if (shape == 6 && map == 1) {
		*code++ = 0xc5;
		*code++ = random_bits() | vvvv;
	} else if (shape >= 6) {
		*code++ = shape < 8 ? 0xc4 : 0x62;
		*code++ = (random_bits() & (shape < 8 ? 0xe0 : 0xf0)) | map;
		*code++ = random_bits() | vvvv | (shape < 8 ? 0 : 4);
		if (shape >= 8)
			*code++ =
				(random_bits() & (random_below(3) ? 0x68 : 0xff)) | (vvvv ? 8 : 0);
	}
	*code++ = random_bits();
	*code++ = random_bits() | (random_below(3) ? 0 : 0xc0);
	/* Small displacements keep an address inside the arena. */
	for (bool is_small = random_below(2); code < end; is_small = is_small && random_below(8))
		*code++ = !is_small ? random_bits() : random_below(3) ? 0 : random_below(4);
}
