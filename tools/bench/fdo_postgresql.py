"""PostgreSQL: the server in single-user mode, which reads statements from its standard input."""

import os
import pwd
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import postgresql_workload
from common import Command, run
from fdo_cache import cached
from fdo_compile import CPUS
from fdo_program import DebianProgram, Input, Recipe, Run, Unit, essential_flags

SETTINGS = [
    "fsync=off",
    "synchronous_commit=off",
    "full_page_writes=off",
    "wal_level=minimal",
    "max_wal_senders=0",
    "max_connections=4",
    "shared_buffers=16MB",
    "work_mem=16MB",
    "dynamic_shared_memory_type=mmap",
    # Ends the run at the first error, which single-user mode would otherwise pass over.
    "exit_on_error=on",
]


def unprivileged_user() -> pwd.struct_passwd | None:
    """Whom to run as, since PostgreSQL refuses to run as root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def hand_over(folder: Path) -> None:
    if user := unprivileged_user():
        run("chown", "-R", f"{user.pw_uid}:{user.pw_gid}", folder)


def server_units(make_log: str) -> list[Unit]:
    """The server's compile commands, from the output of `make --print-directory`."""
    units: list[Unit] = []
    directories: list[str] = []
    for line in make_log.splitlines():
        if entered := re.search(r": Entering directory '(.*)'", line):
            directories.append(entered[1])
        elif ": Leaving directory " in line:
            directories.pop()
        elif line.startswith("clang-19 ") and " -c " in line:
            words = shlex.split(line)
            # The same make compiles libraries for the clients, and the time zone compiler.
            if "-DFRONTEND" not in words and "zic.c" not in words:
                source = next(word for word in words if word.endswith(".c"))
                units.append(Unit(directories[-1], source, essential_flags(words)))
    return sorted(units, key=lambda unit: (unit.directory, unit.source))


class PostgreSQL(DebianProgram):
    name = "PostgreSQL"
    package = "postgresql-15"
    configure_options = ["CC=clang-19", "CFLAGS=-O0", "--without-readline", "--without-zlib"]
    training_rounds, timing_rounds = 100, 15

    def configure(self) -> Recipe:
        """Also installs an unoptimized server, for initdb and the files that every build reads."""
        run("./configure", f"--prefix={self.folder}", *self.configure_options, cwd=self.source)
        make = ["env", "LC_ALL=C", "make", f"-j{CPUS}", "--output-sync", "--print-directory", "-C"]
        run(*make, self.source / "src/backend", "generated-headers")
        log = run(*make, self.source / "src/backend")
        for part in ("backend", "backend/snowball", "timezone", "bin/initdb", "interfaces/libpq"):
            run(*make, self.source / "src" / part, "install")
        # PL/pgSQL is a module that the server loads. All rows share this one, which has no profile.
        run(*make, self.source / "src/pl/plpgsql", "install", "COPT=-O2")
        return Recipe(server_units(log), ["-Wl,--export-dynamic", "-lm"])

    def workload_files(self) -> list[Path]:
        return [Path(postgresql_workload.__file__), postgresql_workload.SCHEMA]

    def single_user(self, binary: Path, statements: str, scratch: Path) -> Run:
        """Runs on the cluster in `scratch`/data. With -j, a statement may span lines."""
        script = scratch / "statements.sql"
        script.write_text(statements)
        hand_over(scratch)
        settings = [f"--{setting}" for setting in SETTINGS]
        command: Command = [binary, "--single", "-j", "-D", "data", *settings, "template1"]
        return Run(command, scratch, stdin=script, user=unprivileged_user())

    def loaded_cluster(self, seed: int) -> Path:
        """A data directory with the workload's tables, of which each run gets a copy."""

        def make(output: Path) -> None:
            with tempfile.TemporaryDirectory(prefix="bench-fdo-") as name:
                scratch = Path(name)
                hand_over(scratch)
                options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1"]
                initdb: Command = [self.folder / "bin/initdb", *options, "--username=bench", "data"]
                Run(initdb, scratch, user=unprivileged_user()).execute()
                statements = postgresql_workload.load(seed)
                self.single_user(self.folder / "bin/postgres", statements, scratch).execute()
                shutil.rmtree(output, ignore_errors=True)
                shutil.copytree(scratch / "data", output)

        inputs = [self.folder / "recipe.json", SETTINGS, *self.workload_files()]
        return cached(self.folder / f"cluster-{seed}", inputs, make)

    def set_up(self, binary: Path, input: Input, scratch: Path) -> Run:
        run("cp", "-a", self.loaded_cluster(input.seed), scratch / "data")
        return self.single_user(binary, postgresql_workload.mix(input.seed, input.rounds), scratch)
