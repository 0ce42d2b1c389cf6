"""Signs in a table's rows that a sum counts something twice. Each is too strong to be chance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations, pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agency_kit.dataset import words

_MOST_MEMBERS = 300


@dataclass(frozen=True)
class Sample:
    """Columns of rows in order of time. `values` is what is summed, from the column `name`."""

    times: Sequence[date] | None
    name: str
    values: Sequence[float]
    labels: dict[str, Sequence[Any]]
    identifiers: Sequence[str]
    key: Sequence[str]
    numbers: dict[str, Sequence[float]]
    """The table's other measures."""
    whole: bool
    """Each of its times has all of its rows."""


def _places(*columns: Sequence[Any]) -> dict[tuple[Any, ...], list[int]]:
    places = defaultdict(list)
    for place, member in enumerate(zip(*columns, strict=True)):
        places[member].append(place)
    return places


def repeated_within(sample: Sample) -> str | None:
    """An identifier whose rows share one time and one value, though they differ otherwise.

    A fee that a customer pays each month has several times, and a product's price many buyers.
    """
    for name in sample.identifiers if sample.times else sample.key[:1]:
        places = _places(sample.labels.get(name, ()))
        groups = [
            rows for (member,), rows in places.items() if len(rows) > 1 and member is not None
        ]

        def share_alike(column: Sequence[Any], groups: list[list[int]] = groups) -> float:
            return sum(len({column[row] for row in rows}) == 1 for rows in groups) / len(groups)

        amounts = {sample.values[rows[0]] for rows in groups}
        if len(amounts) < max(3, min(len(groups) / 2, 30)) or share_alike(sample.values) < 0.98:
            continue
        others = [*sample.labels.values(), *sample.numbers.values()]
        # Tickets of one booking also share a price, but then another label fixes the price too.
        priced = any(_fixes(sample, other, name) for other in sample.labels if other != name)
        differ = any(share_alike(other) < 0.5 for other in others)
        if differ and not priced and (not sample.times or share_alike(sample.times) >= 0.98):
            return name
    return None


def _fixes(sample: Sample, label: str, identifier: str) -> bool:
    """Whether each member of a label has one value, though it spans several identifiers."""
    ids, shared = sample.labels[identifier], _places(sample.labels[label]).values()
    groups = [rows for rows in shared if len({ids[row] for row in rows}) > 1]
    alike = sum(len({sample.values[row] for row in rows}) == 1 for rows in groups)
    return len(groups) >= 3 and alike >= 0.9 * len(groups)


def subtotal(sample: Sample) -> tuple[str, Any] | None:
    """A column and its member that equals the sum of some others at every time."""
    if not sample.whole or not sample.values:
        return None
    times: Sequence[date | None] = sample.times or [None] * len(sample.values)
    periods = {at: place for place, at in enumerate(dict.fromkeys(times))}
    at = np.array([periods[time] for time in times])
    for name, column in sample.labels.items():
        members = {member: place for place, member in enumerate(dict.fromkeys(column))}
        if 3 <= len(members) <= _MOST_MEMBERS:
            table = np.zeros((len(periods), len(members)))
            np.add.at(table, (at, np.array([members[member] for member in column])), sample.values)
            named = [isinstance(m, str) and words.says(m, "total", "all") for m in members]
            if (place := _sum_of_others(table, named)) is not None:
                return name, list(members)[place]
    return None


