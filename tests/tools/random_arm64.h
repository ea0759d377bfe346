/*
 * What random_instructions.c needs to know about arm64. The interpreter checks no signatures, so
 * the CPU must trap on a bad one (FEAT_FPAC), as QEMU's does.
 */
#pragma once

#define GENERAL_REGISTERS 32
#define FIRST_MASK 0

static int count_vectors(void)
{
	return 32;
}

static int vector_words(void)
{
	return 2;
}

static int count_masks(void)
{
	return 0;
}

/* What stripping a signature leaves of a pointer: 48 or 52 bits, as the kernel has chosen. */
static uint64_t address_mask(void)
{
	register uint64_t pointer asm("x30") = KERNEL_ADDRESS_BIT - 1;

	asm("xpaclri" : "+r"(pointer));
	return pointer;
}

/* By the interpreter's numbers. */
static unsigned long long *general_register(struct user_regs_struct *regs, int number)
{
	return number == ARM64_SP ? &regs->sp : &regs->regs[number];
}

static uint64_t flags_in(const struct user_regs_struct *regs)
{
	return regs->pstate >> 28 & ALL_FLAGS;
}

static void set_flags_in(struct user_regs_struct *regs, uint64_t flags)
{
	regs->pstate = flags << 28;
}

/* Here the kernel decides whether to restart a call before the child stops. */
static void leave_system_call(struct user_regs_struct *regs)
{
}

static void set_call(struct user_regs_struct *regs, uint64_t routine, uint64_t argument)
{
	regs->pc = routine;
	regs->regs[0] = argument;
}

void load_vectors(void), save_vectors(void);

asm(".macro move_vectors name, move\n"
    "\\name:\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,"
    "24,25,26,27,28,29,30,31\n"
    "\\move q\\n, [x0, 64*\\n]\n"
    ".endr\n"
    "brk 0\n"
    ".endm\n"
    ".pushsection .text\n"
    "move_vectors load_vectors, ldr\n"
    "move_vectors save_vectors, str\n"
    ".popsection\n");

/*
 * Classes of instructions, from bit 31 down. A dot is a random bit. An s is a bit that is seldom
 * set, which keeps an address inside the arena, or an encoding valid.
 */
static const char *const encodings[] = {
	"........ ........ ........ ........", /* anything */
	"...100.. ........ ........ ........", /* data processing with an immediate */
	"...10010 0....... ........ ........", /* logic with a bitmask */
	"1..10011 01...... ........ ........", /* bitfields */
	"0..10011 000..... 0....... ........", /* the same, of 32 bits */
	".0010011 1.0..... ........ ........", /* extr */
	"...0101. ........ ........ ........", /* a shifted register */
	"...01011 001..... ........ ........", /* an extended register */
	"...11010 000..... sss00s.. ........", /* adc */
	"..111010 010..... .....0.. ...0....", /* ccmp */
	"..011010 100..... ....0... ........", /* csel */
	".0011010 110..... 0s...... ........", /* two sources */
	".1011010 11000000 00s..... ........", /* one source */
	"11011010 11000001 0s...... ........", /* pac, aut and xpac */
	"11011010 11000001 01000.11 111.....", /* xpac */
	".0011011 ........ ........ ........", /* multiplication */
	"...101.. ........ ........ ........", /* branches and system instructions */
	"01010100 ........ ........ ........", /* b.cond */
	"1101011s 0..11111 0000s0.. ...00000", /* br, blr and ret */
	"1101011. 0..11111 00001... ...11111", /* braa and blraa */
	"11010110 01011111 00001.11 11111111", /* retaa */
	"11010101 00000011 001ss... ...11111", /* hints and barriers */
	"11010101 00.11011 0100ss00 00s.....", /* nzcv and fpcr */
	"11010101 00111011 ..s.0s00 0.......", /* other system registers */
	"....1.0. ........ ........ ........", /* any load or store */
	"..111.01 ..000000 s....... ........", /* with an unsigned offset */
	"..111.00 ..0..... ........ ........", /* with a signed one */
	"..111.00 ..1..... .1..10.. ........", /* with a register */
	"..101.0. ..000s.. ........ ........", /* pairs */
	"..101.0. ..1111.. ........ ........", /* the same, with a negative offset */
	"..011.00 00000000 0....... ........", /* literals */
	"..001000 1.011111 111111.. ........", /* ldar and stlr */
	"..111000 10111111 110000.. ........", /* ldapr */
	"..011001 ..0..... ....00.. ........", /* ldapur and stlur */
	"0.00110. 0.s00000 ........ ........", /* ld1 to st4 */
	"0.00110. 1.s..... ........ ........", /* the same, post-indexed */
	"0.00110. 1.s11111 ........ ........", /* the same, by their size */
	"....111. ........ ........ ........", /* any SIMD or floating point */
	"s001111s ........ ........ ........", /* scalar floating point */
	".0011110 ..1s.... 000000.. ........", /* conversions */
	".0011110 ..10s11. 000000.. ........", /* fmov with a general register */
	"10011110 1010111. 000000.. ........", /* the same, of an upper half */
	"00011110 01111110 000000.. ........", /* fjcvtzs */
	"00011110 ..1ss00s s.s000.. .....000", /* fmov and fcmp */
	"0..s1110 000..... 0....1.. ........", /* dup, ins, smov and umov */
	"0.001110 000..... 00..11.. ........", /* those with a general register */
	"0..01111 00000... ....01.. ........", /* movi */
	"0..01110 ..1..... .....1.. ........", /* two vectors */
	"0..01110 ..1..... 000111.. ........", /* logic */
	"0..01110 ..1..... 1000.1.. ........", /* add, sub, cmtst and cmeq */
	"0.101110 ss1..... 0011.1.. ........", /* cmhi and cmhs */
	"0..01110 ss1..... 101..1.. ........", /* pairwise */
	"0..01110 .s10000s ...110.. ........", /* one vector */
	"0.s01110 10100000 000s10.. ........", /* rev64 */
	"0..01110 ss11000. .01110.. ........", /* addv and uaddlv */
	"0ss01111 00ss1... 1000s1.. ........", /* shrn */
};

static void make_instruction(__u8 *code)
{
	const char *encoding = encodings[random_below(sizeof(encodings) / sizeof(*encodings))];
	uint32_t fixed = 0, varying = 0, seldom = 0, chosen = random_bits();

	for (; *encoding; encoding++) {
		if (*encoding == ' ')
			continue;
		fixed = fixed << 1 | (*encoding == '1');
		varying = varying << 1 | (*encoding == '.');
		seldom = seldom << 1 | (*encoding == 's');
	}
	/* Register 31 is special, and so is one that an instruction names twice. */
	for (int place = 0; place <= 16; place += place == 10 ? 6 : 5)
		if (!random_below(6))
			chosen = (chosen & ~(31U << place)) | (random_below(2) ? 31 : chosen & 31)
			                                              << place;
	fixed |= (chosen & varying) | (random_below(3) ? 0 : random_bits() & seldom);
	/* QEMU 10.0 aborts on braa and brab with any register but x16 and x17. */
	if ((fixed & 0xfffff800) == 0xd71f0800)
		fixed = (fixed & ~(30U << 5)) | 16 << 5;
	memcpy(code, &fixed, sizeof(fixed));
}
