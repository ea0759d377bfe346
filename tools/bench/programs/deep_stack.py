"""deep_stack.py DEPTH SECONDS: counts under so many different functions, and prints the count."""

import sys
import time
from collections.abc import Callable


def count() -> None:
    end, rounds = time.monotonic() + float(sys.argv[2]), 0
    while time.monotonic() < end:
        rounds += 1
    print(rounds)


function: Callable[[], None] = count
for level in range(int(sys.argv[1])):
    function = eval(compile("lambda: callee()", f"level{level}.py", "eval"), {"callee": function})
function()
