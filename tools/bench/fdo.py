"""Compares -O2, instrumented PGO, perf + llvm-profgen and tallyprof on real programs."""

import argparse
import json
import random
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import profiles
from common import ROOT, Command, cost_of, note, print_table, run, with_interval

HZ = 9973
SAMPLED_SECONDS = 8
TIMED_SECONDS = 0.06
TRAINING_SEED, TIMING_SEED = 1, 2
PROGRAMS_AT = ROOT / "tools/bench/programs"
DUKTAPE = Path("/usr/share/duktape")
# DWARF 4 is for valgrind, and the relocations for BOLT. Neither changes the code.
PROFILING = ["-gdwarf-4", "-fdebug-info-for-profiling", "-Wl,--emit-relocs"]
# What --flags tries on top of tallyprof's profile.
TRIALS = {
    "+ profi": ["-fsample-profile-use-profi"],
    "+ ext-tsp placement": ["-mllvm", "-enable-ext-tsp-block-placement"],
    "+ sample-accurate": ["-fprofile-sample-accurate"],
    "+ ThinLTO": ["-flto=thin", "-fuse-ld=lld-19"],
}
CRASH_REMEDY = "-fvect-cost-model=very-cheap"
BOLT = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions"]


@dataclass
class Program:
    name: str
    sources: list[Path]
    leading_arguments: Command = ()
    tallyprof: Path = Path()
    folder: Path = Path()
    rounds_per_second: float = 0
    samples: tuple[int, int] = (0, 0)

    def build(self, output: str, *flags: str, gcc: str = "") -> None:
        compilers = (gcc, "g++".join(gcc.rsplit("gcc", 1))) if gcc else ("clang-19", "clang++-19")
        compiler = compilers[self.sources[0].suffix == ".cc"]
        common: Command = ["-O2", "-DNDEBUG", f"-I{DUKTAPE}", *self.sources, "-lm"]
        # A GCC with a sysroot of its own needs Debian's headers for the libraries under test.
        run(compiler, *common, "-idirafter/usr/include", *flags, "-o", self.folder / output)

    def use(self, output: str, profile: str, flags: list[str]) -> None:
        self.build(output, f"-fprofile-sample-use={self.folder / profile}", *PROFILING, *flags)

    def arguments(self, seed: int, seconds: float) -> Command:
        return [*self.leading_arguments, seed, max(1, round(seconds * self.rounds_per_second))]

    def command(self, binary: str, seed: int, seconds: float) -> Command:
        return [self.folder / binary, *self.arguments(seed, seconds)]

    def record(self, binary: str, format: str, output: str, wrapper: Command = ()) -> None:
        capture = self.folder / f"{binary}.tally"
        training = self.command(binary, TRAINING_SEED, SAMPLED_SECONDS)
        run(
            self.tallyprof,
            "record",
            "-F",
            HZ,
            "--no-load",
            "-o",
            capture,
            "--",
            *wrapper,
            *training,
        )
        options: Command = ["-f", format, "--binary", training[0], "-o", self.folder / output]
        run(self.tallyprof, "export", *options, capture)


PROGRAMS = [
    Program(
        "Duktape",
        [ROOT / "tools/demo/run_js.c", DUKTAPE / "duktape.c"],
        [ROOT / "tools/demo/orders.js"],
    ),
    Program("nlohmann-json", [PROGRAMS_AT / "nlohmann.cc"]),
    Program("toml11", [PROGRAMS_AT / "toml11.cc"]),
    Program("stb_image", [PROGRAMS_AT / "stb_image.c"]),
    Program("stb_truetype", [PROGRAMS_AT / "stb_truetype.c"]),
]
Job = Callable[[], object]


def in_parallel(jobs: list[Job]) -> None:
    """Only for builds. Whatever is sampled or timed runs alone."""
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: job(), jobs))


def calibrate(program: Program) -> None:
    program.rounds_per_second = 10
    for _ in range(2):
        program.rounds_per_second /= cost_of(program.command("O2", TRAINING_SEED, 1)).cpu


def sample_with_both(program: Program) -> None:
    """In one run and at one rate, so that they get as many samples."""
    at = program.folder
    perf: Command = ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", HZ, "-o", at / "perf.data"]
    program.record("O2", "llvm", "ours.prof", perf)
    theirs = profiles.write_perf_script(at / "perf.data", at / "perf.script")
    run(*profiles.profgen_command(at / "O2", at / "perf.script", at / "peer.prof"))
    program.samples = (
        theirs,
        json.loads(run(program.tallyprof, "info", "--json", at / "O2.tally"))["samples"],
    )


def count_exactly(program: Program) -> None:
    arguments = program.arguments(TRAINING_SEED, 0.4)
    profiles.write_exact(program.folder / "O2", arguments, program.folder / "exact.prof")


def build_instrumented(program: Program) -> None:
    raw, merged = program.folder / "pgo.profraw", program.folder / "pgo.profdata"
    program.build("instrumented", "-fprofile-generate")
    run("env", f"LLVM_PROFILE_FILE={raw}", *program.command("instrumented", TRAINING_SEED, 1))
    run("llvm-profdata-19", "merge", "-o", merged, raw)
    program.build("PGO", f"-fprofile-use={merged}")


