"""Where a drop sits: the hours and members that fell further than the rest, beyond chance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

from agency_kit.facts import Condition
from agency_teams.orders import vocabulary as words
from agency_teams.orders.counts import HOUR
from agency_teams.orders.figures import Figures

# In standard deviations. There are many runs of hours to pick from, so their bar is higher.
_MEMBER_BAR, _HOURS_BAR = 3, 3.5
_LEAST_OF_SHORTFALL = 0.2
_MOST_FINDINGS = 3


@dataclass(frozen=True)
class Finding:
    kind: str
    """`hours`, or the dimension's family."""
    measure: str
    where: Condition
    strength: float

    @property
    def rest(self) -> Condition:
        return self.where.model_copy(update={"operator": "not in"})


def find(figures: Figures) -> list[Finding]:
    """The strongest first. There are none when the drop is spread evenly."""
    found: list[Finding] = []
    for measure, column in figures.counts.dimensions.items():
        if measure == HOUR:
            found += sorted(_hours(figures), key=lambda each: -each.strength)[:1]
        elif not still_filling(figures, measure):
            for member in figures.members(measure):
                where = figures.among(measure, member)
                if (strength := _strength(figures, measure, where)) >= _MEMBER_BAR:
                    found.append(Finding(words.family(column), measure, where, strength))
    return sorted(found, key=lambda each: -each.strength)[:_MOST_FINDINGS]


def still_filling(figures: Figures, measure: str) -> bool:
    """Whether the column is mostly set later, such as a carrier, and so is empty only for now."""
    empty, whole = figures.among(measure, None), figures.total(figures.day, measure)
    usual = figures.expected(measure, empty)
    return figures.total(figures.day, measure, empty) - usual > whole / 4


def _hours(figures: Figures) -> Iterator[Finding]:
    hours = [hour for hour in figures.members(HOUR) if hour]
    for first, last in combinations_with_replacement(range(len(hours)), 2):
        where = figures.among(HOUR, *hours[first : last + 1])
        if (strength := _strength(figures, HOUR, where)) >= _HOURS_BAR:
            yield Finding("hours", HOUR, where, strength)


def _strength(figures: Figures, measure: str, where: Condition) -> float:
    """How far its share of the day fell below its share of the peers, in standard deviations."""
    day, peers = figures.day, figures.peers
    wholes = {each: float(figures.total(each, measure)) for each in (*peers, day)}
    shortfall = float(figures.expected(measure)) - wholes[day]
    lost = float(figures.expected(measure, where) - figures.total(day, measure, where))
    if min(wholes.values()) <= 0 or shortfall <= 0 or lost < _LEAST_OF_SHORTFALL * shortfall:
        return 0
    shares = {each: float(figures.total(each, measure, where)) / wholes[each] for each in wholes}
    now, before = shares.pop(day), list(shares.values())
    if now >= min(before) or now < 0 or max(before) > 1:
        return 0
    # On this scale chance is the same for small and large shares.
    angles = [2 * math.asin(math.sqrt(share)) for share in before]
    mean, orders = sum(angles) / len(angles), figures.history.orders
    chance = 1 / orders[day] + 1 / sum(orders[peer] for peer in peers)
    wander = sum((angle - mean) ** 2 for angle in angles) / (len(angles) - 1)
    return (mean - 2 * math.asin(math.sqrt(now))) / math.sqrt(max(chance, wander))
