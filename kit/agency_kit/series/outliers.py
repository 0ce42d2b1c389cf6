"""Which periods are unusual for a series' own trend, season and noise. docs/facts.md has the rule.

Every step uses medians, so that the swings being looked for do not hide themselves.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median

from agency_kit.facts import PER_YEAR, Series, Span

Values = dict[int, float]
"""By the period's number; a period that is not complete is absent."""

_NORMAL = 1.4826  # from a median absolute deviation to a standard deviation
_FEWEST_PAIRS = 6


def judge(totals: Mapping[Span, float], series: Series) -> dict[Span, int]:
    """-1, 0 or 1 for each period: unusually low, ordinary or unusually high. Empty if too few."""
    if len(totals) < series.fewest:
        return {}
    year = PER_YEAR[series.grain]
    numbers = {
        span: round((span.start - series.span.start).days * year / _days(year)) for span in totals
    }
    if min(totals.values()) > 0:
        values = {numbers[span]: math.log(total) for span, total in totals.items()}
    else:
        size = sum(map(abs, totals.values())) / len(totals) or 1
        values = {numbers[span]: total / size for span, total in totals.items()}
    verdicts = _verdicts(_without_trend(values, year), year, series)
    return {span: verdicts[number] for span, number in numbers.items()}


def _days(year: int) -> float:
    return 364 if year == 52 else 365.25


def _verdicts(level: Values, year: int, series: Series) -> dict[int, int]:
    by_season = defaultdict(list)
    for t, value in level.items():
        by_season[t % year].append(value - _around(level, t, -(year // 2), year // 2))
    # Two years agree on a season only as far as the smaller of them; one year shows none.
    season = {p: median([*seen, 0, 0][: max(3, len(seen))]) for p, seen in by_season.items()}
    adjusted = {t: value - season[t % year] for t, value in level.items()}
    residuals = {
        t: value - _around(adjusted, t, -series.reach, series.reach, itself=False)
        for t, value in adjusted.items()
    }
    steps = _differences(level, 1)
    repeats = _differences(steps, year)
    # The residuals understate the noise, as the season was fitted to them. Differences do not.
    plain = max(_spread(residuals.values()), _spread(steps.values()) / math.sqrt(2))
    seasonal = plain
    if len(repeats) >= _FEWEST_PAIRS:
        seasonal = max(_spread(residuals.values()), _spread(repeats.values()) / 2)
    verdicts: dict[int, int] = {}
    for t in sorted(level):
        noise = seasonal if len(by_season[t % year]) > 1 else plain
        limit = max(series.threshold * noise, series.floor)
        # The first period has nothing before it, and a series often starts unevenly.
        verdicts[t] = _beyond(residuals[t], limit if t else limit * 1.5)
        if not verdicts[t] and t - 1 in level and not _beyond(residuals[t - 1], limit):
            # A lasting step leaves no residual, since the median follows it.
            shift = _around(adjusted, t, 0, 2) - _around(adjusted, t - 1, -2, 0)
            jump = _beyond(adjusted[t] - adjusted[t - 1], limit)
            verdicts[t] = jump if jump == _beyond(shift, limit) else 0
    return verdicts


def _without_trend(values: Values, year: int) -> Values:
    slopes = [change / year for change in _differences(values, year).values()]
    if len(slopes) < _FEWEST_PAIRS:
        lags = range(1, year + 1)
        slopes = [change / lag for lag in lags for change in _differences(values, lag).values()]
    slope = median(slopes or [0])
    return {t: value - slope * t for t, value in values.items()}


def _differences(values: Values, lag: int) -> Values:
    return {t: value - values[t - lag] for t, value in values.items() if t - lag in values}


def _around(values: Values, t: int, first: int, last: int, *, itself: bool = True) -> float:
    offsets = (offset for offset in range(first, last + 1) if offset or itself)
    return median([values[t + offset] for offset in offsets if t + offset in values] or [values[t]])


def _spread(values: Iterable[float]) -> float:
    return _NORMAL * median([abs(value) for value in values] or [0])


def _beyond(value: float, limit: float) -> int:
    return (value > limit) - (value < -limit)
