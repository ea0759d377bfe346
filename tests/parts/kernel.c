/*
 * Code in the shape of the kernel's, for x86-64 and arm64, with the tables from which the kernel
 * patches it. It is never run: the tests put samples on every line but those marked "unsampled".
 * With STUBS it is only the thunks, which a module imports.
 */
#define KEEP __attribute__((noinline, used))
#define INLINE static inline __attribute__((always_inline))

#ifdef STUBS
#ifdef __x86_64__
#define STUB(name, code)                                                                           \
	__attribute__((naked, no_instrument_function)) void name(void)                             \
	{                                                                                          \
		__asm__(code);                                                                     \
	}
STUB(__x86_return_thunk, "ret")
STUB(__x86_indirect_thunk_r11, "jmp *%r11")
STUB(__fentry__, "ret")
STUB(__SCT__hook, "jmp first_hook")
#endif
#else

#ifdef __x86_64__
#define NOP ".byte 0x0f, 0x1f, 0x44, 0, 0"
#define JUMP "jmp"
#define ENABLE_INTERRUPTS "sti; nop"
#define REPLACEMENTS ".pushsection .altinstr_replacement, \"ax\"\n"
#ifndef FEATURE
#define FEATURE ".long 7" /* a .short before Linux 6.3 */
#endif
#else
#define NOP "nop"
#define JUMP "b"
#define ENABLE_INTERRUPTS "msr daifclr, #3"
#define REPLACEMENTS ".pushsection .text.replacements, \"ax\"\n"
#define FEATURE ".short 7"
#endif

#define JUMP_LABEL(instruction, key)                                                               \
	"1: " instruction "\n.pushsection __jump_table, \"aw\"\n.balign 8\n"                       \
	".long 1b - ., %l[taken] - .\n.quad " #key " + 1 - .\n.popsection"
/* Gives two forms to the code between the labels 1 and 2. */
#define REPLACE_WITH(code)                                                                         \
	REPLACEMENTS "3: " code "\n4: .popsection\n.pushsection .altinstructions, \"a\"\n"         \
		     ".long 1b - ., 3b - .\n" FEATURE "\n.byte 2b - 1b, 4b - 3b\n.popsection\n"
#define IS_TAKEN(name, code)                                                                       \
	INLINE int name(void)                                                                      \
	{                                                                                          \
		__asm__ goto(code : : : : taken);                                                  \
		return 0;                                                                          \
	taken:                                                                                     \
		return 1;                                                                          \
	}

long flipped_key, trace_key, cleared_key;
volatile long a, b, c, d;
void (*volatile operation)(void);

IS_TAKEN(is_flipped, JUMP_LABEL(NOP, flipped_key))
IS_TAKEN(is_traced, JUMP_LABEL(NOP, trace_key))
IS_TAKEN(is_not_cleared, JUMP_LABEL(JUMP " %l[taken]", cleared_key))
IS_TAKEN(faults,
         "1: nop\n.pushsection __ex_table, \"a\"\n.long 1b - ., %l[taken] - ., 3\n.popsection")
#ifdef __x86_64__
IS_TAKEN(lacks_feature,
         "1: jmp 5f\n2:\n" REPLACE_WITH("")
                 REPLACE_WITH("jmp %l[taken]") ".pushsection .altinstr_aux, \"ax\"\n5: jnz 2b\njmp "
                                               "%l[taken]\n.popsection")
#else
IS_TAKEN(lacks_feature, "1: nop\n2:\n" REPLACE_WITH("b %l[taken]"))
#endif

KEEP void with_flipped_key(void)
{
	a++;
	if (is_flipped())
		b += 11; /* the key is on */
	else
		c ^= 11; /* the key is off: unsampled */
	d++;
}

KEEP void with_same_key(void)
{
	a++;
	if (is_flipped())
		b = 12; /* the same key is on: unsampled */
	d++;
}

KEEP void with_tracepoint(void)
{
	a++;
	if (is_traced())
		b = 13; /* tracing: unsampled */
	d++;
}

__attribute__((section(".init.text"))) KEEP void at_load(void)
{
	a = 14; /* unsampled */
}

__attribute__((section(".exit.text"))) KEEP void at_unload(void)
{
	a = 15; /* unsampled */
}

void with_cleared_key(void) __attribute__((section(".text.unlikely"), aligned(64)));

KEEP void with_cleared_key(void)
{
	a++;
	if (is_not_cleared())
		b += 16; /* as built: unsampled */
	else
		c ^= 16; /* the key is cleared */
	d++;
}

KEEP void with_feature(void)
{
	a++;
	if (lacks_feature())
		b += 17; /* the CPU lacks it */
	else
		c ^= 17; /* the CPU has it: unsampled */
	d++;
}

KEEP void with_fixup(void)
{
	a++;
	if (faults()) {
		b = 18; /* the fix-up: unsampled */
		return; /* unsampled */
	}
	operation();
} /* unsampled */

KEEP void with_interrupts_off(void)
{
	a += 19;
	__asm__ volatile(ENABLE_INTERRUPTS);
	d += 19;
}

KEEP void first_hook(void)
{
	a += 20;
}

KEEP void second_hook(void)
{
	a += 21;
}

void (*hooks[])(void) = { first_hook, second_hook };
#ifdef __x86_64__
void __SCT__hook(void);
#else
#define __SCT__hook operation
#endif

KEEP void with_calls(void)
{
	operation();   /* through a pointer */
	__SCT__hook(); /* a static call */
	d += 22;       /* after the calls */
}

#ifndef VERMAGIC
#define VERMAGIC "6.12.0 SMP mod_unload "
#endif
__attribute__((section(".modinfo"))) const char module_info[] = "vermagic=" VERMAGIC;
__attribute__((section(".gnu.linkonce.this_module"))) char this_module[64] = "part";
#endif