def print_overlaps(programs: list[Program]) -> None:
    rows = [["Program", "Samples: perf, ours", "perf", "tallyprof", "Wrongly 0: perf", "tallyprof"]]
    scores = []
    for program in programs:
        exact, *others = (
            profiles.read_lines(program.folder / f"{name}.prof")
            for name in ("exact", "peer", "ours")
        )
        scores.append(
            [
                score(exact, other)
                for score in (profiles.overlap, profiles.called_cold)
                for other in others
            ]
        )
        rows.append(
            [program.name, "{:,}, {:,}".format(*program.samples), *(f"{x:.1%}" for x in scores[-1])]
        )
    rows.append(
        ["Mean", "", *(f"{statistics.mean(column):.1%}" for column in zip(*scores, strict=True))]
    )
    print_table("Overlap with exact counts, and executions on lines marked 0", rows)


def time_in_turns(program: Program, binaries: list[str], turns: int) -> dict[str, list[float]]:
    """Each binary's speed-ups over the first, one for each turn."""
    commands = {name: program.command(name, TIMING_SEED, TIMED_SECONDS) for name in binaries}
    if len({run(*command) for command in commands.values()}) != 1:
        raise SystemExit(f"the builds of {program.name} disagree in their output")
    speed_ups: dict[str, list[float]] = {name: [] for name in binaries[1:]}
    for _ in range(turns):
        times = {
            name: cost_of(commands[name]).cpu for name in random.sample(binaries, len(binaries))
        }
        for name, values in speed_ups.items():
            values.append(times[binaries[0]] / times[name])
    return speed_ups


def print_speed_ups(programs: list[Program], binaries: list[str], turns: int) -> None:
    results = [time_in_turns(program, binaries, turns) for program in programs]
    rows = [["Build", *(program.name for program in programs), "Geomean"]]
    for name in binaries[1:]:
        each = [result[name] for result in results]
        geomean = statistics.geometric_mean(statistics.median(values) for values in each)
        rows.append([name, *(with_interval(values, 2) for values in each), f"{geomean:.3f}"])
    print_table(f"Speed-up over {binaries[0]}: medians of {turns} turns, with 95% intervals", rows)


def bolt(program: Program) -> None:
    at = program.folder
    run(
        "llvm-bolt-19",
        at / "tallyprof",
        "-o",
        at / "tallyprof + BOLT",
        f"-data={at / 'bolt.fdata'}",
        *BOLT,
    )


def go_further(programs: list[Program]) -> list[str]:
    """A second round, and BOLT, both from samples of the optimized build."""
    for program in programs:
        program.record("tallyprof", "llvm", "second.prof")
        at = program.folder
        run(
            program.tallyprof,
            "export",
            "-f",
            "bolt",
            "-o",
            at / "bolt.fdata",
            at / "tallyprof.tally",
        )
    in_parallel([partial(each.use, "tallyprof twice", "second.prof", []) for each in programs])
    in_parallel([partial(bolt, each) for each in programs])
    return ["tallyprof twice", "tallyprof + BOLT"]


def try_flags(programs: list[Program]) -> list[str]:
    in_parallel(
        [
            partial(each.use, name, "ours.prof", flags)
            for each in programs
            for name, flags in TRIALS.items()
        ]
    )
    return list(TRIALS)


def use_with_gcc(program: Program, gcc: str) -> None:
    flag = f"-fauto-profile={program.folder / 'ours.afdo'}"
    try:
        program.build("gcc with tallyprof", flag, gcc=gcc)
    except SystemExit as failure:
        if "internal compiler error" not in str(failure):
            raise
        print(f"\nGCC crashes on {program.name} with the profile, so that gets {CRASH_REMEDY}.")
        program.build("gcc with tallyprof", flag, CRASH_REMEDY, gcc=gcc)


def compare_with_gcc(programs: list[Program], gcc: str, turns: int) -> None:
    baseline = f"gcc-{run(gcc, '-dumpfullversion').strip()}-O2"
    in_parallel([partial(each.build, baseline, "-g", gcc=gcc) for each in programs])
    for program in programs:
        program.record(baseline, "gcc", "ours.afdo")
    in_parallel([partial(use_with_gcc, each, gcc) for each in programs])
    print_speed_ups(programs, [baseline, "gcc with tallyprof"], turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--turns", type=int, default=61)
    parser.add_argument("--flags", action="store_true", help="also try other compiler flags")
    parser.add_argument("--gcc", nargs="+", default=["gcc"], help="the GCCs to try")
    options = parser.parse_args()
    programs = PROGRAMS
    for program in programs:
        program.tallyprof = options.build / "tallyprof"
        program.folder = options.build.resolve() / "bench/fdo" / program.name
        program.folder.mkdir(parents=True, exist_ok=True)

    note("building and sampling")
    in_parallel([partial(each.build, "O2", *PROFILING) for each in programs])
    for program in programs:
        calibrate(program)
        sample_with_both(program)
    note("counting exactly, and building with the profiles")
    in_parallel(
        [partial(job, each) for job in (count_exactly, build_instrumented) for each in programs]
    )
    print_overlaps(programs)
    uses = {"perf": "peer.prof", "tallyprof": "ours.prof"}
    in_parallel([partial(each.use, *use, []) for each in programs for use in uses.items()])
    binaries = [
        "O2",
        "PGO",
        *uses,
        *go_further(programs),
        *(try_flags(programs) if options.flags else []),
    ]
    note("timing")
    print_speed_ups(programs, binaries, options.turns)
    for gcc in options.gcc:
        compare_with_gcc(programs, gcc, options.turns)


if __name__ == "__main__":
    main()
