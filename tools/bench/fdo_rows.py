"""The rows of the FDO benchmark: which build gets which profile. fdo_steps.py carries them out."""

from __future__ import annotations

from dataclasses import dataclass, replace

from fdo_compile import CLANG, Compiler, gcc_at, version_of

MANY, FEW = 100_000, 3_000
# Version 4 because valgrind 3.19 cannot read clang's DWARF 5.
DEBUG_INFO = ("-gdwarf-4",)
# A build that uses a profile needs the same one of these as the build that was profiled. It does
# not need DEBUG_INFO, which takes time to produce and does not change the code.
BY_LINES = ("-fdebug-info-for-profiling",)
BY_PROBES = ("-fpseudo-probe-for-profiling",)
# Once they have brought in the profile, probes only stand in the way of the vectorizer.
REMOVE_PROBES = "-sample-profile-remove-probe"
# For a probe profile, clang infers the counts again with its "profi" unless it is told not to.
NO_PROFI = "-sample-profile-use-profi=0"
USE_PROBES = (*BY_PROBES, "-mllvm", REMOVE_PROBES, "-mllvm", NO_PROFI)
KEEP_PROBES = (*BY_PROBES, "-mllvm", NO_PROFI)
KEEP_PROFI = (*BY_PROBES, "-mllvm", REMOVE_PROBES)
THIN_LTO = ("-flto=thin", "-fuse-ld=lld-19")


@dataclass(frozen=True)
class Recording:
    """A capture of `build` on the training input, with about this many samples in all."""

    build: Row
    samples: int
    look_ahead: bool = False
    trace_length: int | None = None

    @property
    def name(self) -> str:
        ahead = f"-ahead{self.trace_length or ''}" if self.look_ahead else ""
        return f"{self.build.name}{ahead}-{self.samples // 1000}k"

    @property
    def options(self) -> list[str]:
        """For `tallyprof record`."""
        length = f"={self.trace_length}" if self.trace_length else ""
        return ["--no-load", *([f"--look-ahead{length}"] if self.look_ahead else [])]


@dataclass(frozen=True)
class Sampled:
    """A profile from tallyprof. `options` go to `tallyprof export`."""

    recording: Recording
    format: str = "llvm"
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Perf:
    """A profile from perf and llvm-profgen."""

    build: Row
    samples: int


@dataclass(frozen=True)
class Exact:
    """A profile from llvm-profgen, given callgrind's counts of instructions and calls."""

    build: Row


@dataclass(frozen=True)
class Instrumented:
    """A profile from the counters of a build with -fprofile-generate."""

    build: Row


Profile = Sampled | Perf | Exact | Instrumented


@dataclass(frozen=True)
class Row:
    """An executable, built at -O2 with `flags` and `profile`.

    With a profile in BOLT's format nothing is compiled: BOLT rewrites the build that was recorded.
    Its speed-up is over `baseline`, and its gain is given as a share of `peer`'s.
    """

    name: str
    flags: tuple[str, ...] = ()
    profile: Profile | None = None
    compiler: Compiler = CLANG
    baseline: str = "O2"
    peer: str | None = "pgo"


def recorded_build(row: Row) -> Row | None:
    """The build that is sampled for the row's profile, if that comes from samples."""
    if isinstance(row.profile, Sampled):
        return row.profile.recording.build
    return row.profile.build if isinstance(row.profile, Perf) else None


O2 = Row("O2")
LINE_BUILD = Row("lines", DEBUG_INFO + BY_LINES)
PROBE_BUILD = Row("probes", DEBUG_INFO + BY_PROBES)
PGO = Row("pgo", profile=Instrumented(Row("instrumented", ("-fprofile-generate",))))


def sampled_row(recording: Recording, flags: tuple[str, ...]) -> Row:
    return Row(recording.name, flags, Sampled(recording))


