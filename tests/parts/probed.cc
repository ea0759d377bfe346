/*
 * What makes a function's symbol differ from its name in a profile: a coroutine, a constructor with
 * an alias, an inline function, a lambda, a static function, and a path that a profile makes cold.
 */
#include <coroutine>
#include <cstdio>

#define KEEP __attribute__((noinline))

struct Stream {
	struct promise_type {
		long value;

		Stream get_return_object()
		{
			return { Handle::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		std::suspend_always yield_value(long next)
		{
			value = next;
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	using Handle = std::coroutine_handle<promise_type>;

	Handle handle;
};

struct Seed {
	long value;

	KEEP explicit Seed(long from);
};

Seed::Seed(long from) : value(from * from)
{
}

static long square(long x)
{
	return x & 1 ? x * x : x / 3;
}

KEEP inline long twist(long x)
{
	return square(x) ^ x >> 7;
}

KEEP static long checked(long x, int rounds)
{
	if (rounds < 0)
		for (int i = rounds; i; i++)
			printf("%d rounds of %ld are too few\n", i, x);
	return x + rounds;
}

KEEP Stream numbers(long x, int rounds)
{
	for (;;) {
		for (int i = 0; i < rounds; i++)
			x = twist(x) + square(x + i);
		co_yield x;
	}
}

extern "C" long never_called(long x)
{
	return twist(x) + 1;
}

int main(int argc, char **)
{
	Stream stream = numbers(Seed(argc).value, argc + 20);
	auto next = [&]() KEEP {
		stream.handle.resume();
		return stream.handle.promise().value;
	};
	long sum = 0;

	for (int i = 0; i < 100; i++)
		sum ^= checked(next(), argc);
	return sum == 7;
}
