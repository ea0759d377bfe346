#!/usr/bin/env python3
"""Runs `tallyprof merge` on a Dask cluster: in shards, which are then summed in a tree.

Each worker needs tallyprof, and must see the inputs under the same paths as this script does. Sums
travel as Dask's results, so those of a worker that dies are made again.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from distributed import Client


@dataclass
class Sum:
    capture: bytes
    messages: set[str]


def merge(tallyprof: str, folder: str, arguments: list[str]) -> Sum:
    command = [tallyprof, "merge", "-o", "-", *arguments]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    lines = done.stderr.decode(errors="replace").splitlines()
    if done.returncode:
        raise RuntimeError("\n".join(lines) or f"tallyprof ended with status {done.returncode}")
    return Sum(done.stdout, set(lines[:-1]))  # the last line only says what was written


def add(tallyprof: str, options: list[str], *parts: Sum) -> Sum:
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(parts):
            Path(folder, f"part-{number}.tally").write_bytes(part.capture)
        total = merge(tallyprof, folder, [*options, "."])
    return Sum(total.capture, total.messages.union(*(part.messages for part in parts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", required=True, help="its address, like tcp://HOST:8786")
    parser.add_argument("--shards", type=int, default=64, help="default: 64")
    parser.add_argument("--fan-in", type=int, default=8, help="sums added at once; default: 8")
    parser.add_argument("--tallyprof", default="tallyprof", help="its path on the workers")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the capture to write")
    parser.add_argument("arguments", nargs="+", help="after --: merge's filters and inputs")
    options = parser.parse_args()
    tallyprof, shards, fan_in = options.tallyprof, options.shards, options.fan_in
    if shards < 1 or fan_in < 2:
        parser.error("--shards must be at least 1, and --fan-in at least 2")

    # The output gets its name only once it is whole.
    with (
        tempfile.TemporaryDirectory(dir=options.output.parent, prefix=".merge-") as drafts,
        Client(options.scheduler) as client,  # type: ignore[no-untyped-call]
    ):
        # These tasks read files, so Dask must not take an earlier result for theirs.
        level = [
            client.submit(
                merge,
                tallyprof,
                os.getcwd(),
                [f"--shard={i}/{shards}", *options.arguments],
                pure=False,
            )
            for i in range(1, shards + 1)
        ]
        while len(level) > fan_in:
            # With --shard, a sum may be empty, as long as the last one is not.
            level = [
                client.submit(add, tallyprof, ["--shard=1/1"], *level[i : i + fan_in])
                for i in range(0, len(level), fan_in)
            ]
        total = client.submit(add, tallyprof, [], *level).result()
        draft = Path(drafts, "sum")
        draft.touch(mode=0o600)
        draft.write_bytes(total.capture)
        draft.replace(options.output)
    for message in sorted(total.messages):
        print(message, file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))
