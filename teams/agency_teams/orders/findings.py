"""Where a drop sits: the segments and hours that fell further than the rest, beyond chance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from statistics import fmean, variance

from agency_kit.causes import causes_against_expected
from agency_kit.metrics import Split
from agency_kit.metrics.names import telling_dimensions
from agency_kit.series import Id, Move
from agency_kit.spans import Span
from agency_teams.orders.figures import Figures, hours

_HOURS_BAR = 3.5  # standard deviations; there are many runs of hours to pick from
_LEAST_OF_SHORTFALL = 0.2
_MOST_FINDINGS = 3
_MOST_CANDIDATES, _MOST_DIMENSIONS = 20, 6
_ORDERS_PER_MEMBER = 8


@dataclass(frozen=True)
class Finding:
    kind: str
    """`hours`, or the role of the segment's first dimension."""
    move: Move
    rest: Id
    """The difference of all other orders."""
    hours: range = range(0)


def dimensions_of(figures: Figures) -> list[str]:
    """Those that are set when an order is placed, and have enough orders in each member."""
    description, weeks = figures.facts.engine.dataset.description, figures.weeks
    named = [split.column for split in figures.counts.query.splits if split.column]
    telling = telling_dimensions(figures.facts.engine, figures.measured.metric)
    others = [name for name in telling if description.dimensions[name].role != "status"]
    most = sum(figures.history.orders.get(day.start, 0) for day in weeks.spans) / _ORDERS_PER_MEMBER
    found = []
    for column in list(dict.fromkeys(named + others))[:_MOST_CANDIDATES]:
        figures.measured.read_ahead("day", Split(column=column), weeks.spans, weeks.where)
        *before, now = (figures.measured.by(column, day) for day in weeks.spans)
        members = {name for day in (now, *before) for name in day}
        # A carrier, say, is filled in later, and so is empty only for now.
        empty = [
            float(d.get(None) or 0) / float(sum(filter(None, d.values())) or 1)
            for d in (now, *before)
        ]
        if column in named or (1 < len(members) <= most and empty[0] - fmean(empty[1:]) < 0.25):
            found.append(column)
        if len(found) == _MOST_DIMENSIONS:
            break
    return found


def find(figures: Figures, dimensions: list[str]) -> list[Finding]:
    """The steepest fall first. There are none when the drop is spread evenly."""
    measured, known = figures.measured, figures.facts.engine.dataset.description.dimensions
    found = list(_hours(figures))
    for cause in causes_against_expected(measured, figures.usual(), dimensions, figures.weeks):
        first = known.get(figures.sheet.facts[cause.total].where[0].column)
        found.append(Finding((first and first.role) or "other", cause, cause.rest))
    return sorted(found, key=lambda each: (measured.number(each.move.change), bool(each.hours)))[
        :_MOST_FINDINGS
    ]


def _hours(figures: Figures) -> Iterator[Finding]:
    by_day, weeks = figures.history.hours, figures.weeks
    used = sorted({hour for day in weeks.spans for hour in by_day.get(day.start, {})})
    runs = (range(first, last + 1) for first, last in combinations_with_replacement(used, 2))
    strength, run = max(
        ((_strength(figures, run), run) for run in runs), key=lambda e: e[0], default=(0, range(0))
    )
    if strength >= _HOURS_BAR:
        orders = figures.orders
        orders.by_period("day", Span(weeks.spans[0].start, figures.day), hours(*run))
        whole, move = figures.move(measured=orders), figures.move(hours(*run), orders)
        rest = orders.formula(
            f"{whole.difference} - {move.difference}", "signed amount", whole.total
        )
        yield Finding("hours", move, rest, run)


def _strength(figures: Figures, run: range) -> float:
    """How far these hours' share of the day fell below the peers', in standard deviations."""
    days = [figures.history.hours.get(day, {}) for day in (figures.day, *figures.peers)]
    wholes = [sum(day.values()) for day in days]
    if min(wholes) <= 0:
        return 0
    now, *before = (sum(day.get(h, 0) for h in run) / sum(day.values()) for day in days)
    usual = fmean(wholes[1:])
    lost = fmean(before) * usual - now * wholes[0]
    if now >= min(before) or lost < _LEAST_OF_SHORTFALL * (usual - wholes[0]):
        return 0
    # On this scale chance is the same for small and large shares.
    angles = [2 * math.asin(math.sqrt(share)) for share in before]
    chance = 1 / wholes[0] + 1 / sum(wholes[1:])
    return (fmean(angles) - 2 * math.asin(math.sqrt(now))) / math.sqrt(
        max(chance, variance(angles))
    )
