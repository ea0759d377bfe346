// One hot loop in each kind of function whose name or first line is not plain to see in DWARF.
// The comment after each names the kind. This is compiled and linked, but never run.
#include <coroutine>

#define KEEP __attribute__((noinline))
#define INLINE __attribute__((always_inline))
// All of it is on one line, whose number is in the code for a compiler's dump to show.
#define HOT(n)                                                                                     \
	for (int i = 0; i < (n); i++)                                                              \
	sink = sink * 3 + (7000 + __LINE__)
// This makes a function too large for GCC to inline before it reads the profile.
#define CLUTTER                                                                                    \
	sink = sink * 5 + sink * 7 + sink * 11 + sink * 13 + sink * 17 + sink * 19 + sink * 23

volatile long sink;
volatile int rounds;

static KEEP void overloaded(int n)
{
	HOT(n); // static function
}

static KEEP void overloaded(long n)
{
	sink = 1;
	HOT(n); // its overload
}

static void called_once(int n)
{
	CLUTTER;
	HOT(n); // static function that is inlined
}

static KEEP void cloned(int n, int factor, int *)
{
	sink = sink * factor;
	HOT(n); // clone
}

// GCC splits off all but the test, and later inlines that part here again.
void split(int n)
{
	if (__builtin_expect(n < 0, 1))
		return;
	CLUTTER;
	HOT(n); // split function
}

namespace
{
struct Hidden {
	KEEP Hidden(int n)
	{
		HOT(n); // constructor in an anonymous namespace
	}
	INLINE Hidden(long n)
	{
		HOT(n); // constructor that is always inlined
	}
	KEEP ~Hidden()
	{
		HOT(rounds); // destructor in an anonymous namespace
	}
};
} // namespace

template <class Job> KEEP void call(Job job)
{
	job(rounds);
	sink = 1;
}

// clang-format off
KEEP void local_functions(int first, int second)
{
	call([](int n) KEEP {
		HOT(n); // lambda
	});
	call([](auto n) KEEP {
		HOT(n); // generic lambda
	});
	call([](int n) INLINE {
		HOT(n); // inlined lambda
	});
	call([
		first
	](int n) KEEP {
		auto inner = [first,
		              n](int more) INLINE {
			HOT(first + n + more); // inlined lambda in a lambda, with two lines of captures
		};

		inner(2);
		HOT(n); // lambda with three lines of captures
	});

	void (*volatile pointer)(int) = [](int n) INLINE {
		HOT(n); // lambda as a function pointer
	};
	struct Local {
		static KEEP void run(int n)
		{
			HOT(n); // member of a local class
		}
	};

	pointer(second);
	Local::run(second);
}
// clang-format on

struct Member {
	~Member()
	{
		CLUTTER;
		HOT(rounds); // destructor in an implicit one
	}
};

struct Base {
	virtual ~Base() = default;
};

struct Derived : Base {
	Member member;
};

struct Variants : virtual Base {
	KEEP Variants(int n);
};

Variants::Variants(int n)
{
	HOT(n); // constructor with two bodies
}

static int initial_value()
{
	CLUTTER;
	HOT(rounds); // called by a static initializer
	return 1;
}

int initialized = initial_value();

struct Task {
	struct promise_type {
		Task get_return_object();
		std::suspend_always initial_suspend();
		std::suspend_always final_suspend() noexcept;
		void return_void();
		void unhandled_exception();
	};
};

struct Awaiter : std::suspend_always {
	void await_suspend(std::coroutine_handle<>)
	{
		HOT(rounds); // await_suspend
	}
};

KEEP Task coroutine(int n)
{
	for (;;) {
		HOT(n); // coroutine
		co_await Awaiter{};
	}
}

KEEP void regions(int n)
{
	sink = 1;
#pragma omp parallel
	{
		HOT(n); // OpenMP region
	}
#pragma omp parallel for
	for (int k = 0; k < n; k++) {
		sink = 2;
		HOT(n); // OpenMP loop
	}
#pragma omp task
	{
		// Before GCC 16, all regions share the profile of their function. So no statement
		// here is as far from its pragma as the hot line of another region.
		HOT(n); // OpenMP task
		sink = 5;
	}
}

int main()
{
	Hidden one{ int(rounds) }, other{ long(rounds) };
	Base *volatile derived = new Derived;
	void (*volatile pointer)(int) = split;

	overloaded(int(rounds));
	overloaded(long(rounds));
	called_once(rounds);
	cloned(rounds, 7, nullptr);
	pointer(rounds);
	delete derived;
}
