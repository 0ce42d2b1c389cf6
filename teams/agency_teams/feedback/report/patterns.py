"""Whether a problem is growing, and where it sits. Both go by its share of the complaints, which
does not depend on how many comments were collected when or where."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from agency_teams.feedback.report.findings import Mention, Row

_FEWEST = 5
_CLEAR = 3.0
"""In standard errors. Many pairs are tried, so two would often be reached by chance."""
_TIMES, _NOTABLE = 1.5, 0.25
_ONE_DAY, _FEWEST_DAYS = 0.25, 14


class Concentration(NamedTuple):
    """`group` is a place in `Row.groups`."""

    group: int
    member: str


def middle_day(rows: Sequence[Row]) -> str:
    """The first day of the later half of the time; empty if the dates can show no trend."""
    days = Counter(row.day for row in rows if row.day)
    if len(days) < 2 or is_bunched(rows):
        return ""
    first, last = (date.fromisoformat(day) for day in (min(days), max(days)))
    middle = (first + (last - first) / 2).isoformat()
    return min(day for day in days if day > middle)


def is_bunched(rows: Sequence[Row]) -> bool:
    """Whether one day of many has so many comments that it must be the day of their collection."""
    days = Counter(row.day for row in rows if row.day)
    return len(days) >= _FEWEST_DAYS and max(days.values()) > _ONE_DAY * days.total()


def trend(own: Sequence[Mention], every: Sequence[Mention], middle: str) -> int:
    """1 if its share of the complaints clearly grew, -1 if it clearly shrank, or 0."""
    mine, all_ = (Counter(row.day >= middle for row, _ in some if row.day) for some in (own, every))
    for later, sign in ((True, 1), (False, -1)):
        if middle and _excess(mine[later], all_[later], mine.total(), all_.total()):
            return sign
    return 0


def concentration(own: Sequence[Mention], every: Sequence[Mention]) -> Concentration | None:
    """The variant, channel or such that has most clearly more than its share of these."""
    mine, all_ = (
        Counter(
            Concentration(*cell) for row, _ in some for cell in enumerate(row.groups) if cell[1]
        )
        for some in (own, every)
    )
    excess = {
        where: _excess(count, all_[where], len(own), len(every))
        for where, count in mine.items()
        if count >= _NOTABLE * len(own)
    }
    return max(filter(excess.__getitem__, excess), key=excess.__getitem__, default=None)


def _excess(hits: int, size: int, all_hits: int, whole: int) -> float:
    """How far `hits` of `size` exceeds the rate in the rest of the whole; 0 unless clearly."""
    if hits < _FEWEST or size == whole or all_hits == whole:
        return 0
    rate, inside, outside = all_hits / whole, hits / size, (all_hits - hits) / (whole - size)
    errors = (inside - outside) / (rate * (1 - rate) * (1 / size + 1 / (whole - size))) ** 0.5
    return errors if errors >= _CLEAR and inside >= _TIMES * outside else 0
