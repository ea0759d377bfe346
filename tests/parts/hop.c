/* A library for workloads/hops.c. Its one function calls the next of a list. */
typedef void (*hop_function)(void *const *rest);

static void hop(void *const *rest)
{
	((hop_function)*rest)(rest + 1);
	__asm__ volatile(""); /* keeps the call from becoming a jump */
}

const hop_function entry = hop;
