"""The two searches, on made-up cubes."""

from itertools import product

import numpy as np
import pytest

from agency_kit.causes.by_cells import search_cells, search_sides
from agency_kit.causes.by_history import History, search_history
from agency_kit.causes.cube import Cube

SIZES = {"region": 4, "category": 5, "channel": 3}
MONTHS, NOW = 13, 6


def cube(**sizes):
    cells = product(*map(range, sizes.values()))
    return Cube.of(dict(zip(sizes, zip(*cells, strict=True), strict=True)))


def segments(found):
    return [dict(each.segment) for each in found]


def against_plan(seed, *planted, even=1.0):
    chance, cells = np.random.default_rng(seed), cube(**SIZES, store=12)
    plan = chance.lognormal(3, 1.5, 720)
    actual = plan * chance.normal(even, 0.05, 720)
    for segment, factor in planted:
        actual[cells.cells(tuple(segment.items()))] *= factor
    return segments(search_cells(cells, actual, plan))


@pytest.mark.parametrize("seed", range(3))
def test_causes_of_one_to_three_columns_are_found_together(seed):
    planted = [
        {"region": 1},
        {"category": 2, "channel": 0},
        {"region": 3, "channel": 1, "store": 7},
    ]
    assert against_plan(seed, *zip(planted, (0.6, 0.5, 0.3), strict=True)) == planted


@pytest.mark.parametrize("even", [1, 0.7])
def test_a_miss_that_every_cell_shares_has_no_cause(even):
    assert against_plan(1, even=even) == []


def test_of_two_members_the_one_that_left_its_plan_is_the_cause():
    found = search_cells(cube(region=2), np.array([100.0, 55]), np.array([100.0, 100]))
    assert segments(found) == [{"region": 1}]


def months(seed, noisy=None):
    """Amounts by month and cell. One region's may swing widely from month to month."""
    chance, cells = np.random.default_rng(seed), cube(month=MONTHS, **SIZES)
    period = np.array(cells.members["month"])[cells.codes.pop("month")]
    amounts = np.tile(chance.uniform(50, 150, 60), MONTHS) * chance.normal(1, 0.08, len(period))
    if noisy is not None:
        amounts *= np.where(cells.cells((("region", noisy),)), 1 + 0.45 * (-1) ** (period // 2), 1)
    return cells, period, amounts


def fall(cells, period, amounts, volumes=None):
    return segments(
        search_history(History(cells, period, MONTHS, amounts, volumes), [NOW], [NOW - 1], -1)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("segment", [{"category": 3}, {"region": 0, "channel": 2}])
def test_a_segment_is_found_and_not_its_parents_or_its_parts(seed, segment):
    cells, period, amounts = months(seed)
    amounts[cells.cells(tuple(segment.items())) & (period == NOW)] *= 0.2
    assert fall(cells, period, amounts) == [segment]


def test_a_fall_of_every_segment_has_no_cause():
    cells, period, amounts = months(1)
    assert fall(cells, period, amounts * np.where(period == NOW, 0.6, 1)) == []


def test_a_segment_that_always_swings_is_no_cause_though_it_moved_most():
    cells, period, amounts = months(1, noisy=2)
    amounts[cells.cells((("channel", 1),)) & (period == NOW)] *= 0.7
    assert fall(cells, period, amounts) == [{"channel": 1}]


def test_a_ratio_falls_with_a_segments_own_ratio_or_with_its_weight():
    cells, period, volumes = months(2)
    own = cells.cells((("category", 1),))
    rates = np.where(own, 0.05, 0.3) + np.random.default_rng(0).normal(0, 0.005, len(own))
    worse = np.where(cells.cells((("region", 3),)) & (period == NOW), rates - 0.1, rates)
    grown = np.where(own & (period == NOW), 3 * volumes, volumes)
    assert fall(cells, period, volumes * worse, volumes) == [{"region": 3}]
    assert fall(cells, period, grown * rates, grown) == [{"category": 1}]
    two = np.isin(period, [NOW - 1, NOW])
    found = search_sides(cells.only(two), period[two] == NOW, (grown * rates)[two], grown[two], -1)
    assert segments(found) == [{"category": 1}]
