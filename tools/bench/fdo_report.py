"""The tables of the FDO benchmark."""

import statistics
from collections.abc import Sequence

import profiles
from common import print_table
from fdo_cache import facts_of
from fdo_program import Program
from fdo_rows import Perf, Row, Sampled, recorded_build
from fdo_steps import Steps
from fdo_timing import Times, estimates, interval


def subsets(programs: Sequence[Program]) -> dict[str, list[int]]:
    """The sets of programs that get a mean, as indices."""
    large = [index for index, program in enumerate(programs) if program.is_large]
    everything = {f"all {len(programs)}": list(range(len(programs)))}
    is_mixed = 0 < len(large) < len(programs)
    return {f"{len(large)} large": large, **everything} if is_mixed else everything


def has_overlap(row: Row) -> bool:
    """Exact counts come through llvm-profgen, so only LLVM's format can be compared with them."""
    is_sampled = isinstance(row.profile, Sampled) and row.profile.format == "llvm"
    return is_sampled or isinstance(row.profile, Perf)


def overlap_scores(steps: Steps, row: Row) -> tuple[float, float]:
    build = recorded_build(row)
    assert row.profile and build
    exact = profiles.read_lines(steps.exact_profile(build))
    sampled = profiles.read_lines(steps.profile(row.profile))
    return profiles.overlap(exact, sampled), profiles.called_cold(exact, sampled)


def print_samples(all_steps: Sequence[Steps], rows: Sequence[Row]) -> None:
    table = [["Row", *(steps.program.name for steps in all_steps)]]
    for row in rows:
        facts = [facts_of(path) for steps in all_steps if (path := steps.recording_for(row))]
        if facts:
            table.append([row.name, *(f"{x['samples']:,} at {x['hz']} Hz" for x in facts)])
    if table[1:]:
        print_table("Samples in each recording", table)


def print_overlaps(all_steps: Sequence[Steps], rows: Sequence[Row]) -> None:
    sets = subsets([steps.program for steps in all_steps])
    table = [["Row", *(steps.program.name for steps in all_steps), *sets]]
    for row in filter(has_overlap, rows):
        scores = [overlap_scores(steps, row) for steps in all_steps]
        for members in sets.values():
            overlaps, colds = zip(*(scores[index] for index in members), strict=True)
            scores.append((statistics.fmean(overlaps), statistics.fmean(colds)))
        table.append([row.name, *(f"{overlap:.1%} ({cold:.1%})" for overlap, cold in scores)])
    if table[1:]:
        print_table("Overlap with exact counts (and the share of executions wrongly at 0)", table)


def print_build_costs(all_steps: Sequence[Steps], rows: Sequence[Row]) -> None:
    table = [["Row", *(steps.program.name for steps in all_steps)]]
    for row in rows:
        costs = [facts_of(steps.binary(row))["cpu_seconds"] for steps in all_steps]
        table.append([row.name, *(f"{seconds:.0f}" for seconds in costs)])
    print_table("CPU seconds that each build took", table)


def with_interval(values: Sequence[float], format: str) -> str:
    low, high = interval(values)
    return f"{values[0]:{format}} ({low:{format}} to {high:{format}})"


def print_speed_ups(programs: Sequence[Program], rows: Sequence[Row], times: list[Times]) -> None:
    """Every figure is a list here: its value, and then its bootstrap resamples."""
    seconds = [estimates(each) for each in times]
    speed_ups = {
        row.name: [
            [base / own for base, own in zip(each[row.baseline], each[row.name], strict=True)]
            for each in seconds
        ]
        for row in rows
        if row.name != row.baseline
    }

    def geomean(name: str, members: list[int]) -> list[float]:
        columns = zip(*(speed_ups[name][index] for index in members), strict=True)
        return [statistics.geometric_mean(column) for column in columns]

    def share(row: Row, members: list[int]) -> str:
        if row.peer not in speed_ups or geomean(row.peer, members)[0] <= 1:
            return ""
        pairs = zip(geomean(row.name, members), geomean(row.peer, members), strict=True)
        return with_interval([(own - 1) / (peer - 1) for own, peer in pairs], ".0%")

    sets = subsets(programs)
    by_program = [["Row", *(program.name for program in programs)]]
    headings = [f"{figure}, {name}" for name in sets for figure in ("Geomean", "Share")]
    summary = [["Row", *headings, "Slower than -O2"]]
    for row in (row for row in rows if row.name in speed_ups):
        by_program.append([row.name, *(with_interval(x, ".3f") for x in speed_ups[row.name])])
        cells = [row.name]
        for members in sets.values():
            cells += [with_interval(geomean(row.name, members), ".3f"), share(row, members)]
        slower = [
            program.name + ("" if interval(values)[1] < 1 else " (within noise)")
            for program, values in zip(programs, speed_ups[row.name], strict=True)
            if values[0] < 1
        ]
        summary.append([*cells, ", ".join(slower)])
    turns = len(times[0][rows[0].name])
    print_table(
        f"Speed-up over -O2: fastest eighth of {turns} runs, with 95% intervals", by_program
    )
    print_table("Geomeans, and their share of instrumented PGO's gain", summary)
