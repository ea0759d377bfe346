"""What the FDO benchmark needs to know of a program: how to compile it and how to run it."""

import json
import os
import pwd
import shlex
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import debian_source
from common import ROOT, Command
from fdo_cache import cached

WORKLOADS = ROOT / "tools/bench/programs"
TRAINING_SEED, TIMING_SEED = 1, 2


@dataclass(frozen=True)
class Unit:
    """A translation unit. Its flags say nothing of optimization or debug information.

    The compiler runs in `directory`, which is absolute or relative to the root of this tree.
    """

    directory: str
    source: str
    flags: list[str]


@dataclass(frozen=True)
class Recipe:
    """How to build the one executable, without the program's own build system."""

    units: list[Unit]
    link_flags: list[str]


@dataclass(frozen=True)
class Input:
    """The seed chooses the data, and the rounds say how much work is done on it."""

    seed: int
    rounds: int


@dataclass
class Run:
    """One execution, ready to start. `scratch` is a folder of its own, which it may write to."""

    command: Command
    scratch: Path
    stdin: Path = Path(os.devnull)
    environment: dict[str, str] = field(default_factory=dict)
    user: pwd.struct_passwd | None = None

    def whole_environment(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "LC_ALL": "C", **self.environment}

    def execute(self, wrapper: Command = ()) -> float:
        """Gives the CPU seconds. The standard output is left in `scratch`/stdout."""
        words = [str(word) for word in (*wrapper, *self.command)]
        with (
            self.stdin.open() as stdin,
            (self.scratch / "stdout").open("w") as stdout,
            (self.scratch / "stderr").open("w") as stderr,
        ):
            process = subprocess.Popen(
                words,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=self.scratch,
                env=self.whole_environment(),
                user=self.user.pw_uid if self.user else None,
                group=self.user.pw_gid if self.user else None,
                extra_groups=[] if self.user else None,
            )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"failed: {' '.join(words)}\n{(self.scratch / 'stderr').read_text()[-2000:]}")
        return usage.ru_utime + usage.ru_stime

    def shell_line(self) -> str:
        """The same execution as a line of a shell script, for a profiler to launch."""
        words: list[str | Path | int] = ["env", "-i", "-C", self.scratch]
        words += [f"{name}={value}" for name, value in self.whole_environment().items()]
        if self.user:
            ids = [f"--reuid={self.user.pw_uid}", f"--regid={self.user.pw_gid}"]
            words += ["setpriv", *ids, "--clear-groups"]
        command = shlex.join(str(word) for word in (*words, *self.command))
        stdin, stdout = (shlex.quote(str(path)) for path in (self.stdin, self.scratch / "stdout"))
        return f"{command} <{stdin} >{stdout}"


class Program(ABC):
    """A program under test. `folder` holds all that is cached for it."""

    name: str
    is_large = False
    # Enough for about a second of training, and for a timed run of 0.1 to 0.3 seconds.
    training_rounds: int
    timing_rounds: int

    def __init__(self, cache: Path) -> None:
        self.folder = cache / self.name

    @abstractmethod
    def recipe(self) -> Recipe: ...

    def own_sources(self) -> list[Path]:
        """The files whose content a build depends on, beyond what the recipe says."""
        return []

    def workload_files(self) -> list[Path]:
        """The files whose content a run depends on, beyond the executable."""
        return []

    @abstractmethod
    def set_up(self, binary: Path, input: Input, scratch: Path) -> Run:
        """Puts what a run needs into the empty folder `scratch`."""

    def result(self, run: Run) -> str:
        """What a finished run computed, which must be the same for every build."""
        return (run.scratch / "stdout").read_text()

    @property
    def training(self) -> Input:
        return Input(TRAINING_SEED, self.training_rounds)

    @property
    def timing(self) -> Input:
        return Input(TIMING_SEED, self.timing_rounds)

    @contextmanager
    def prepared(self, binary: Path, input: Input) -> Iterator[Run]:
        with tempfile.TemporaryDirectory(prefix="bench-fdo-") as scratch:
            yield self.set_up(binary, input, Path(scratch))


class DebianProgram(Program):
    """A program from a Debian source package, which is fetched and configured once."""

    is_large = True
    package: str
    configure_options: list[str]

    @property
    def source(self) -> Path:
        return self.folder / "source"

    @abstractmethod
    def configure(self) -> Recipe:
        """Runs the program's own build system on a fresh `source`, as far as a recipe needs."""

    def recipe(self) -> Recipe:
        def make(output: Path) -> None:
            shutil.rmtree(self.source, ignore_errors=True)
            debian_source.unpack(self.package, self.source)
            output.write_text(json.dumps(asdict(self.configure()), indent=1))

        path = cached(self.folder / "recipe.json", [self.package, self.configure_options], make)
        saved = json.loads(path.read_text())
        return Recipe([Unit(**unit) for unit in saved["units"]], saved["link_flags"])

    def own_sources(self) -> list[Path]:
        return [self.source / "debian/changelog"]


def essential_flags(words: Sequence[str]) -> list[str]:
    """The flags of a compile command, less those for optimization, warnings and output."""
    kept = []
    for previous, word in zip(words, words[1:], strict=False):
        is_source = word.endswith((".c", ".cxx"))
        is_dropped = word in ("-c", "-o") or word.startswith(("-O", "-g", "-W"))
        if not is_source and not is_dropped and previous != "-o":
            kept.append(word)
    return kept
