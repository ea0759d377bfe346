"""Times the builds of a program against each other, and turns the times into speed-ups."""

import random
import statistics
from collections.abc import Sequence
from pathlib import Path

from fdo_program import Program

# CPU seconds by row, one for each turn.
Times = dict[str, list[float]]
RESAMPLES = 1000


def time_in_turns(program: Program, binaries: dict[str, Path], turns: int) -> Times:
    """Each turn runs every build once, in a random order. All must compute the same result."""
    times: Times = {name: [] for name in binaries}
    first_result: tuple[str, str] | None = None
    for _ in range(turns):
        for name in random.sample(list(binaries), len(binaries)):
            with program.prepared(binaries[name], program.timing) as run:
                times[name].append(run.execute())
                result = program.result(run)
            first_result = first_result or (name, result)
            if result != first_result[1]:
                raise SystemExit(f"{program.name}: {name} and {first_result[0]} disagree")
    return times


def fastest_eighth(seconds: Sequence[float]) -> float:
    """Their mean. Whatever else the machine does can only add time, so the fast runs say most."""
    return statistics.fmean(sorted(seconds)[: max(1, round(len(seconds) / 8))])


def estimates(times: Times) -> dict[str, list[float]]:
    """Each row's time, followed by the same figure for each bootstrap resample.

    Whole turns are resampled, so a slow spell of the machine counts alike for all rows.
    """
    turns = range(len(next(iter(times.values()))))
    resamples = [list(turns), *(random.choices(turns, k=len(turns)) for _ in range(RESAMPLES))]
    return {
        name: [fastest_eighth([seconds[turn] for turn in chosen]) for chosen in resamples]
        for name, seconds in times.items()
    }


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% interval of a figure that is followed by its resamples, as in estimates()."""
    cuts = statistics.quantiles(values[1:], n=40)
    return cuts[0], cuts[-1]
