"""What a series' stated model expects of a period, from the auditor's own totals.

The author fits the model term by term. Here it is one system of equations, solved outright. Its
settings are taken as given: the drift, the season, and which periods have a term of their own.
"""

from decimal import Decimal
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from agency_kit.facts.definitions import Fact
from agency_kit.metrics.query import Condition
from agency_kit.spans import Span
from agency_teams.audit.recount import Recount

Floats = NDArray[np.float64]


class _Series(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    periods: tuple[Span, ...] = Field(max_length=1000)
    numbers: tuple[int, ...]
    divisors: tuple[int, ...]
    scale: Literal["log", "plain", "share"]
    cycle: int
    drift: float
    season: float
    smooth: float
    width: float
    fade: float
    threshold: float
    floor: float
    outliers: tuple[int, ...]
    shifts: tuple[int, ...]


def expected(fact: Fact, recount: Recount) -> Decimal | None:
    series = _Series.model_validate(recount.sheet.parameters[fact.arguments["series"]])
    place, figure = series.periods.index(fact.span), fact.arguments["figure"]

    def totals(*where: Condition) -> Floats:
        found = recount.series(fact.measure, series.periods, (*fact.among, *where))
        return np.array([float(total or 0) for total in found])

    per = totals() if series.scale == "share" else np.array(series.divisors, float)
    rates = totals(*fact.where) / per
    if series.scale == "log" and rates.min() <= 0:
        return None
    y = np.log(rates) if series.scale == "log" else rates
    y = np.sqrt(y.clip(0)) if series.scale == "share" else y
    if figure == "shift":
        inverse = _inverse(series, series.outliers, series.shifts)
        step = inverse[len(y) + 2 + series.shifts.index(place), : len(y)] @ y
        return Decimal(str(100 * np.expm1(step)))
    # A period is judged without its own term, and a new level's first against the old level.
    outliers = tuple(each for each in series.outliers if each != place)
    shifts = tuple(each + (each == place) for each in series.shifts)
    precision = _inverse(series, outliers, shifts)[: len(y), : len(y)]
    pull, weight = precision[place] @ (y - y.mean()), precision[place, place]
    freedom = len(y) - 3 - len(outliers) - len(shifts)
    others = y.copy()
    others[place] -= pull / weight
    others -= others.mean()
    spread = np.sqrt(max(others @ precision @ others, 0) / freedom / weight)
    reach, gap = max(series.threshold * spread, series.floor), pull / weight
    if figure == "verdict":
        return Decimal(int(np.sign(gap)) if abs(gap) > reach else 0)
    value = y[place] - gap + {"expected": 0, "low": -reach, "high": reach}[figure]
    rate = {"log": np.exp(min(value, 60)), "plain": value, "share": max(value, 0) ** 2}
    return Decimal(str(rate[series.scale] * per[place]))


@lru_cache(maxsize=16)
def _inverse(series: _Series, outliers: tuple[int, ...], shifts: tuple[int, ...]) -> Floats:
    """Of the covariance, bordered by the free terms."""
    t = np.array(series.numbers, float) - series.numbers[0]
    places, apart = np.arange(len(t)), abs(t[:, None] - t[None, :])
    alike = series.smooth * np.exp(-2 * np.sin(np.pi * apart / series.cycle) ** 2 / series.width**2)
    alike += (1 - series.smooth) * (apart % series.cycle == 0)
    covariance = np.identity(len(t)) + series.drift * np.minimum(t[:, None], t[None, :])
    covariance += series.season * alike * (1 - series.fade) ** (apart / series.cycle)
    terms = [
        np.ones(len(t)),
        t / t[-1],
        *(places >= p for p in shifts),
        *(places == p for p in outliers),
    ]
    border = np.column_stack(terms)
    return np.linalg.inv(np.block([[covariance, border], [border.T, np.zeros((len(terms),) * 2)]]))
