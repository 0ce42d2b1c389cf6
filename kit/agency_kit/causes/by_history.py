"""Causes with a history: a segment is judged by how much its part of the whole usually wanders."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agency_kit.causes.cube import Codes, Cube, Floats, Found, Grouping, Mask
from agency_kit.causes.periods import NEIGHBOURS

_DEPTH = 3
_MOST_CAUSES = 3
_MOST_RIVALS = 30
_LEAST_WEIGHT = 0.02
_QUIETEST = 0.002
_LEAST_OF_CHANGE = 0.14
# In standard deviations: against the neighbours, and against a base; and what each further
# dimension and a further cause add, as there are more of those to choose from.
_BAR, _BASE_BAR, _PER_DIMENSION, _FURTHER = 3.1, 3.5, 0.4, 1.0
_RIVAL_BAR, _RIVAL_SIZE = 2.0, 0.4
_COST_OF_DIMENSION = 4.0  # in squared standard deviations
_UNEVENNESS = 0.2  # a cause need not move all its pieces quite alike


@dataclass(frozen=True)
class History:
    """Cells that each lie in one period. Periods are numbered from 0, in order."""

    cube: Cube
    period: Codes
    periods: int
    amounts: Floats
    volumes: Floats | None = None
    """For a ratio, the denominators of the amounts."""
    counted: bool = False
    """The amounts count things, so chance alone moves a share by a known amount."""


def has_large_member(members: Codes, period: Codes, volumes: Floats) -> bool:
    """Given one dimension's cells. Without such a member, the dimension is part of no cause."""
    sizes = abs(volumes)
    return len(members) > 0 and bool(
        (sizes >= _LEAST_WEIGHT * np.bincount(period, sizes)[period]).any()
    )


def search_history(
    history: History, now: Sequence[int], base: Sequence[int], direction: int
) -> list[Found]:
    """The segments whose part moved that way by more than its noise, the clearest first.

    With no `base`, the one period in `now` is held against its neighbours.
    """
    found = _search(history, now, base, direction)
    if history.volumes is None:
        return found
    mixed = _mix(history, history.volumes, now, base, direction)
    return [*(each for each in mixed if each.segment not in {f.segment for f in found}), *found]


def _mix(
    history: History, volumes: Floats, now: Sequence[int], base: Sequence[int], direction: int
) -> list[Found]:
    """The segment whose changed weight did most to move a ratio that way, if it did much."""
    after = np.isin(history.period, now)
    before = np.isin(history.period, base) if base else ~after
    amounts, effects = history.amounts, {}
    if not (volumes @ after and volumes @ before):
        return []
    ratio, old_ratio = (amounts @ side / (volumes @ side) for side in (after, before))
    for way in (-1, 1):
        weights = History(history.cube, history.period, history.periods, volumes)
        for each in _search(weights, now, base, way)[:1]:
            cells = history.cube.cells(each.segment)
            share, old = (volumes @ (cells & side) / (volumes @ side) for side in (after, before))
            own = amounts @ cells / (volumes @ cells or 1)
            effects[each] = (
                direction * (share - old) * (own - old_ratio) / max(1 - float(old), 0.05)
            )
    best = max(effects, key=effects.__getitem__, default=None)
    return [best] if best and effects[best] >= abs(ratio - old_ratio) / 2 else []


def _search(
    history: History, now: Sequence[int], base: Sequence[int], direction: int
) -> list[Found]:
    # One base period has a noise of its own. The median of the neighbours has far less.
    references = [False] * (len(now) == 1 and list(base) in ([], [now[0] - 1])) + [True] * bool(
        base
    )
    for from_base in references:
        rest, found = np.ones(len(history.period), bool), list[Found]()
        while len(found) < _MOST_CAUSES:
            search = _Search(history, rest, list(now), list(base), from_base)
            bar = (_BASE_BAR if from_base else _BAR) + _FURTHER * bool(found)
            if not (cause := search.best(direction, bar)):
                break
            found.append(cause)
            rest = rest & ~history.cube.cells(cause.segment)
        if found:
            return found
    return []


@dataclass(frozen=True)
class _Candidate:
    grouping: Grouping
    place: int
    strength: float
    move: float
    clear: bool

    @cached_property
    def cells(self) -> Mask:
        cells: Mask = self.grouping.of_cell == self.place
        return cells


