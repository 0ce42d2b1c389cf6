import math
import random

import pytest

from agency_kit.series.expectation import fit


def fitted(values):
    return fit([math.log(value) for value in values], range(len(values)), 12, 0.08)


def flags(values):
    found = fitted(values)
    gaps = enumerate(zip(map(math.log, values), found.expected, found.reach, strict=True))
    return {t: 1 if y > mean else -1 for t, (y, mean, reach) in gaps if abs(y - mean) > reach}


def growing(months, noise=0.02):
    """With a December at twice the other months."""
    chance = random.Random(5)
    return [
        math.exp(0.03 * t + chance.gauss(0, noise)) * (1 + (t % 12 == 11)) for t in range(months)
    ]


@pytest.mark.parametrize("months", [24, 36, 60])
def test_growth_and_a_yearly_peak_are_not_unusual(months):
    assert flags(growing(months)) == {}


@pytest.mark.parametrize("month", [20, 35, 47])
def test_a_dip_is_flagged_and_its_rebound_is_not(month):
    values = growing(48)
    values[month] *= 0.6
    assert flags(values) == {month: -1}


def test_the_same_dip_is_ordinary_in_a_noisy_series():
    values = growing(48, noise=0.3)
    values[20] *= 0.6
    assert 20 not in flags(values)


def test_a_season_that_turns_sharply_every_year_is_not_unusual():
    values = [value * (6 if 3 <= t % 12 <= 8 else 1) for t, value in enumerate(growing(36, 0.05))]
    assert flags(values) == {}


def test_several_unusual_months_do_not_hide_each_other():
    values = growing(48, noise=0.04)
    for month, factor in ((7, 1.6), (8, 1.6), (21, 0.6), (40, 1.5)):
        values[month] *= factor
    assert flags(values) == {7: 1, 8: 1, 21: -1, 40: 1}


def test_a_lasting_step_is_flagged_once_with_its_size():
    values = [value * (0.5 if t >= 30 else 1) for t, value in enumerate(growing(60))]
    assert flags(values) == {30: -1}
    assert (fitted(values).shifts, fitted(values).outliers) == ((30,), ())
    assert math.exp(fitted(values).steps[0]) == pytest.approx(0.5, abs=0.02)


def test_a_small_move_in_a_flat_series_is_not_flagged():
    assert flags([100] * 10 + [103] + [100] * 10) == {}
    assert flags([100] * 10 + [130] + [100] * 10) == {10: 1}
