"""The steps from a program's source to each row's executable. Each is cached, and takes care of
the steps before it.

In a program's folder, bin/ has the executables, captures/ the recordings, exact/ callgrind's
counts, and profiles/ what the compilers read.
"""

import json
import math
import re
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import fdo_compile
import profiles
from common import Command, run
from fdo_cache import Facts, cached
from fdo_program import Program
from fdo_rows import Exact, Instrumented, Perf, Profile, Recording, Row, Sampled

BOLT = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions"]
MAX_HZ = 9973
# A recording with few samples gets them from a low rate, and not from a short run.
MIN_RECORDED_SECONDS = 3
# A recording is repeated at another rate if its samples are further than this from those wanted.
# On a noisy machine the last attempt stands; the tables give its number of samples.
SAMPLES_TOLERANCE = 0.1
RECORDING_ATTEMPTS = 4


@dataclass
class Steps:
    program: Program
    tallyprof: Path

    def binary(self, row: Row) -> Path:
        output = self.program.folder / "bin" / row.name
        if isinstance(row.profile, Sampled) and row.profile.format == "bolt":
            return self.bolted(row.profile, output)
        recipe = self.program.recipe()
        flags = list(row.flags)
        inputs: list[object] = [recipe, *self.program.own_sources()]
        if row.profile:
            profile = self.profile(row.profile)
            flags.append(f"{use_flag(row.profile)}={profile}")
            inputs.append(profile)
        return cached(
            output,
            [*inputs, fdo_compile.version_of(row.compiler), flags],
            lambda path: {"cpu_seconds": fdo_compile.build(recipe, row.compiler, flags, path)},
        )

    def bolted(self, profile: Sampled, output: Path) -> Path:
        binary, data = self.binary(profile.recording.build), self.profile(profile)

        def make(path: Path) -> Facts:
            command = ["llvm-bolt-19", str(binary), "-o", str(path), f"-data={data}", *BOLT]
            return {"cpu_seconds": fdo_compile.invoke(command, str(path.parent))}

        return cached(output, [binary, data, BOLT], make)

    def profile(self, profile: Profile) -> Path:
        match profile:
            case Sampled():
                return self.exported(profile)
            case Perf():
                return self.perf_profile(profile)
            case Exact():
                return self.exact_profile(profile.build)
            case Instrumented():
                return self.instrumented_profile(profile.build)

    def training_inputs(self, binary: Path) -> list[object]:
        """What a run of `binary` on the training input depends on."""
        return [binary, self.program.training, *self.program.workload_files()]

    def instrumented_profile(self, build: Row) -> Path:
        binary = self.binary(build)

        def make(output: Path) -> None:
            with self.program.prepared(binary, self.program.training) as training:
                # By its absolute path, since a program may change its working directory.
                raw = training.scratch / "counters.profraw"
                training.environment["LLVM_PROFILE_FILE"] = str(raw)
                training.execute()
                run("llvm-profdata-19", "merge", "-o", output, raw)

        output = self.program.folder / "profiles" / f"{build.name}.profdata"
        return cached(output, self.training_inputs(binary), make)

    def exact_counts(self, build: Row) -> Path:
        binary = self.binary(build)

        def make(output: Path) -> None:
            with self.program.prepared(binary, self.program.training) as training:
                log = training.scratch / "callgrind.out"
                training.execute(profiles.callgrind_command(log))
                output.write_text(profiles.unsymbolized_profile(log, binary))

        output = self.program.folder / "exact" / f"{build.name}.txt"
        return cached(output, self.training_inputs(binary), make)

    def exact_profile(self, build: Row) -> Path:
        binary, counts = self.binary(build), self.exact_counts(build)
        output = self.program.folder / "profiles" / f"{build.name}-exact.llvm"
        return cached(output, [binary, counts], lambda to: profiles.symbolize(binary, counts, to))

    def sample(self, binary: Path, wanted: int, record: Callable[[int, Command], int]) -> Facts:
        """Repeats the training run under `record(hz, command)`, which gives its sample count."""
        with self.program.prepared(binary, self.program.training) as training:
            seconds = training.execute()
        repeats = math.ceil(max(wanted / MAX_HZ, MIN_RECORDED_SECONDS) / seconds)
        hz = round(wanted / (repeats * seconds))
        for attempt in range(RECORDING_ATTEMPTS):
            with ExitStack() as stack:
                runs = [
                    stack.enter_context(self.program.prepared(binary, self.program.training))
                    for _ in range(repeats)
                ]
                samples = record(hz, ["sh", "-ec", "\n".join(each.shell_line() for each in runs)])
            if abs(samples / wanted - 1) <= SAMPLES_TOLERANCE:
                break
            if attempt + 1 < RECORDING_ATTEMPTS:
                hz = round(hz * wanted / max(samples, wanted / 2))
        return {"samples": samples, "hz": hz, "repeats": repeats}

    def capture(self, recording: Recording, again: bool = False) -> Path:
        binary = self.binary(recording.build)
        output = self.program.folder / "captures" / f"{recording.name}.tally"
        options = recording.options

        def record(hz: int, command: Command) -> int:
            run(self.tallyprof, "record", "-F", hz, *options, "-o", output, "--", *command)
            return int(json.loads(run(self.tallyprof, "info", "--json", output))["samples"])

        inputs = [*self.training_inputs(binary), recording.samples, options]
        return cached(
            output, inputs, lambda _: self.sample(binary, recording.samples, record), again
        )

    def recording_for(self, row: Row, again: bool = False) -> Path | None:
        """The file with the samples behind the row's profile, if that comes from samples."""
        if isinstance(row.profile, Sampled):
            return self.capture(row.profile.recording, again)
        return self.perf_script(row.profile, again) if isinstance(row.profile, Perf) else None

    def exported(self, profile: Sampled) -> Path:
        binary, capture = self.binary(profile.recording.build), self.capture(profile.recording)
        options: Command = ["-f", profile.format, "--binary", binary, *profile.options]

        def make(output: Path) -> None:
            run(self.tallyprof, "export", *options, "-o", output, capture)

        name = profile.recording.name + re.sub(r"[^\w=-]", "-", "".join(profile.options))
        output = self.program.folder / "profiles" / f"{name}.{profile.format}"
        return cached(output, [self.tallyprof, capture, *options], make)

    def perf_script(self, profile: Perf, again: bool = False) -> Path:
        binary = self.binary(profile.build)
        output = self.program.folder / "captures" / f"{profile.build.name}.perf-script"

        def record(hz: int, command: Command) -> int:
            with tempfile.TemporaryDirectory(prefix="bench-fdo-") as work:
                data = Path(work) / "perf.data"
                run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", hz, "-o", data, *command)
                return profiles.write_perf_script(data, output)

        inputs = [*self.training_inputs(binary), profile.samples]
        return cached(output, inputs, lambda _: self.sample(binary, profile.samples, record), again)

    def perf_profile(self, profile: Perf) -> Path:
        binary, script = self.binary(profile.build), self.perf_script(profile)

        def make(output: Path) -> None:
            run(*profiles.profgen_command(binary, script, output))

        output = self.program.folder / "profiles" / f"{profile.build.name}-perf.llvm"
        return cached(output, [binary, script], make)


def use_flag(profile: Profile) -> str:
    if isinstance(profile, Instrumented):
        return "-fprofile-use"
    if isinstance(profile, Sampled) and profile.format == "gcc":
        return "-fauto-profile"
    return "-fprofile-sample-use"
