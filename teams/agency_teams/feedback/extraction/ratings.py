"""Which column rates the comments, and which way its scale runs. The comments' tone decides."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from agency_kit.embeddings import Vectors

_LEADING = re.compile(r"\s*(\d{1,3}(?:[.,]\d+)?)(?![\d.,])")
_TOPS = (1, 5, 7, 10, 100)
_NAMED, _UNNAMED = 0.15, 0.45
_FEWEST = 30


def rating_of(cell: str) -> float:
    """Of "4", "4.0 out of 5 stars", "4分" or "★★★★☆"; NaN if it is none."""
    if found := _LEADING.match(cell):
        return float(found[1].replace(",", "."))
    return float(cell.count("★") + cell.count("⭐")) or np.nan


def verdicts_of(cells: Sequence[str]) -> Vectors:
    """From -1 for the lowest rating of the scale to 1 for the highest."""
    ratings = np.array(list(map(rating_of, cells)))
    if np.isnan(ratings).all():
        return ratings
    top = next((top for top in _TOPS if top >= np.nanmax(ratings)), np.nanmax(ratings))
    bottom = 1 if top in (5, 7) else 0
    # Six in ten is no praise.
    middle = 0.6 * top if top >= 10 else (top + bottom) / 2
    return np.asarray(np.clip((ratings - middle) / (top - middle), -1, 1))


def choose_rating(
    verdicts: Mapping[str, Vectors], named: Mapping[str, bool], leans: Vectors
) -> tuple[str, int]:
    """The column that best follows `leans`, and -1 if its low numbers are the good ones."""
    best = 0.0, "", 1
    for column, values in verdicts.items():
        known = ~np.isnan(values)
        if known.sum() < _FEWEST or not (values[known].std() and leans[known].std()):
            follows = _NAMED * named[column] * bool(known.any())
        else:
            follows = float(np.corrcoef(values[known], leans[known])[0, 1])
        if abs(follows) >= (_NAMED if named[column] else _UNNAMED):
            best = max(best, (abs(follows) + named[column], column, int(np.sign(follows))))
    return best[1:]
