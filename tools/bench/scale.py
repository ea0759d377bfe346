"""Merging many windows beside `go tool pprof`, and a large export beside llvm-profgen."""

import argparse
import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import profiles
from common import Command, Cost, cost_of, note, print_table, run, start
from profilers import Tools, running
from redis import loaded_redis

WINDOWS = 10000
AGENTS = 10


def median_cost(command: Command, prepare: Callable[[], None] = lambda: None) -> Cost:
    costs = []
    for _ in range(3):
        prepare()
        costs.append(cost_of(command))
    return Cost(
        *(
            statistics.median(column)
            for column in zip(*(vars(each).values() for each in costs), strict=True)
        )
    )


def record_windows(tools: Tools) -> list[Path]:
    """Real ones, of 100 ms each, with a tenth of the samples that a busy CPU gives in a minute."""
    spools = tools.work / "spools"
    shutil.rmtree(spools, ignore_errors=True)
    with loaded_redis(tools) as pid:
        options: Command = ["-p", pid, "-F", 1140, "--window", "100ms", "--compact", "1000d"]
        agents = [
            start([tools.tallyprof, "agent", "--dir", spools / str(i), *options])
            for i in range(AGENTS)
        ]
        while len(list(spools.glob("*/*.tally"))) < WINDOWS:
            time.sleep(2)
        for agent in agents:
            with running(agent):
                pass
    return sorted(spools.glob("*/*.tally"), key=lambda path: path.name)[:WINDOWS]


def merging(tools: Tools) -> None:
    windows = record_windows(tools)
    for window in windows:
        run(tools.tallyprof, "export", "-f", "pprof", "-o", window.with_suffix(".pb"), window)
    pprof = run("go", "tool", "-n", "pprof").strip()
    rows = [["Windows", "tallyprof s", "MiB", "pprof s", "MiB", "Times as fast"]]
    for count in (WINDOWS // 10, WINDOWS):
        ours = median_cost([tools.tallyprof, "merge", "-o", tools.capture, *windows[:count]])
        converted = [window.with_suffix(".pb") for window in windows[:count]]
        theirs = median_cost(
            [pprof, "-proto", "-symbolize=none", "-output", tools.work / "sum.pb", *converted]
        )
        figures = (ours.wall, ours.peak_mib, theirs.wall, theirs.peak_mib, theirs.wall / ours.wall)
        rows.append([f"{count:,}", *(f"{figure:.4g}" for figure in figures)])
    print_table("Merging: wall time and peak RSS, medians of 3", rows)


def large_export(tools: Tools) -> None:
    """The binary has many copies of a C++ unit beside the one that runs."""
    source, binary = Path(__file__).parent / "programs/nlohmann.cc", tools.work / "large"
    run(
        "clang++-19",
        "-O2",
        "-g",
        "-fdebug-info-for-profiling",
        "-c",
        "-o",
        tools.work / "unit.o",
        source,
    )
    run(
        "objcopy",
        "--wildcard",
        "--localize-symbol=*",
        "--remove-section=.group",
        tools.work / "unit.o",
        tools.work / "copy.o",
    )
    run(
        "clang++-19",
        "-fuse-ld=lld-19",
        "-o",
        binary,
        tools.work / "unit.o",
        *[tools.work / "copy.o"] * 100,
    )
    sections = [
        line.split() for line in run("size", "-A", binary).splitlines() if line.startswith(".debug")
    ]
    data, script = tools.work / "perf.data", tools.work / "perf.script"
    perf: Command = ["perf", "record", "-N", "-e", "cpu-clock:u", "-F", 9973, "-o", data]
    run(tools.tallyprof, "record", "-F", 9973, "-o", tools.capture, "--", *perf, binary, 1, 400)
    profiles.write_perf_script(data, script)
    costs = {
        "tallyprof": median_cost(
            [tools.tallyprof, "export", "-f", "llvm", "--binary", binary, tools.capture]
        ),
        "llvm-profgen": median_cost(
            profiles.profgen_command(binary, script, tools.work / "peer.prof")
        ),
    }
    rows = [[name, f"{cost.wall:.2f}", f"{cost.peak_mib:.0f}"] for name, cost in costs.items()]
    size = sum(int(each[1]) for each in sections) / 1e6
    title = f"Export for a binary with {size:.0f} MB of DWARF: medians of 3"
    print_table(title, [["Tool", "Wall s", "Peak MiB"], *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("part", choices=["merging", "large_export"])
    options = parser.parse_args()
    tools = Tools(options.build.resolve(), options.build.resolve() / "bench/scale")
    tools.work.mkdir(parents=True, exist_ok=True)
    note(options.part)
    (merging if options.part == "merging" else large_export)(tools)


if __name__ == "__main__":
    main()
