"""Causes without a history: a segment is judged by how far single cells scatter.

Each cell's departure from what was expected is relative, so a small segment that is off in every
cell counts for as much as a large one. Segments are fitted as in a stepwise regression.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from agency_kit.causes.cube import Cube, Floats, Found, Mask, Segment

_DEPTH = 3
_MOST_CAUSES = 5
_QUIETEST = 0.005
_CELLS_PER_CLASS, _MOST_CLASSES = 50, 10
_TIE = 1 + 1e-9
_LEAST_MOVE = 0.03
_LEAST_EFFECT = 0.1  # of a ratio's change
_LEAST_GAIN = 0.02  # of the scatter that is left
_MARGIN = 1.5  # standard deviations beyond the largest that chance gives


@dataclass(frozen=True)
class _Candidate:
    segment: Segment
    cells: Mask
    gain: float


def search_sides(
    cube: Cube, now: Mask, amounts: Floats, volumes: Floats | None, direction: int
) -> list[Found]:
    """Each cell lies on one side of a comparison. `volumes` are a ratio's denominators."""
    _, first, places = np.unique(
        cube.grouping(tuple(cube.codes)).of_cell, return_index=True, return_inverse=True
    )
    cube = cube.only(first)

    def sides(values: Floats) -> list[Floats]:
        return [np.bincount(places, values * side).astype(float) for side in (now, ~now)]

    actual, before = sides(amounts)
    if volumes is None:
        return search_cells(cube, actual, before)
    volume, old_volume = sides(volumes)
    if not (volume.sum() and old_volume.sum()):
        return []
    whole = before.sum() / old_volume.sum()
    rates = np.divide(before, old_volume, out=np.full(len(before), whole), where=old_volume != 0)
    scaled = old_volume * volume.sum() / old_volume.sum()
    # A ratio moves with its segments' own ratios, and with their weights.
    effects = actual - volume * rates + (volume - scaled) * (rates - whole)
    found = search_cells(cube, actual, volume * rates) + search_cells(cube, volume, old_volume)
    sizes = {each.segment: direction * effects[cube.cells(each.segment)].sum() for each in found}
    least = _LEAST_EFFECT * abs(effects.sum())
    kept = {each.segment: each for each in found if sizes[each.segment] > least}
    return sorted(kept.values(), key=lambda each: -sizes[each.segment])


def search_cells(cube: Cube, actual: Floats, expected: Floats) -> list[Found]:
    """The segments that depart from what was expected by more than the other cells do."""
    size = abs(actual) + abs(expected)
    used = size > 0
    cube, actual, expected, size = cube.only(used), actual[used], expected[used], size[used]
    if len(size) < 2 or not cube.codes:
        return []
    departure = 2 * (actual - expected) / size
    classes = _size_classes(size)
    tried = sum(np.count_nonzero(np.bincount(g.of_cell)) for g in cube.groupings(_DEPTH))
    chosen: list[_Candidate] = []
    weights = _weights(departure - np.median(departure), classes)
    for _ in range(_MOST_CAUSES):
        if not (best := _best(cube, departure, weights, chosen)):
            break
        trial = [*chosen, best]
        # An early choice was made while the later causes still disturbed it.
        for _ in range(len(chosen)):
            trial = [*trial[1:], _best(cube, departure, weights, trial[1:]) or trial[0]]
        residuals = _residuals(departure, weights, trial)
        freedom = len(size) - len(trial) - 1
        scatter = float(weights @ residuals**2) / max(freedom, 1)
        noise = max(scatter, float(weights.min()) * _QUIETEST**2)
        bar = (math.sqrt(2 * math.log(tried)) + _MARGIN) * (1 + 4 / max(freedom, 1))
        if best.gain < bar**2 * noise or best.gain < _LEAST_GAIN * noise * freedom:
            break
        chosen = [_Candidate(each.segment, each.cells, each.gain / noise) for each in trial]
        weights = _weights(residuals, classes)
    chosen.sort(key=lambda each: -abs((actual - expected)[each.cells].sum()))
    return [Found(each.segment, math.sqrt(each.gain)) for each in chosen]


def _size_classes(size: Floats) -> list[Mask]:
    count = min(max(len(size) // _CELLS_PER_CLASS, 1), _MOST_CLASSES)
    places = np.searchsorted(np.quantile(size, np.arange(1, count) / count), size)
    return [places == place for place in np.unique(places)]


def _weights(residuals: Floats, classes: list[Mask]) -> Floats:
    """Small cells scatter more than large ones, so each class of size has its own variance."""
    weights = np.empty(len(residuals))
    for cells in classes:
        weights[cells] = 1 / max(float(np.mean(residuals[cells] ** 2)), _QUIETEST**2)
    return weights


def _residuals(departure: Floats, weights: Floats, chosen: list[_Candidate]) -> Floats:
    residuals, rest = departure.copy(), np.ones(len(departure), bool)
    for cells in [*(each.cells for each in chosen), rest]:
        if (own := cells & rest).any():
            residuals[own] -= np.average(departure[own], weights=weights[own])
        rest = rest & ~cells
    return residuals


def _best(
    cube: Cube, departure: Floats, weights: Floats, chosen: list[_Candidate]
) -> _Candidate | None:
    """The segment that differs most from the other cells that no cause holds yet."""
    for each in chosen:
        weights = np.where(each.cells, 0, weights)
    weighted, whole = weights * departure, weights.sum()
    best = None
    for grouping in cube.groupings(_DEPTH):
        inside, total = grouping.sums(weights), grouping.sums(weighted)
        outside = whole - inside
        with np.errstate(divide="ignore", invalid="ignore"):
            own, others = total / inside, (weighted.sum() - total) / outside
            gains = (own - others) ** 2 * inside * outside / whole
        apart = (abs(own) > abs(others)) & (abs(own - others) > _LEAST_MOVE)
        gains = np.where(apart & (outside > whole * 1e-9), gains, 0)
        if gains[place := gains.argmax()] > (best.gain * _TIE if best else 0):
            cells = grouping.of_cell == place
            best = _Candidate(cube.segment(grouping.dimensions, cells), cells, gains[place])
    return best
