"""What each period of a series should be, given all the others. docs/causes.md has the rule.

A series is a trend, a level that drifts, a season and noise. How much it drifts and how strong its
season is are fitted by restricted likelihood. An unusual period or a change of level then joins
the model as one more free term, so that it neither widens the range nor hides the next one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FEWEST_PERIODS = 8
THRESHOLD = 3.4
"""In standard deviations."""
SEASON_SHAPE = {"smooth": 0.7, "width": 0.7, "fade": 0.005}
"""The part of a season that neighbouring periods share, how far that reaches, and how much of the
season is forgotten in a year."""
# Variances, as multiples of the noise's.
_DRIFTS = (0.0, 0.02, 0.08, 0.3, 1.0, 4.0)
_SEASONS = (0.0, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 400.0)
_SHORTEST_LEVEL = 3
_MOST_TERMS = 8
# Multiples of the threshold: for a shift, for a term after the first, and for one worth a trial.
_SHIFT_BAR, _FURTHER_BAR, _DOUBTFUL = 1.45, 1.45, 0.6
_TINY = 1e-9


@dataclass(frozen=True)
class Fit:
    """Periods are given by their place in the values."""

    drift: float
    season: float
    threshold: float
    outliers: tuple[int, ...]
    shifts: tuple[int, ...]
    """The first period of each new level."""
    expected: Floats
    reach: Floats
    """How far each period may lie from what is expected."""
    steps: tuple[float, ...]
    """The size of each shift."""


def fit(
    values: Sequence[float],
    numbers: Sequence[int],
    cycle: int,
    floor: float,
    threshold: float = THRESHOLD,
) -> Fit:
    """`numbers` count the periods, with gaps where one is missing, and `cycle` make a year.

    A departure smaller than `floor` is never unusual, however quiet the series.
    """
    y, count = np.asarray(values, float), len(values)
    settings, plain = _plain_models(tuple(number - numbers[0] for number in numbers), cycle)
    pulses = np.eye(count)
    terms = np.concatenate([pulses, np.triu(np.ones((count, count)))])
    chosen = _unusual_terms(plain, terms, y, threshold, floor)
    models = plain
    for term in chosen:
        models = models.given(terms[term])
    best = int(np.argmin(models.deviance(models.squares(y))))

    def judged(term: Floats, others: Sequence[int]) -> tuple[float, float]:
        model = _Models(plain.precision[best : best + 1], np.zeros(1), plain.freedom)
        for other in others:
            model = model.given(terms[other])
        size, error, _ = model.trials(term[None], y)
        return float(size[0, 0]), float(error[0, 0])

    sizes, errors, _ = (each[best] for each in models.trials(pulses, y))
    steps = []
    for term in sorted(chosen):
        others, place = [each for each in chosen if each != term], term % count
        if term >= count:
            steps.append(judged(terms[term], others)[0])
            # A new level's first period is held against the old level.
            others.append(term + 1)
        sizes[place], errors[place] = judged(pulses[place], others)
    # Once something unusual is set aside the rest look quieter than they are, so the bar rises.
    if clear := [abs(sizes[term]) / errors[term] for term in chosen if term < count]:
        threshold = max(
            threshold, min(_FURTHER_BAR * threshold, round(0.99 * float(min(clear)), 2))
        )
    return Fit(
        *settings[best],
        threshold,
        outliers=tuple(sorted(term for term in chosen if term < count)),
        shifts=tuple(sorted(term - count for term in chosen if term >= count)),
        expected=y - sizes,
        reach=np.maximum(threshold * errors, floor),
        steps=tuple(steps),
    )


@dataclass(frozen=True)
class _Models:
    """One model for each setting, with its free terms projected out of the precision matrix."""

    precision: Floats
    log_determinant: Floats
    freedom: int

    def given(self, term: Floats) -> _Models:
        pull = self.precision @ term
        weight = pull @ term
        precision = self.precision - pull[:, :, None] * (pull / weight[:, None])[:, None, :]
        return _Models(precision, self.log_determinant + np.log(weight), self.freedom - 1)

    def squares(self, y: Floats) -> Floats:
        return np.asarray(np.maximum(self.precision @ y @ y, _TINY**2))

    def deviance(self, squares: Floats) -> Floats:
        return np.asarray(self.freedom * np.log(squares) + self.log_determinant)

    def trials(self, terms: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """By setting and term, were it added: its size, its standard error and the deviance."""
        pulls = terms @ self.precision
        weights = np.maximum(np.einsum("stp,tp->st", pulls, terms), _TINY)
        sizes = pulls @ y / weights
        squares = np.maximum(self.squares(y)[:, None] - sizes**2 * weights, _TINY**2)
        deviance = (self.freedom - 1) * np.log(squares) + np.log(weights)
        errors = np.sqrt(squares / (self.freedom - 1) / weights)
        return sizes, errors, deviance + self.log_determinant[:, None]


@lru_cache(maxsize=2)
def _plain_models(
    numbers: tuple[int, ...], cycle: int
) -> tuple[list[tuple[float, float]], _Models]:
    t, count = np.array(numbers, float), len(numbers)
    settings = list(product(_DRIFTS, _SEASONS if 1 < cycle < t[-1] else (0.0,)))
    walk, years = np.minimum.outer(t, t), abs(np.subtract.outer(t, t)) / cycle
    smooth, width, fade = SEASON_SHAPE.values()
    near = np.exp(-2 * (np.sin(np.pi * years) / width) ** 2)
    season = (smooth * near + (1 - smooth) * (years % 1 == 0)) * (1 - fade) ** years
    covariances = np.stack([np.eye(count) + d * walk + s * season for d, s in settings])
    # A strong drift or season explains anything away, so each must earn its place.
    penalty = np.array([2.5 * d + 1.5 * np.log1p(s) for d, s in settings])
    models = _Models(np.linalg.inv(covariances), np.linalg.slogdet(covariances)[1] + penalty, count)
    return settings, models.given(np.ones(count)).given(t / t[-1])


def _unusual_terms(
    models: _Models, terms: Floats, y: Floats, threshold: float, floor: float
) -> list[int]:
    """The worst term joins the model, again and again. All up to the last clear one are kept.

    So two unusual periods are found even where each makes the other look like noise.
    """
    count = len(y)
    bars = np.repeat([threshold, threshold * _SHIFT_BAR], count)
    free = np.ones(2 * count, bool)
    free[count : count + _SHORTEST_LEVEL] = free[2 * count - _SHORTEST_LEVEL + 1 :] = False
    tried: list[int] = []
    kept = 0
    for _ in range(min(_MOST_TERMS, count // 7)):
        sizes, errors, deviance = models.trials(terms, y)
        own = deviance.argmin(axis=0), np.arange(2 * count)
        strength = np.where(free & (abs(sizes[own]) > floor), abs(sizes[own]) / errors[own], 0)
        strength /= bars
        if strength.max() < _DOUBTFUL:
            break
        # In two years of months, a high May and a low May are equally odd. Likelihood tells which.
        rivals = strength > 0.75 * strength.max()
        term = int(np.argmin(np.where(rivals, deviance[own] + 4 * (bars > threshold), np.inf)))
        if strength[term] > (_FURTHER_BAR if tried else 1):
            kept = len(tried) + 1
        tried.append(term)
        models, place = models.given(terms[term]), term % count
        free[place] = free[count + place] = False
        if term >= count:
            free[max(term - _SHORTEST_LEVEL + 1, count) : term + _SHORTEST_LEVEL] = False
    return tried[:kept]
