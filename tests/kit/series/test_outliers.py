import math
import random
from datetime import date

import pytest

from agency_kit.facts import Series, Span, periods_in
from agency_kit.series import judge


def flags(values):
    months = periods_in(Span(date(2015, 1, 1), date(2030, 1, 1)), "month")[: len(values)]
    series = Series(grain="month", span=Span(months[0].start, months[-1].end))
    verdicts = judge(dict(zip(months, values, strict=True)), series)
    return {months.index(month): verdict for month, verdict in verdicts.items() if verdict}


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


def test_a_lasting_step_is_flagged_where_it_happens():
    values = [value * (0.5 if t >= 30 else 1) for t, value in enumerate(growing(60))]
    assert flags(values)[30] == -1
    assert max(flags(values)) < 33


def test_a_small_move_in_a_flat_series_and_any_move_in_a_short_one_are_not_flagged():
    assert flags([100] * 10 + [103] + [100] * 10) == {}
    assert flags([100, 100, 900, 100, 100]) == {}


def test_totals_below_zero_are_judged_too():
    assert flags([100, 104, 98, 101, 97, -80, 103, 99, 102, 100]) == {5: -1}
