/*
 * calls ROUNDS: a program whose execution counts are known. One indirect call goes nine times in
 * ten to a cheap function, and once to one that takes far longer. A switch runs its cases 4:2:1:1.
 */
#include <string.h>

#include "../workloads/workload.h"

static volatile unsigned sink;

/* With EVEN_PACE its work is all in simple instructions, which take equally long on any CPU. */
#ifdef EVEN_PACE
#define STIR(value) __asm__ volatile(".rept 24\n xor %0, %%r11d\n .endr" ::"r"(value) : "r11")
#else
#define STIR(value) (sink += (value), sink ^= (value) + 1, sink += (value) * 3, sink ^= (value) + 7)
#endif

/* Unlike in each case, or the compiler would make one of them all. */
#define CASE(value)                                                                                \
	STIR(value);                                                                               \
	__asm__ volatile("// " #value);                                                            \
	STIR(value)

KEEP void cheap(unsigned value)
{
	STIR(value);
	STIR(value + 1);
}

KEEP void costly(unsigned value)
{
	STIR(value);
	STIR(value + 1);
	for (unsigned i = 0; i < 60 + value % 2; i++)
		STIR(i);
}

KEEP void choose(unsigned value)
{
	switch (value) {
	case 0:
		CASE(11);
		break;
	case 1:
		CASE(21);
		break;
	case 2:
		CASE(31);
		break;
	case 3:
		CASE(41);
		break;
	case 4: /* never */
		CASE(51);
		break;
	default:
		break;
	}
}

KEEP void drive(long rounds)
{
	static void (*volatile const targets[])(unsigned) = { costly, cheap };
	static const char *volatile text = "text";

	for (long i = 0; i < rounds; i++) {
		targets[i % 10 != 0](i);
		choose("\0\1\0\2\0\1\0\3"[i % 8]);
		if (i % 64 == 0)
			sink += strlen(text);
	}
}

int main(int argc, char **argv)
{
	drive(number_argument(argc, argv, 1, 1000));
	return 0;
}
