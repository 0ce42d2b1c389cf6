"""One day against the same weekday's normal range. docs/orders.md states the rule."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from statistics import median, quantiles
from typing import Literal

Route = Literal["drop", "no_drop", "inconclusive"]
Reason = Literal[
    "below_range",
    "within_range",
    "above_range",
    "closed_weekday",
    "too_few",
    "short_history",
    "empty",
    "cut_short",
    "stale",
    "unfinished",
]

WEEK = timedelta(weeks=1)
PEER_WEEKS = 8
HISTORY = (12 + PEER_WEEKS) * WEEK

_ROUTES: dict[Reason, Route] = {
    "below_range": "drop",
    "within_range": "no_drop",
    "above_range": "no_drop",
    "closed_weekday": "no_drop",
}
_PEERS, _FEWEST_PEERS = 4, 3
_FEWEST_ORDERS = 10
_DEVIATIONS = 2
_SMALLEST_DROP = 0.1
_WIDEST_REACH = 0.7
# A gap is no accident once this many orders were due in it.
_DUE_IN_CLOSED_DAYS, _DUE_IN_CLOSING_HOURS = 20, 6
_CLOSING_SHARE = 0.15


@dataclass(frozen=True)
class History:
    """`totals` is the judged measure, which is `orders` unless a column is summed."""

    orders: Mapping[date, int]
    totals: Mapping[date, Decimal]
    first: date
    last: date
    """The ends of the whole table, which may lie outside the days that were read."""
    hours: Mapping[date, Mapping[int, int]] = field(default_factory=dict)

    def peers(self, day: date) -> list[date]:
        """The latest same weekdays that traded, oldest first. Holidays would lower the bar."""
        traded = [each for each in same_weekdays(day) if self.orders.get(each)]
        return traded[-_PEERS:]

    @property
    def sparse(self) -> bool:
        return max(self.orders.values(), default=0) < _FEWEST_ORDERS

    def usual(self, peers: list[date]) -> Decimal:
        return median(self.totals[peer] for peer in peers)


@dataclass(frozen=True)
class Assessment:
    reason: Reason
    peers: tuple[date, ...] = ()
    low: Decimal | None = None
    high: Decimal | None = None
    """The normal range's ends, as multiples of the usual figure."""

    @property
    def route(self) -> Route:
        return _ROUTES.get(self.reason, "inconclusive")


def same_weekdays(day: date) -> list[date]:
    return [day - WEEK * weeks for weeks in range(PEER_WEEKS, 0, -1)]


def assess(history: History, day: date, *, finished: bool = True) -> Assessment:
    peers = history.peers(day)
    if history.last < day and not _closed_since(history, day):
        return Assessment("stale")
    if _is_closed(history, day):
        return Assessment("closed_weekday")
    if sum(each >= history.first for each in same_weekdays(day)) < _FEWEST_PEERS:
        return Assessment("short_history")
    if len(peers) < _FEWEST_PEERS or median(history.orders[p] for p in peers) < _FEWEST_ORDERS:
        return Assessment("too_few")
    usual, total = history.usual(peers), history.totals.get(day, Decimal(0))
    known = Assessment("too_few", tuple(peers))
    if not finished or not history.orders.get(day):
        return replace(known, reason="empty" if finished else "unfinished")
    if usual <= 0:
        return known
    below, above = (_DEVIATIONS * side / math.sqrt(usual) for side in _spreads(history, day))
    low = Decimal(f"{min((1 - min(below, _WIDEST_REACH)) ** 2, 1 - _SMALLEST_DROP):.2f}")
    high = Decimal(f"{max((1 + above) ** 2, 1 + _SMALLEST_DROP):.2f}")
    known = replace(known, low=low, high=high)
    # While nothing later has arrived, the rest of the day may only be missing.
    if total < usual * (1 if history.last == day else low) and _ends_early(history, day, peers):
        return replace(known, reason="cut_short")
    if total < usual * low:
        return replace(known, reason="below_range")
    return replace(known, reason="above_range" if total > usual * high else "within_range")


def _is_closed(history: History, day: date) -> bool:
    """Whether the weekday has no orders, in a shop too busy for that to be chance."""
    start = max(history.first, min(day, history.last) - PEER_WEEKS * WEEK)
    days = [start + timedelta(n) for n in range((min(day, history.last) - start).days)]
    own = [each for each in days if each.weekday() == day.weekday()]
    if len(own) < _FEWEST_PEERS or any(map(history.orders.get, own)):
        return False
    due = len(own) * sum(history.orders.get(each, 0) for each in days) / len(days)
    return due >= _DUE_IN_CLOSED_DAYS


def _closed_since(history: History, day: date) -> bool:
    gap = min((day - history.last).days, 7)
    return all(_is_closed(history, day - timedelta(n)) for n in range(gap))


def _spreads(history: History, day: date) -> tuple[float, float]:
    """How far recent days fell below and above their own usual figure, as standard deviations.

    They are measured on square roots, where quiet and busy weekdays scatter about equally. Each
    side has its own, or a season's growth would widen the range downwards too.
    """
    misses = []
    for each, orders in history.orders.items():
        recent = orders and day - HISTORY + PEER_WEEKS * WEEK <= each < day
        if recent and len(peers := history.peers(each)) >= 2:
            misses.append(_root(history.totals[each]) - _root(history.usual(peers)))
    # Deciles leave out the odd days themselves. On a normal curve they lie 1.28 from the middle.
    lowest, *_, highest = quantiles(misses, n=10) if len(misses) > 1 else (0.0, 0.0)
    # A run of bad days moves a decile but not the median, so it cannot hide the next bad day.
    typical = median(map(abs, misses)) / 0.6745 if misses else 0
    below, above = (
        min(max(side / 1.28, 0.75 * typical), 1.25 * typical) for side in (-lowest, highest)
    )
    peers = history.peers(day)
    per_order = float(history.usual(peers)) / median(history.orders[peer] for peer in peers)
    # Chance alone gives 1/2 on this scale, and the usual figure's own error adds to that.
    chance = 0.6 * math.sqrt(per_order)
    return max(below, chance), max(above, chance)


def _root(total: Decimal) -> float:
    return math.sqrt(max(float(total), 0))


def _ends_early(history: History, day: date, peers: list[date]) -> bool:
    if not (hours := history.hours.get(day)):
        return False
    pooled = Counter[int]()
    for peer in peers:
        pooled.update(history.hours.get(peer, {}))
    late = sum(orders for hour, orders in pooled.items() if hour > max(hours))
    if not late or late < _CLOSING_SHARE * pooled.total():
        return False
    return history.orders[day] * late >= _DUE_IN_CLOSING_HOURS * (pooled.total() - late)
