"""Numbers that do not add up over time: levels such as stock, and running totals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import Any

import numpy

from agency_kit.dataset.infer.times import Time
from agency_kit.dataset.profile import Column, Profile

_FEWEST_STEPS = 20
_FEWEST_MONTHS = 6


def series_of(table: Profile, time: Time | None) -> list[list[int]]:
    """Each entity's sampled rows by time, if the table has one row for each entity and time."""
    if time is None or time.columns[0].table is not table:
        return []
    labels = [c for c in table.of_kind("category", "identifier") if c.distinct * 2 <= c.filled]
    labels = sorted(labels, key=lambda column: -column.distinct)[:6]
    rows = [row for row, value in enumerate(time.values) if value is not None]
    for key in (key for size in range(4) for key in combinations(labels, size)):
        cells = zip(time.values, *(column.values for column in key), strict=True)
        if _repeats_at_most(cells, 0.01 * table.sampled):
            series = defaultdict(list)
            for row in sorted(rows, key=time.values.__getitem__):
                series[tuple(column.values[row] for column in key)].append(row)
            # Sparse events are unique by chance.
            full = len(rows) >= 0.5 * len(series) * len(set(time.values))
            return list(series.values()) if full or not table.complete else []
    return []


def _repeats_at_most(cells: Iterable[tuple[Any, ...]], most: float) -> bool:
    seen = set()
    for count, cell in enumerate(cells, 1):
        seen.add(cell)
        if count - len(seen) > most:
            return False
    return True


def is_carried_over(column: Column, series: list[list[int]]) -> bool:
    """Whether each value is the one before, plus and minus what other columns say has moved."""
    steps = [pair for rows in series for pair in pairwise(rows)][:500]
    if len(steps) < _FEWEST_MONTHS:
        return False
    before, after = map(list, zip(*steps, strict=True))
    change = column.numbers[after] - column.numbers[before]
    moves = [c.numbers[after] for c in column.table.columns if c.is_number and c is not column][:10]
    sums = [*moves, *(a - b for a, b in combinations(moves, 2))]
    moved = numpy.nan_to_num(change) != 0
    return bool(moved.sum() >= _FEWEST_MONTHS) and any(
        (abs(change - sign * each) < 0.011)[moved].mean() >= 0.95
        for each in sums
        for sign in (1, -1)
    )


def changes_slowly(column: Column, series: list[list[int]]) -> bool:
    """Whether it wanders from its last value, where sales scatter around their usual one."""
    own = [numpy.nan_to_num(column.numbers[rows]) for rows in series if len(rows) >= _FEWEST_STEPS]
    own = [values for values in own if numpy.diff(values).std() > 1e-9]
    if not own or column.least < 0:
        return False
    slow = [abs(numpy.diff(v)).mean() < 0.4 * v.std() and v.mean() > v.std() for v in own]
    steps = [numpy.diff(values) - numpy.diff(values).mean() for values in own]
    # Noise around a trend takes back half of each step, and a season repeats it.
    echo = [(s[1:] * s[:-1]).sum() / max((s * s).sum(), 1e-9) for s in steps]
    return bool(numpy.mean(slow) >= 0.7 and abs(numpy.median(echo)) < 0.2)


def runs_up(column: Column, series: list[list[int]], time: Time) -> bool:
    """Whether it climbs through each year as a year-to-date total would."""
    longest = max(series, key=len, default=[])
    years: list[list[float]] = []
    for value in numpy.nan_to_num(column.numbers[longest]):
        if not years or value < years[-1][-1]:
            years.append([])
        years[-1].append(float(value))
    run = max(years, key=len, default=[])
    if len(run) < _FEWEST_MONTHS or run[0] <= 0:
        return False
    if len(years) == 1:
        # Without a new year to start again from, only sales that add up steadily give it away.
        steps = [(later - earlier) / run[0] for earlier, later in pairwise(run)]
        steady = all(0.6 < step < 1.6 for step in steps)
        return steady and len(set(steps)) > 1 and _month(time.values[longest[0]]) == 1
    starts = numpy.cumsum([len(year) for year in years[:-1]])
    restarts = all(later[0] * 3 < earlier[-1] for earlier, later in pairwise(years))
    yearly = len({_month(time.values[longest[start]]) for start in starts}) == 1
    return restarts and yearly and run[2] > run[0] * 1.8


def _month(value: Any) -> int:
    return int((*value, 0)[1] if isinstance(value, tuple) else value.month)
