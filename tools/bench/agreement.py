"""Compares tallyprof's top functions with a peer's, from one run of a Python or Java service."""

import math
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from common import print_table

Stacks = Counter[tuple[str, ...]]  # of function names, outermost first


def read_folded(path: Path, name_of: Callable[[str], str | None]) -> Stacks:
    """Keeps the frames that have a name by `name_of`, and the stacks that have any."""
    stacks: Stacks = Counter()
    for line in path.read_text(errors="replace").splitlines():
        frames, _, count = line.rpartition(" ")
        stacks[tuple(filter(None, map(name_of, frames.split(";"))))] += int(count)
    del stacks[()]
    return stacks


def spied_name(frame: str) -> str:
    """From py-spy's "function (file:line)"."""
    return frame.rpartition(" (")[0]


def java_name(frame: str) -> str | None:
    """A method has a class. Those of hidden classes are left out, since each tool spells them."""
    if re.search(
        r"\$\$Lambda|LambdaForm\$|::|\+0x|_\[k\]|\.so|^\[|\.(part|isra|constprop|cold)", frame
    ):
        return None
    return frame.replace("/", ".") if "." in frame else None


def counts_of(stacks: Stacks, is_own: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for stack, count in stacks.items():
        for name in stack[-1:] if is_own else set(stack):
            counts[name] += count
    return counts


def compare(peer: str, theirs: Stacks, ours: Stacks) -> None:
    """Prints the top 20 of either. A function's own time includes the native code that it calls."""
    sizes = theirs.total(), ours.total()
    for is_own in True, False:
        counts = counts_of(theirs, is_own), counts_of(ours, is_own)
        rows = [["Function", f"{peer}, %", "tallyprof, %", "Standard errors apart"]]
        for name in dict(counts[0].most_common(20)) | dict(counts[1].most_common(20)):
            a, b = counts[0][name] / sizes[0], counts[1][name] / sizes[1]
            both = (counts[0][name] + counts[1][name]) / sum(sizes)
            error = math.sqrt(both * (1 - both) * (1 / sizes[0] + 1 / sizes[1]))
            rows.append(
                [name, f"{a * 100:.2f}", f"{b * 100:.2f}", f"{abs(a - b) / (error or 1):.1f}"]
            )
        kind = "Own time" if is_own else "With callees"
        print_table(f"{kind}: {sizes[0]} samples of {peer}'s, {sizes[1]} of tallyprof's", rows)
