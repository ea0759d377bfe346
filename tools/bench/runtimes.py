"""Python and Java services: the cost beside OpenTelemetry's profiler, and agreement with peers."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agreement import compare, java_name, read_folded, spied_name
from common import ROOT, Command, note, print_table, run, start
from profilers import MIB, Tools, bpf_statistics, finish, numbers_in, running, usage_of
from redis import loaded_redis

SERVICES = ROOT / "tests/services"
TRACEFS = "/sys/kernel/tracing"
HZ = 997
HTTP_PORT, GRPC_PORT = 4318, 4317
WARM_UP_SECONDS = 60
SECONDS = 60


def children_of(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


@contextmanager
def flask(tools: Tools, cpus: str) -> Iterator[int]:
    """Gives the worker. Its client runs on the first CPU."""
    socket = tools.work / "shop.sock"
    socket.unlink(missing_ok=True)
    server: Command = ["/usr/bin/gunicorn", "--pythonpath", SERVICES, "-b", f"unix:{socket}"]
    with running(start(["taskset", "-c", cpus, *server, "shop:app"])) as master:
        while not socket.exists() or not children_of(master.pid):
            time.sleep(0.05)
        client: Command = ["taskset", "-c", 0, "/usr/bin/python3", SERVICES / "shop.py", socket]
        # With two, the worker never waits for a request.
        with running(start(client)), running(start(client)):
            yield children_of(master.pid)[0]


@contextmanager
def java(tools: Tools, *options: str) -> Iterator[int]:
    run("javac", "-d", tools.work, SERVICES / "Orders.java")
    with running(start(["java", *options, "-Xmx256m", "-cp", tools.work, "Orders", 3600])) as jvm:
        yield jvm.pid


def with_py_spy(tools: Tools, options: argparse.Namespace) -> None:
    theirs, ours = tools.work / "py-spy.folded", tools.work / "ours.folded"
    with flask(tools, str(max(os.sched_getaffinity(0)))) as worker:
        time.sleep(5)
        recorder = tools.start_recording(worker, HZ)
        spy: Command = ["taskset", "-c", 0, tools.build / "python/bin/py-spy", "record", "-r", 199]
        run(*spy, "-p", worker, "-d", SECONDS, "-f", "raw", "-o", theirs)
        finish(recorder)
    run(tools.tallyprof, "export", "-f", "folded", "-o", ours, tools.capture)
    locations = run(tools.build / "tests/tools/list_locations", tools.capture).splitlines()
    names = {line.split(" ", 4)[4] for line in locations if line.startswith("python ")}
    note(f"gunicorn: {tools.quality()}")
    compare(
        "py-spy",
        read_folded(theirs, spied_name),
        read_folded(ours, lambda frame: frame if frame in names else None),
    )


def with_async_profiler(tools: Tools, options: argparse.Namespace) -> None:
    if not options.async_profiler:
        note("skipped: no --async-profiler")
        return
    theirs, ours = tools.work / "async-profiler.folded", tools.work / "ours.folded"
    agent = (
        f"-agentpath:{options.async_profiler}=start,event=cpu,interval=3ms,collapsed,file={theirs}"
    )
    with java(tools, agent) as jvm:
        time.sleep(0.3)
        recorder = tools.start_recording(jvm, HZ)
        time.sleep(2 * SECONDS)
        finish(recorder)
    run(tools.tallyprof, "export", "-f", "folded", "-o", ours, tools.capture)
    note(f"Java: {tools.quality()}")
    compare("async-profiler", read_folded(theirs, java_name), read_folded(ours, java_name))


def totals_of(pid: int) -> tuple[float, float, int]:
    """CPU seconds of it and its descendants, seconds in its BPF programs, and samples."""
    usage, tree = usage_of(pid), children_of(pid)
    ticks = 0
    for child in tree:
        try:
            ticks += sum(
                map(int, Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[11:15])
            )
            tree += children_of(child)
        except OSError:
            pass  # It has ended, and counts with its parent.
    cpu = usage.cpu + ticks / os.sysconf("SC_CLK_TCK")
    return cpu, usage.sampler_seconds + usage.hook_seconds, usage.sampler_runs


def measure(command: Command) -> tuple[float, float, float]:
    """Microseconds for a sample, in the process and in BPF, over a minute; and megabytes."""
    with running(start(command)) as profiler:
        time.sleep(15)
        if profiler.poll() is not None:
            raise SystemExit(f"{command[0]} did not start; run it alone to see why")
        before = totals_of(profiler.pid)
        time.sleep(SECONDS)
        cpu, bpf, samples = (b - a for a, b in zip(before, totals_of(profiler.pid), strict=True))
        usage, tree = usage_of(profiler.pid), children_of(profiler.pid)
        for child in tree:
            tree += children_of(child)
        others = sum(numbers_in(Path(f"/proc/{each}/smaps_rollup")).get("Pss", 0) for each in tree)
    megabytes = (usage.peak_mib + usage.map_mib + others / 1024) * MIB / 1e6
    return cpu / samples * 1e6, bpf / samples * 1e6, megabytes


def cost(tools: Tools, options: argparse.Namespace) -> None:
    """They take turns beside the same services, and those that send share one receiver."""
    spool, sent = tools.work / "spool", tools.work / "sent"
    ours: Command = [tools.tallyprof, "agent", "-F", options.hz]
    profilers = {
        "tallyprof": [*ours, "--dir", spool],
        "tallyprof --otlp": [*ours, "--dir", sent, "--otlp", f"http://127.0.0.1:{HTTP_PORT}"],
    }
    if options.otel:
        # It finds its tracepoint there. The mount ends with our namespace.
        if not os.path.ismount(TRACEFS):
            run("mount", "-t", "tracefs", "tracefs", TRACEFS)
        theirs: Command = [options.otel, "-disable-tls", "-samples-per-second", options.hz]
        profilers["OpenTelemetry"] = [*theirs, "-collection-agent", f"127.0.0.1:{GRPC_PORT}"]
    results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in profilers}
    for folder in spool, sent:
        shutil.rmtree(folder, ignore_errors=True)
    with (
        loaded_redis(tools),
        flask(tools, ",".join(map(str, os.sched_getaffinity(0)))),
        java(tools),
        bpf_statistics(),
    ):
        time.sleep(WARM_UP_SECONDS)
        for _ in range(options.turns):
            for name, command in profilers.items():
                results[name].append(measure(command))
                note(f"  {name}: {results[name][-1]}")
    tables = tools.info(spool)["unwind_tables"]["peak_bytes"] / 1e6
    rows = [["Profiler", "Process, us", "BPF, us", "Together, us", "Peak RSS and maps, MB"]]
    together = {
        name: statistics.median(a + b for a, b, _ in runs) for name, runs in results.items()
    }
    for name, runs in results.items():
        cpu, bpf, memory = map(statistics.median, zip(*runs, strict=True))
        figures = cpu, bpf, together[name], memory + (tables if "tallyprof" in name else 0)
        rows.append([name, *(f"{figure:.1f}" for figure in figures)])
    print_table(f"For a sample at {options.hz} Hz; tallyprof: {tools.quality(spool)}", rows)
    if options.otel:
        for name in "tallyprof", "tallyprof --otlp":
            print(f"{name} / OpenTelemetry: {together[name] / together['OpenTelemetry']:.2f}")


PARTS = {"cost": cost, "py-spy": with_py_spy, "async-profiler": with_async_profiler}


def run_in_namespace(build: Path) -> int:
    """Both profilers take in all that they can see, which must be the services and nothing else."""
    run("ip", "link", "set", "lo", "up")
    unshare = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with running(start([build / "otlp_judge", "sink", HTTP_PORT, GRPC_PORT])):
        return subprocess.run([*unshare, sys.executable, "-B", *sys.argv]).returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--otel", help="its ebpf-profiler, built to translate PID namespaces")
    parser.add_argument("--async-profiler", help="its libasyncProfiler.so")
    parser.add_argument("--hz", type=int, default=HZ)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    if os.getpid() != 1:
        sys.exit(run_in_namespace(options.build))
    tools = Tools(options.build.resolve(), options.build.resolve() / "bench/runtimes")
    tools.work.mkdir(parents=True, exist_ok=True)
    os.environ |= {"PYTHONDONTWRITEBYTECODE": "1", "no_proxy": "*"}
    for name in options.parts or PARTS:
        note(name)
        PARTS[name](tools, options)


if __name__ == "__main__":
    main()
