// A loop that GCC vectorizes four wide, inside the life of an object whose constructor and
// destructor it inlines.
static volatile int depth;
int sums[1024], terms[1024];

struct Guard {
	Guard()
	{
		depth = depth + 1;
	}
	~Guard()
	{
		depth = depth - 1;
	}
};

extern "C" __attribute__((noinline)) void add()
{
	Guard guard;

	for (int i = 0; i < 1024; i++)
		sums[i] += terms[i];
}

int main()
{
	add();
}
