"""Real services under load, for the benchmarks to profile."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from common import ROOT, Command, run, start
from profilers import Tools, children_of, running
from redis import loaded_redis

SERVICES = ROOT / "tests/services"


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
    with running(start(["java", *options, "-Xmx256m", "-cp", tools.work, "Orders", 86400])) as jvm:
        yield jvm.pid


@contextmanager
def mixed_load(tools: Tools) -> Iterator[None]:
    """Redis, Python and Java, each with its clients, which keep the CPUs busy and switching."""
    every_cpu = ",".join(map(str, os.sched_getaffinity(0)))
    with loaded_redis(tools), flask(tools, every_cpu), java(tools):
        yield