HEADLINE_RECORDING = Recording(PROBE_BUILD, MANY, look_ahead=True)
SPARSE_RECORDING = replace(HEADLINE_RECORDING, samples=FEW)
HEADLINE = sampled_row(HEADLINE_RECORDING, USE_PROBES)
# The same profile, in a build that can be profiled again and rewritten.
REPROFILED = replace(
    HEADLINE, name="reprofiled", flags=(*DEBUG_INFO, *KEEP_PROBES, "-Wl,--emit-relocs")
)
SECOND_RECORDING = Recording(REPROFILED, MANY, look_ahead=True)


def trial(name: str, flags: tuple[str, ...] = (), export: tuple[str, ...] = ()) -> Row:
    """The headline recipe, with more compiler flags or more options for `tallyprof export`."""
    return Row(name, HEADLINE.flags + flags, Sampled(HEADLINE_RECORDING, options=export))


def gcc_rows(path: str) -> list[Row]:
    compiler = gcc_at(path)
    name = f"gcc-{version_of(compiler).split()[-1]}"
    plain = Row(name, ("-g",), compiler=compiler, baseline=name, peer=None)
    recordings = [Recording(plain, MANY), Recording(plain, MANY, look_ahead=True)]
    return [
        plain,
        *(replace(plain, name=r.name, flags=(), profile=Sampled(r, "gcc")) for r in recordings),
    ]


def groups(gccs: list[str]) -> dict[str, list[Row]]:
    """Every row, in the order of the tables. A group's name selects all of its rows."""
    return {
        "main": [
            O2,
            PGO,
            Row("lines-exact", BY_LINES, Exact(LINE_BUILD)),
            Row("probes-exact", USE_PROBES, Exact(PROBE_BUILD)),
            Row("perf-100k", BY_LINES, Perf(LINE_BUILD, MANY)),
            sampled_row(Recording(LINE_BUILD, MANY), BY_LINES),
            sampled_row(Recording(LINE_BUILD, FEW), BY_LINES),
            sampled_row(Recording(LINE_BUILD, MANY, look_ahead=True), BY_LINES),
            sampled_row(Recording(PROBE_BUILD, MANY), USE_PROBES),
            sampled_row(Recording(PROBE_BUILD, FEW), USE_PROBES),
            HEADLINE,
            sampled_row(SPARSE_RECORDING, USE_PROBES),
            sampled_row(replace(SPARSE_RECORDING, trace_length=1024), USE_PROBES),
        ],
        # How many samples are enough. The main group has the rows for FEW and MANY.
        "samples": [
            sampled_row(Recording(PROBE_BUILD, samples, look_ahead), USE_PROBES)
            for look_ahead in (True, False)
            for samples in (10_000, 30_000, 300_000)
        ],
        # What it costs to run a build that can be profiled.
        "profiled": [LINE_BUILD, PROBE_BUILD],
        "flags": [
            replace(HEADLINE, name="probes-kept", flags=KEEP_PROBES),
            replace(HEADLINE, name="profi", flags=KEEP_PROFI),
            Row("profi-3k", KEEP_PROFI, Sampled(SPARSE_RECORDING)),
            trial("no-ext-tsp", ("-mllvm", "-enable-ext-tsp-block-placement=0")),
            trial("sample-accurate", ("-fprofile-sample-accurate",)),
        ],
        "lto": [
            replace(PGO, name="pgo-thinlto", flags=THIN_LTO, peer="pgo-thinlto"),
            # The linker reads the profile again, so only it may remove the probes.
            replace(
                HEADLINE,
                name="thinlto",
                flags=(*KEEP_PROBES, *THIN_LTO, f"-Wl,-mllvm,{REMOVE_PROBES},-mllvm,{NO_PROFI}"),
                peer="pgo-thinlto",
            ),
        ],
        "again": [
            Row("second-round", USE_PROBES, Sampled(SECOND_RECORDING)),
            REPROFILED,
            Row("bolt", profile=Sampled(SECOND_RECORDING, "bolt")),
        ],
        "gcc": [row for path in gccs for row in gcc_rows(path)],
    }
