"""The reference profiles that tallyprof's are compared with, and the comparison."""

import re
from collections import Counter
from pathlib import Path

from common import Command, run

Lines = Counter[tuple[str, ...]]
# What llvm-profgen takes for any address outside the binary.
EXTERNAL_ADDRESS = 1


def read_lines(path: Path) -> Lines:
    """The counts of an LLVM text profile, by function, inline stack, and line or probe."""
    counts: Lines = Counter()
    context: list[str] = []
    for line in path.read_text().splitlines():
        depth = len(line) - len(line.lstrip(" "))
        place, _, rest = line.strip().partition(": ")
        if place.startswith("!"):  # A checksum or an attribute, and not a count.
            continue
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


def callgrind_command(log: Path) -> Command:
    """Goes before the command whose instructions are to be counted."""
    options = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"]
    options += ["--skip-plt=no", "--vgdb=no", f"--callgrind-out-file={log}"]
    return ["valgrind", "--tool=callgrind", *options]


def unsymbolized_profile(log: Path, binary: Path) -> str:
    """Callgrind's counts for `binary`, in the format of llvm-profgen's --unsymbolized-profile.

    That is the number of ranges and a FIRST-LAST:COUNT for each, here of one instruction, and then
    the number of branches and a FROM->TO:COUNT for each, here the calls and tail calls into
    `binary`. Addresses are link-time addresses in hexadecimal.
    """
    instructions: Counter[int] = Counter()
    calls: Counter[tuple[int, int]] = Counter()
    ours = str(binary.resolve())
    current_object = called_object = ""
    lines = iter(log.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            current_object = line.removeprefix("ob=")
        elif line.startswith("cob="):
            called_object = line.removeprefix("cob=")
        elif line.startswith("calls="):
            # The next line has the call's own address, and the cost of the callee.
            count, target = line.removeprefix("calls=").split()
            address = next(lines).split()[0]
            source = int(address, 16) if current_object == ours else EXTERNAL_ADDRESS
            if (called_object or current_object) == ours and int(count):
                calls[source, int(target, 16)] += int(count)
            called_object = ""
        elif line.startswith("0x") and current_object == ours:
            address, count = line.split()
            instructions[int(address, 16)] += int(count)
    ranges = [f"{at:x}-{at:x}:{count}\n" for at, count in sorted(instructions.items())]
    branches = [f"{at:x}->{to:x}:{count}\n" for (at, to), count in sorted(calls.items())]
    return "".join([f"{len(ranges)}\n", *ranges, f"{len(branches)}\n", *branches])


def symbolize(binary: Path, unsymbolized: Path, output: Path) -> None:
    """Keys the counts by pseudo-probes if `binary` has them, and otherwise by lines."""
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
