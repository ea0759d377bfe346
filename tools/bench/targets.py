"""Figures that are held against limits, and the interleaved trials that give them."""

import random
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from common import note, print_table, with_interval


@dataclass
class Row:
    measure: str
    value: float
    limit: float | None
    detail: str
    shown: str = ""


def ratio_row(
    measure: str, ours: list[float], theirs: list[float], limit: float | None, detail: str
) -> Row:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return Row(measure, statistics.median(ratios), limit, detail, with_interval(ratios))


def in_turns(turns: int, trials: dict[str, Callable[[], float]]) -> dict[str, list[float]]:
    results: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(turns):
        for name in random.sample(list(trials), len(trials)):
            results[name].append(trials[name]())
    return results


def print_targets(rows: Iterable[Row]) -> None:
    table = [["Measure", "Result (95% interval)", "Target", "", "Beside it"]]
    for row in rows:
        note(f"  {row.measure}: {row.value:.4g}")
        verdict = "" if row.limit is None else "met" if row.value <= row.limit else "MISSED"
        limit = "" if row.limit is None else f"{row.limit:.3g}"
        table.append([row.measure, row.shown or f"{row.value:.5g}", limit, verdict, row.detail])
    print_table("Targets", table)