class _Search:
    """Among the cells in `rest`, which no cause holds yet."""

    def __init__(
        self, history: History, rest: Mask, now: list[int], base: list[int], from_base: bool
    ) -> None:
        self.cube, self.period = history.cube, history.period
        self.now, self.base, self.from_base = now, base, from_base
        self.periods = periods = history.periods
        self.nearest = [
            sorted(range(periods), key=lambda other: abs(other - t))[1 : NEIGHBOURS + 1]
            for t in range(periods)
        ]
        self.parts, self.weights, self.change = self._scaled(history, rest)
        counts = np.bincount(self.period, history.amounts * rest, periods)
        self.trials = max(counts[now].mean(), 1) if history.counted else np.inf

    def _scaled(self, history: History, rest: Mask) -> tuple[Floats, Floats, float]:
        """Each cell's part, on a scale that an even change leaves alone, and its share of the
        volume; and how much the whole changed on that scale."""
        amounts = history.amounts * rest
        sizes = abs(amounts if history.volumes is None else history.volumes * rest)
        totals, volumes, whole = map(self._by_period, (amounts, sizes, history.amounts))
        volumes[volumes == 0] = 1
        weights = sizes / volumes[self.period]
        if history.volumes is not None:
            parts = (amounts - (totals / volumes)[self.period] * sizes) / volumes[self.period]
            whole = whole / np.maximum(self._by_period(abs(history.volumes)), 1e-12)
        elif (totals > volumes / 2).all():
            parts, whole = amounts / totals[self.period], whole / totals[self.now].mean()
        else:
            # Gains and losses nearly cancel, as in a profit, so shares of the total mean nothing.
            parts = amounts
        self.quietest = _QUIETEST * abs(parts).sum() / self.periods or 1
        return parts, weights, float(self._moves(whole[None])[0])

    def _by_period(self, values: Floats) -> Floats:
        return np.bincount(self.period, values, self.periods).astype(float)

    def _series(self, values: Floats, rows: Codes, count: int) -> Floats:
        """By row and period. Cells in row `count` are left out."""
        sums = np.bincount(rows * self.periods + self.period, values, (count + 1) * self.periods)
        return sums.reshape(-1, self.periods)[:count].astype(float)

    def _reference(self, series: Floats) -> Floats:
        if self.from_base:
            return np.asarray(series[:, self.base].mean(axis=1))
        return np.asarray(np.median(series[:, self.nearest[self.now[0]]], axis=1))

    def _moves(self, series: Floats) -> Floats:
        return np.asarray(series[:, self.now].mean(axis=1) - self._reference(series))

    def _noise(self, series: Floats) -> Floats:
        misses = series - np.median(series[:, self.nearest], axis=2)
        if len(self.now) == 1:
            misses = np.delete(misses, self.now, axis=1)
        share = np.clip(self._reference(series), 0, 1)
        variance = np.maximum(np.mean(misses**2, axis=1), 1.2 * share * (1 - share) / self.trials)
        noise = np.maximum(np.sqrt(variance), self.quietest)
        return noise * np.sqrt(1 / len(self.now) + 1 / len(self.base)) if self.from_base else noise

    def _moved(self, direction: int, bar: float) -> Iterator[_Candidate]:
        compared = [
            np.where(np.isin(self.period, side), self.weights, 0) / len(side)
            for side in (self.now, self.base or self.nearest[self.now[0]])
        ]
        for grouping in self.cube.groupings(_DEPTH):
            sizes = np.maximum(*map(grouping.sums, compared))
            large = (sizes >= _LEAST_WEIGHT) & (sizes < 0.999)
            if not (count := int(large.sum())):
                continue
            rows = np.where(large, np.cumsum(large) - 1, count)[grouping.of_cell]
            series = self._series(self.parts, rows, count)
            moves = self._moves(series) * direction
            strength = moves / self._noise(series)
            clear = strength > bar + _PER_DIMENSION * (len(grouping.dimensions) - 1)
            clear &= moves >= _LEAST_OF_CHANGE * abs(self.change) * np.maximum(
                1 - sizes[large], 0.1
            )
            if self.base:
                since = series[:, self.now].mean(axis=1) - series[:, self.base].mean(axis=1)
                strength[since * direction <= 0] = 0
            for row, place in enumerate(np.flatnonzero(large)):
                if strength[row] > _RIVAL_BAR:
                    yield _Candidate(grouping, int(place), strength[row], moves[row], clear[row])

    def best(self, direction: int, bar: float) -> Found | None:
        """A cause also moves the segments that overlap it, so the largest meets its rivals."""
        moved = sorted(self._moved(direction, bar), key=lambda c: (not c.clear, -c.move))
        if not moved or not (best := moved[0]).clear:
            return None
        for rival in moved[:_MOST_RIVALS] * 2:
            alike = rival is not best and rival.move > _RIVAL_SIZE * moved[0].move
            if alike and (rival.cells & best.cells).any() and self._fits_better(rival, best):
                best = rival
        segment = self.cube.segment(best.grouping.dimensions, best.cells)
        return Found(segment, float(best.strength))

    def _fits_better(self, rival: _Candidate, best: _Candidate) -> bool:
        """Two segments cut the cells in four. The better one's pieces moved alike, and so did
        the pieces outside it."""
        rows = rival.cells + 2 * best.cells.astype(np.int64)
        series = self._series(self.parts, rows, 4)
        weights = self._series(self.weights, rows, 4)
        sizes = self._reference(weights)
        sizes = np.where(sizes > 0, sizes, weights.mean(axis=1))
        moves, noise = self._moves(series), self._noise(series)
        noise = np.hypot(noise, _UNEVENNESS * moves)

        def misfit(candidate: _Candidate, inside: list[int], outside: list[int]) -> float:
            total = _COST_OF_DIMENSION * len(candidate.grouping.dimensions)
            for pieces in (inside, outside):
                x, y = sizes[pieces] / noise[pieces], moves[pieces] / noise[pieces]
                total += float(y @ y - ((x @ y) ** 2 / (x @ x) if x.any() else 0))
            return total

        return misfit(rival, [1, 3], [0, 2]) < misfit(best, [2, 3], [0, 1]) - 1e-9
