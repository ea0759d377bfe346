"""Perl: the interpreter as one executable, with no shared libperl and no XS modules."""

from pathlib import Path

from common import run
from fdo_program import WORKLOADS, DebianProgram, Input, Recipe, Run, Unit, essential_flags

SCRIPT = WORKLOADS / "perl_workload.pl"


class Perl(DebianProgram):
    name = "Perl"
    package = "perl"
    configure_options = ["-Dcc=clang-19", "-Doptimize=-O0", "-Uuseshrplib", "-Uusedl"]
    training_rounds, timing_rounds = 60, 8

    def configure(self) -> Recipe:
        # -E and then -S skip `make depend`, which takes long and is of no use here.
        run("sh", "Configure", "-dEs", *self.configure_options, cwd=self.source)
        run("sh", "Configure", "-S", cwd=self.source)
        run("make", "bitcount.h", cwd=self.source)
        run("perl", "make_patchnum.pl", cwd=self.source)
        rule = "list-objects: ; @echo $(perllib_objs)"
        objects = run("make", "-s", f"--eval={rule}", "list-objects", cwd=self.source).split()
        flags = essential_flags(run("sh", "cflags", "av.o", cwd=self.source).split())
        # This main() is the usual one, except that it registers no XS modules.
        sources = [*(name.removesuffix(".o") + ".c" for name in objects), "miniperlmain.c"]
        return Recipe([Unit(str(self.source), name, flags) for name in sources], ["-lm", "-lcrypt"])

    def workload_files(self) -> list[Path]:
        return [SCRIPT]

    def set_up(self, binary: Path, input: Input, scratch: Path) -> Run:
        return Run(
            [binary, f"-I{self.source}/lib", SCRIPT, input.seed, input.rounds],
            scratch,
            # Otherwise each run would lay out its hash tables differently.
            environment={"PERL_HASH_SEED": str(input.seed), "PERL_PERTURB_KEYS": "0"},
        )
