"""line_tables.py TABLES EXPECTED: input for tools/python_lines.c, and Python's own answer."""

import importlib.util
import sys
from pathlib import Path

MODULES = ["argparse", "_pydecimal", "asyncio.base_events", "typing", "tarfile", "inspect"]


def all_code(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from all_code(constant)


with open(sys.argv[1], "w") as tables, open(sys.argv[2], "w") as expected:
    for module in MODULES:
        source = Path(importlib.util.find_spec(module).origin).read_bytes()
        for code in all_code(compile(source, module, "exec")):
            units = [
                line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)
            ]
            if len(code.co_linetable) <= 16384:
                numbers = sys.version_info.minor, code.co_firstlineno, len(units)
                print(*numbers, len(code.co_linetable), *code.co_linetable, file=tables)
                print(*units, file=expected)
