"""A compiler export from a fleet's windows, beside the same command of the first release."""

import argparse
import json
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from common import ROOT, Command, Cost, cost_of, note, print_table, run, start
from fleet_windows import write_host
from profilers import Tools, running
from redis import loaded_redis
from scale import median_cost

RELEASE = "6711549"
WINDOWS_OF_HOST = 1000
SAMPLES = 1700
DUKTAPE = Path("/usr/share/duktape")


def build_release(work: Path) -> Path:
    source = work / "release"
    if not (source / "build/tallyprof").exists():
        source.mkdir(exist_ok=True)
        run("git", "-C", ROOT, "archive", "-o", work / "release.tar", RELEASE)
        run("tar", "-x", "-C", source, "-f", work / "release.tar")
        run("make", "-j2", "-C", source, "BUILD=build")
    return source / "build/tallyprof"


def build_service(work: Path) -> Path:
    service = work / "releases/service"
    service.parent.mkdir(exist_ok=True)
    flags: Command = ["-O2", "-g", "-fdebug-info-for-profiling", "-Wl,--build-id", f"-I{DUKTAPE}"]
    sources = [ROOT / "tools/demo/run_js.c", DUKTAPE / "duktape.c"]
    run("clang-19", *flags, "-o", service, *sources, "-lm")
    return service


def record_windows(tools: Tools, agent: Path, service: Path, spool: Path) -> list[Path]:
    """Of a host that runs the service twice, and Redis. The rate gives each about SAMPLES."""
    with ExitStack() as stack:
        pids = [stack.enter_context(loaded_redis(tools))]
        for seed in (1, 2):
            command: Command = [service, ROOT / "tools/demo/orders.js", seed, 10**9]
            pids.append(stack.enter_context(running(start(command))).pid)

        def record(hz: int, count: int) -> list[Path]:
            shutil.rmtree(spool, ignore_errors=True)
            options: Command = ["-F", hz, "--window", "100ms", "--compact", "1000d"]
            targets = ",".join(map(str, pids))
            with running(start([agent, "agent", "--dir", spool, "-p", targets, *options])):
                while len(list(spool.glob("*.tally"))) <= count:
                    time.sleep(1)
            return sorted(spool.glob("*.tally"))[1 : count + 1]

        trial_hz, trial = 5000, record(5000, 30)
        samples = json.loads(run(agent, "info", "--json", *trial))["samples"] / len(trial)
        return record(round(trial_hz * SAMPLES / samples), WINDOWS_OF_HOST)


def make_bucket(sources: list[Path], bucket: Path, hosts: int) -> None:
    shutil.rmtree(bucket, ignore_errors=True)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_host, sources, bucket, end=int(time.time())), range(hosts)))


def row(name: str, cost: Cost, peer: Cost) -> list[str]:
    figures = (cost.wall, cost.cpu, cost.peak_mib, peer.wall / cost.wall)
    return [name, *(f"{figure:.4g}" for figure in figures)]


def measure(tools: Tools, release: Path, buckets: dict[int, Path], hosts: int) -> None:
    def export(
        tallyprof: Path, version: int, *options: str | int, service: str = "service"
    ) -> Command:
        folders = [
            each for host in range(hosts) for each in buckets[version].glob(f"*/host-{host}")
        ]
        output = tools.work / ("release.prof" if tallyprof == release else "ours.prof")
        common: Command = ["--binary-dir", tools.work / "releases", "--since", "7d", "-o", output]
        return [
            tallyprof,
            "export",
            "-f",
            "llvm",
            "--label",
            f"service={service}",
            *common,
            *options,
            *folders,
        ]

    ours = tools.tallyprof
    # This goes first so that both find the files in the page cache.
    old_files = median_cost(export(ours, 1))
    peer = cost_of(export(release, 1))
    rows = [
        ["Export", "Wall s", "CPU s", "Peak MiB", "Times as fast"],
        row("The release, on its windows", peer, peer),
        row("tallyprof, on the same files", old_files, peer),
        row("On its own windows", median_cost(export(ours, 2)), peer),
        row("On one CPU", median_cost(["taskset", "-c", 0, *export(ours, 2)]), peer),
        row("--label for one host", median_cost(export(ours, 2, "--label", "host=host-0")), peer),
        row("--since 1h", median_cost(export(ours, 2, "--since", "1h")), peer),
        row("--max-samples 1000000", median_cost(export(ours, 2, "--max-samples", 10**6)), peer),
    ]
    print_table(f"{hosts * WINDOWS_OF_HOST:,} windows from {hosts} hosts", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--hosts", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--reuse", action="store_true", help="keep the last run's windows")
    options = parser.parse_args()
    tools = Tools(options.build.resolve(), options.build.resolve() / "bench/fleet")
    tools.work.mkdir(parents=True, exist_ok=True)
    release = build_release(tools.work)
    buckets = {version: tools.work / f"bucket-{version}" for version in (1, 2)}
    if not options.reuse:
        service = build_service(tools.work)
        for version, agent in ((1, release), (2, tools.tallyprof)):
            note(f"recording and copying windows of format {version}")
            sources = record_windows(tools, agent, service, tools.work / f"spool-{version}")
            samples = json.loads(run(agent, "info", "--json", *sources))["samples"]
            size = sum(path.stat().st_size for path in sources)
            count = len(sources)
            print(f"Format {version}: {samples // count} samples, {size // count} bytes a window")
            make_bucket(sources, buckets[version], max(options.hosts))
    for hosts in options.hosts:
        measure(tools, release, buckets, hosts)


if __name__ == "__main__":
    main()
