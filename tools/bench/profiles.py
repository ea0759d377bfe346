"""The reference profiles that tallyprof's are compared with, and the comparison."""

import re
from collections import Counter
from pathlib import Path

from common import Command, run

Lines = Counter[tuple[str, ...]]


def read_lines(path: Path) -> Lines:
    """The counts of an LLVM text profile, by function, inline stack, offset and discriminator."""
    counts: Lines = Counter()
    context: list[str] = []
    for line in path.read_text().splitlines():
        depth = len(line) - len(line.lstrip(" "))
        place, _, rest = line.strip().partition(": ")
        if not depth:
            context = [line.rsplit(":", 2)[0]]
        elif rest[:1].isdigit():
            counts[(*context[:depth], place)] += int(rest.split()[0])
        elif rest:
            context[depth:] = [f"{place} {rest.rpartition(':')[0]}"]
    return counts


def overlap(exact: Lines, other: Lines) -> float:
    """The sum over all lines of the smaller of the two shares."""
    ours, theirs = exact.total(), other.total()
    return sum(min(count / ours, other[key] / theirs) for key, count in exact.items())


def called_cold(exact: Lines, other: Lines) -> float:
    """The share of all executions that are on lines which `other` marks 0."""
    return sum(exact[key] for key, count in other.items() if not count) / exact.total()


def count_instructions(binary: Path, arguments: Command) -> Counter[int]:
    """How often each instruction ran, from callgrind."""
    log = binary.with_suffix(".callgrind")
    options = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"]
    options += ["--skip-plt=no", f"--callgrind-out-file={log}"]
    run("valgrind", "--tool=callgrind", *options, binary, *arguments)
    counts: Counter[int] = Counter()
    is_ours = is_call = False
    for line in log.read_text().splitlines():
        if line.startswith("ob="):
            is_ours = line[3:] == str(binary.resolve())
        elif line.startswith("0x") and is_ours and not is_call:
            address, count = line.split()
            counts[int(address, 16)] += int(count)
        is_call = line.startswith("calls=")
    return counts


def write_exact(binary: Path, arguments: Command, output: Path) -> None:
    counts = count_instructions(binary, arguments)
    ranges = "".join(f"{address:x}-{address:x}:{count}\n" for address, count in counts.items())
    unsymbolized = binary.with_suffix(".ranges")
    unsymbolized.write_text(f"{len(counts)}\n{ranges}0\n")
    options = [f"--unsymbolized-profile={unsymbolized}", "--use-offset=0", "--format=text"]
    run("llvm-profgen-19", f"--binary={binary}", *options, "-o", output)


def write_perf_script(data: Path, script: Path) -> int:
    """Gives the number of samples. llvm-profgen wants a branch on each, and then ignores it."""
    text = run("perf", "script", "-i", data, "--show-mmap-events", "-F", "ip")
    text, samples = re.subn(r"(?m)^ *([0-9a-f]+)$", r" \1 0x\1/0x\1", text)
    script.write_text(text)
    return samples


def profgen_command(binary: Path, script: Path, output: Path) -> Command:
    options = [f"--perfscript={script}", "--leading-ip-only", "--format=text"]
    return ["llvm-profgen-19", f"--binary={binary}", *options, "-o", output]
