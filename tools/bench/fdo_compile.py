"""Compiles and links a recipe. Every row of the benchmark is built by this one function."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from common import ROOT, note, run
from fdo_program import Recipe, Unit

CPUS = len(os.sched_getaffinity(0))
# However many builds are under way, only so many compilers run at once.
COMPILER_SLOTS = threading.Semaphore(CPUS)
# GCC 12 can divide by zero when it vectorizes with a profile: see docs/autofdo.md.
GCC_CRASH_REMEDY = "-fvect-cost-model=very-cheap"

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Compiler:
    c: str
    cxx: str
    flags: tuple[str, ...] = ()


CLANG = Compiler("clang-19", "clang++-19")


def gcc_at(path: str) -> Compiler:
    # A GCC with a sysroot of its own needs Debian's headers for the libraries under test.
    return Compiler(path, "g++".join(path.rsplit("gcc", 1)), ("-idirafter/usr/include",))


@cache
def version_of(compiler: Compiler) -> str:
    return run(compiler.c, "--version").splitlines()[0]


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Not for what is sampled or timed, which has to run alone."""
    pool = ThreadPoolExecutor(CPUS)
    try:
        return list(pool.map(job, items))
    finally:
        pool.shutdown(cancel_futures=True)


def invoke(command: Sequence[str], directory: str) -> float:
    """Runs a compiler, and gives its CPU seconds."""
    with COMPILER_SLOTS, tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        log.seek(0)
        messages = log.read()
    if not process.returncode:
        return usage.ru_utime + usage.ru_stime
    if "internal compiler error" in messages and GCC_CRASH_REMEDY not in command:
        note(f"GCC crashed, so this gets {GCC_CRASH_REMEDY}: {' '.join(command)}")
        return invoke([*command, GCC_CRASH_REMEDY], directory)
    sys.exit(f"failed: {' '.join(command)[:2000]}\n{messages[-2000:]}")


def is_cxx(unit: Unit) -> bool:
    return not unit.source.endswith(".c")


def build(recipe: Recipe, compiler: Compiler, flags: Sequence[str], output: Path) -> float:
    """Builds at -O2 with `flags`, which go to the linker too. Gives the CPU seconds."""
    common = ["-O2", "-w", *compiler.flags, *flags]
    with tempfile.TemporaryDirectory(prefix="bench-fdo-") as work:
        objects = [f"{work}/{index}.o" for index in range(len(recipe.units))]

        def compile_unit(index: int) -> float:
            unit = recipe.units[index]
            driver = compiler.cxx if is_cxx(unit) else compiler.c
            command = [driver, *unit.flags, *common, "-c", unit.source, "-o", objects[index]]
            return invoke(command, str(ROOT / unit.directory))

        seconds = sum(in_parallel(compile_unit, range(len(objects))))
        driver = compiler.cxx if any(map(is_cxx, recipe.units)) else compiler.c
        link = [driver, *common, *objects, *recipe.link_flags, "-o", str(output)]
        return seconds + invoke(link, work)
