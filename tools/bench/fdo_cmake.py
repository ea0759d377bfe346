"""CMake: configures a project and generates its build files, without starting a compiler."""

import json
import re
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

from common import run
from fdo_compile import CLANG, in_parallel, is_cxx
from fdo_program import WORKLOADS, DebianProgram, Input, Recipe, Run, Unit, essential_flags

PROJECT = WORKLOADS / "cmake_workload"
# The targets that make up the `cmake` executable.
TARGETS = ("cmake", "CMakeLib", "cmsys", "cmstd")
LIBRARIES = ["archive", "curl", "expat", "jsoncpp", "rhash", "uv", "z"]
SOURCES_PER_UNIT = 40


def clashing_sources(unit: Unit, sources: list[str]) -> list[str]:
    """Makes `unit` include `sources`, and gives those that do not compile there."""
    Path(unit.source).write_text("".join(f'#include "{source}"\n' for source in sources))
    command = [CLANG.cxx, *unit.flags, "-w", "-fsyntax-only", "-ferror-limit=0", unit.source]
    messages = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True).stderr
    clashing, including_line = set(), 0
    for line in messages.splitlines():
        if found := re.match(rf"In file included from {re.escape(unit.source)}:(\d+):", line):
            including_line = int(found[1])
        elif " error: " in line:
            clashing.add(sources[including_line - 1])
    return sorted(clashing)


def unity_units(units: list[Unit], folder: Path) -> list[Unit]:
    """Joins the C++ sources into a few large units, which compile several times as fast.

    CMake is not written for that: some of its files define the same static names. A file that
    clashes with those before it moves on to a later unit, or else stays a unit of its own.
    """
    joined = [unit for unit in units if not is_cxx(unit)]
    waiting = [unit for unit in units if is_cxx(unit)]

    def join(numbered: tuple[int, list[Unit]]) -> tuple[Unit, list[Unit]]:
        number, members = numbered
        unit = Unit(members[0].directory, str(folder / f"unity{number}.cxx"), members[0].flags)
        kept = members
        while clashing := clashing_sources(unit, [member.source for member in kept]):
            kept = [member for member in kept if member.source not in clashing]
        if not kept:
            return members[0], members[1:]
        return unit, [member for member in members if member not in kept]

    while waiting:
        by_flags: dict[str, list[Unit]] = defaultdict(list)
        for unit in waiting:
            by_flags[shlex.join(unit.flags)].append(unit)
        groups = [
            alike[start : start + SOURCES_PER_UNIT]
            for alike in by_flags.values()
            for start in range(0, len(alike), SOURCES_PER_UNIT)
        ]
        results = in_parallel(join, enumerate(groups, start=len(joined)))
        joined += [unit for unit, _ in results]
        waiting = [unit for _, left_out in results for unit in left_out]
    return joined


class CMake(DebianProgram):
    name = "CMake"
    package = "cmake"
    configure_options = [
        "-DCMAKE_C_COMPILER=clang-19",
        "-DCMAKE_CXX_COMPILER=clang++-19",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "-DCMAKE_USE_SYSTEM_LIBRARIES=ON",
        "-DCMAKE_DATA_DIR=share/cmake",
        "-DBUILD_CursesDialog=OFF",
        "-DBUILD_TESTING=OFF",
    ]
    training_rounds, timing_rounds = 300, 60

    def configure(self) -> Recipe:
        work = self.source / "configured"
        run("cmake", "-S", self.source, "-B", work, *self.configure_options)
        # The executable looks for its modules in ../share/cmake.
        modules = self.folder / "share/cmake"
        modules.parent.mkdir(exist_ok=True)
        modules.unlink(missing_ok=True)
        modules.symlink_to(self.source)
        units = [
            Unit(entry["directory"], entry["file"], essential_flags(shlex.split(entry["command"])))
            for entry in json.loads((work / "compile_commands.json").read_text())
            if any(f"CMakeFiles/{target}.dir/" in entry["command"] for target in TARGETS)
        ]
        return Recipe(unity_units(units, work), [f"-l{library}" for library in LIBRARIES])

    def workload_files(self) -> list[Path]:
        return sorted(path for path in PROJECT.rglob("*") if path.is_file())

    def set_up(self, binary: Path, input: Input, scratch: Path) -> Run:
        options = [f"-DSEED={input.seed}", f"-DROUNDS={input.rounds}"]
        return Run([binary, "-S", PROJECT, "-B", "build", "-GNinja", *options], scratch)

    def result(self, run: Run) -> str:
        generated = [run.scratch / "build/build.ninja", run.scratch / "build/report.txt"]
        text = super().result(run) + "".join(path.read_text() for path in generated)
        return text.replace(str(run.scratch), "SCRATCH")
