/*
 * Calls whose targets end in tail calls. Each function named via_* makes one call for each round,
 * and its name says to what.
 */
#include "bare.h"

#ifndef ROUNDS
#define ROUNDS 20
#endif
#define TAIL __attribute__((musttail)) return

typedef long function(long);

static volatile long rounds = ROUNDS;

#define LEAF(name, tag)                                                                            \
	KEEP long name(long x)                                                                     \
	{                                                                                          \
		STIR(tag);                                                                         \
		STIR(tag);                                                                         \
		return x + (tag);                                                                  \
	}
#define THUNK(name, target)                                                                        \
	KEEP long name(long x)                                                                     \
	{                                                                                          \
		TAIL target(x + 1);                                                                \
	}
#define VIA(name, call)                                                                            \
	KEEP void via_##name(long x)                                                               \
	{                                                                                          \
		STIR(1);                                                                           \
		call(x);                                                                           \
		STIR(2);                                                                           \
	}
#define VIA_POINTER(name)                                                                          \
	function *volatile to_##name = name;                                                       \
	VIA(name, to_##name)

/* No pointer leads to the leaf, so the call can only have gone to the outer thunk. */
LEAF(behind_thunks, 3)
THUNK(inner_thunk, behind_thunks)
THUNK(outer_thunk, inner_thunk)
VIA_POINTER(outer_thunk)

/* Both are targets, of different calls. */
LEAF(base_method, 4)
THUNK(derived_method, base_method)
VIA_POINTER(base_method)
VIA_POINTER(derived_method)

/* Its address is in no data, and is computed by code. */
LEAF(behind_callback, 5)
THUNK(callback, behind_callback)
static function *volatile registered;
VIA(callback, registered)

LEAF(wrapped, 6)
static function *volatile inner = wrapped;
THUNK(wrapper, inner)
VIA_POINTER(wrapper)

/* A threaded interpreter, whose program is: start, 4 steps, stop. */
extern function *const handlers[];
#define HANDLER(name, tag)                                                                         \
	KEEP long name(long x)                                                                     \
	{                                                                                          \
		STIR(tag);                                                                         \
		TAIL handlers[x < 4 ? 1 : 2](x + 1);                                               \
	}
HANDLER(op_start, 7)
HANDLER(op_step, 8)
LEAF(op_stop, 9)
function *const handlers[] = { op_start, op_step, op_stop };
VIA_POINTER(op_start)

/* Called directly. Its leaf is far too short to show by itself how often it is entered. */
KEEP long divide(long x)
{
	return 1000 / (x + rounds) / rounds;
}
THUNK(direct_thunk, divide)
VIA(direct_thunk, direct_thunk)

void _start(void)
{
	registered = callback;
	for (long i = 0; i < rounds; i++) {
		via_outer_thunk(0);
		via_base_method(0);
		via_derived_method(0);
		via_callback(0);
		via_wrapper(0);
		via_op_start(0);
		via_direct_thunk(0);
	}
	EXIT();
}