def _sum_of_others(table: NDArray[np.float64], named: list[bool]) -> int | None:
    """In a table of times by members, some of which are `named` like totals."""
    times, members = table.shape
    # The singular values, by a way that is several times as quick and exact enough.
    squares = np.linalg.eigvalsh(table.T @ table if times >= members else table @ table.T)
    sizes = np.sqrt(np.maximum(squares[::-1], 0))
    if times >= members and sizes[-1] > 2e-4 * sizes[0]:
        return None  # no member follows from the others
    if times < 3 or sizes[1] <= 1e-3 * sizes[0]:
        # One set of figures says little, so it takes a total's name, or one of many digits.
        place = int(table.sum(axis=0).argmax())
        own, rest = table[:, place], table.sum(axis=1) - table[:, place]
        parts_of = list(np.delete(table, place, axis=1).T)[:12] if named[place] else []
        subsets = (
            some for size in range(2, len(parts_of) + 1) for some in combinations(parts_of, size)
        )
        if own.any() and any(np.allclose(sum(some), own, rtol=1e-9) for some in subsets):
            return place
        precise = len(f"{own[0]:.2f}".replace(".", "").strip("-0")) >= 3 and members > 3
        distinct = len(set(table[0])) == members and times < 3
        exact = any(np.allclose(rest, depth * own, rtol=1e-9) for depth in (1, 2, 3))
        return place if precise and distinct and exact else None
    places = np.arange(members - 1)
    for place in np.argsort(-np.abs(table).sum(axis=0))[:20]:
        own, others = table[:, place], np.delete(table, place, axis=1)
        if len(set(own)) < 3 or np.count_nonzero(own) < 0.8 * times:
            continue
        # With totals at several depths, the others add up to a multiple of the grand total.
        depths = (1, 2, 3, 4) if np.abs(own).sum() > np.abs(others).sum(axis=0).max() else (1,)
        guesses = [np.full(members - 1, 1 / depth) for depth in depths]
        # A subtotal's parts stand next to it, or are found by solving for them.
        guesses += [
            (places >= low) & (places < high)
            for size in range(2, min(members, 30))
            for low, high in ((place - size, place), (place, place + size))
        ]
        if times > members:
            guesses.append(np.linalg.lstsq(others, own)[0] > 0.4)
        weights = np.array(guesses, float).T
        parts = np.count_nonzero(weights[others.any(axis=0)], axis=0)
        near = np.abs(others @ weights - own[:, None]) <= 2e-4 * np.abs(own[:, None])
        if np.any((parts >= 2) & near.all(axis=0)):
            return int(place)
    return None


def is_level(sample: Sample) -> bool:
    """Whether each thing has one row a time, whose value carries over from the time before."""
    assert sample.times
    names = [name for name, column in sample.labels.items() if len(set(column)) <= len(column) / 3]
    for size in range(3):
        for entity in combinations(names[:8], size):
            columns = [sample.labels[name] for name in entity] or [[None] * len(sample.times)]
            if _all_differ(zip(sample.times, *columns, strict=True)):
                return _carries_over(sample, list(_places(*columns).values()))
    return False


def _all_differ(rows: Iterable[tuple[Any, ...]]) -> bool:
    seen = set()
    for row in rows:
        if row in seen:
            return False
        seen.add(row)
    return True


def _carries_over(sample: Sample, series: list[list[int]]) -> bool:
    assert sample.times
    pairs = [pair for rows in series for pair in pairwise(rows)]
    if len(pairs) < 8:
        return False
    values, (before, after) = np.array(sample.values), np.array(pairs).T
    steps = values[after] - values[before]
    if np.mean(steps == 0) > 0.5 and words.ends_with(sample.name, "level"):
        return True
    if len(set(steps)) < 4:
        return False
    # What came in less what went out is the step.
    flows = [np.array(column)[after] for column in list(sample.numbers.values())[:5]]
    for signs in product((0, 1, -1), repeat=len(flows)):
        moved = sum((sign * flow for sign, flow in zip(signs, flows, strict=True)), steps * 0)
        if any(signs) and np.mean(np.isclose(steps, moved)) >= 0.9 and np.mean(steps != 0) > 0.3:
            return True
    # Or it wanders by small steps that owe nothing to the step before. Noise around a trend or a
    # season takes back half of each step, and takings may well wander.
    days = np.median([sample.times[b].toordinal() - sample.times[a].toordinal() for a, b in pairs])
    both_ways = min(np.mean(steps > 0), np.mean(steps < 0)) > 0.2
    if len(pairs) < 60 or days > 7 or not both_ways or words.says(sample.name, "sales"):
        return False
    spread = np.concatenate(
        [_detrended(values[rows]) for rows in series if len(rows) > 2] or [np.zeros(1)]
    )
    own = [np.diff(values[rows]) - np.diff(values[rows]).mean() for rows in series if len(rows) > 2]
    size = sum(float(each @ each) for each in own)
    echo = sum(float(each[1:] @ each[:-1]) for each in own)
    return bool(0 < size < 0.6 * (spread @ spread) and abs(echo) < 0.2 * size)


def _detrended(values: NDArray[np.float64]) -> NDArray[np.float64]:
    places = np.arange(len(values))
    return values - np.polyval(np.polyfit(places, values, 1), places)
