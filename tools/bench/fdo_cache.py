"""Makes a file only if what it depends on has changed since it was last made."""

import fcntl
import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from common import note

Facts = dict[str, float]


@cache
def content_hash(path: Path, modified_ns: int) -> str:
    """`modified_ns` is there so that a file that was written again is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def key_of(inputs: Sequence[object]) -> str:
    words = [
        content_hash(each, each.stat().st_mtime_ns) if isinstance(each, Path) else str(each)
        for each in inputs
    ]
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()


def stamp_of(output: Path) -> Path:
    return output.parent / ".stamps" / f"{output.name}.json"


def cached(
    output: Path,
    inputs: Sequence[object],
    make: Callable[[Path], Facts | None],
    force: bool = False,
) -> Path:
    """Calls `make(output)` unless `output` was made from the same inputs, and gives `output`.

    A Path among the inputs stands for the file's content, and anything else for its text. Threads
    and processes may share the cache: the second to want a file waits for the first.
    """
    stamp, key = stamp_of(output), key_of(inputs)
    stamp.parent.mkdir(parents=True, exist_ok=True)
    with stamp.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        is_current = (
            output.exists() and stamp.exists() and json.loads(stamp.read_text())["key"] == key
        )
        if force or not is_current:
            note(f"making {output}")
            # Without a stamp, what an interrupted `make` leaves behind is never used.
            stamp.unlink(missing_ok=True)
            facts = make(output) or {}
            stamp.write_text(json.dumps({"key": key, "facts": facts}))
    return output


def facts_of(output: Path) -> Facts:
    """What `make` returned when it made `output`, such as the CPU time that this took."""
    facts: Facts = json.loads(stamp_of(output).read_text())["facts"]
    return facts
