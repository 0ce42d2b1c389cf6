"""The history by which a change is judged."""

from dataclasses import dataclass

from agency_kit.series import Coverage, Where
from agency_kit.spans import Cadence, Span, periods_in

NEIGHBOURS = 6
"""So many of the nearest periods say what is usual."""
_LONGEST_IN_DAYS = 100


@dataclass(frozen=True)
class Periods:
    """The periods whose noise judges a change. `now` and `base` are places among them."""

    grain: Cadence
    spans: list[Span]
    now: list[int]
    base: list[int]
    where: Where = ()
    """Narrows the query to these periods, where others lie between them."""
    counted: bool = False
    """The metric counts things, so a quiet period's shares are known to be less steady."""

    @property
    def around(self) -> list[Span]:
        """The neighbours of the first period in `now`."""
        nearest = sorted(range(len(self.spans)), key=lambda place: abs(place - self.now[0]))
        return [self.spans[place] for place in nearest[1 : NEIGHBOURS + 1]]


def history_of(
    coverage: Coverage, span: Span, base: Span | None, year_starts: int = 1
) -> Periods | None:
    """Whole periods around a comparison or, where those are too few, its own days."""
    sides = [span, *filter(None, [base])]
    grains: list[Cadence] = (
        ["month", "week"] if coverage.cadence in ("day", "week") else [coverage.cadence]
    )
    for grain in grains:
        whole = list(filter(coverage.complete, periods_in(coverage.extent, grain, year_starts)))
        now, before = ([i for i, p in enumerate(whole) if s and s.holds(p)] for s in (span, base))
        fits = [sum(whole[i].days for i in each) for each in (now, before)][: len(sides)]
        if len(whole) > NEIGHBOURS and fits == [side.days for side in sides]:
            nearest = sorted(range(len(whole)), key=lambda i: abs(i - now[0]))[: 2 * NEIGHBOURS + 1]
            first, last = min(*nearest, *now, *before), max(*nearest, *now, *before)
            now, before = ([i - first for i in each] for each in (now, before))
            return Periods(grain, whole[first : last + 1], now, before)
    if not base or coverage.cadence != "day" or span.days > _LONGEST_IN_DAYS:
        return None
    days = [Span(day, day) for day in coverage.days if any(s.holds(Span(day, day)) for s in sides)]
    now, before = ([i for i, day in enumerate(days) if side.holds(day)] for side in sides)
    return Periods("day", days, now, before) if min(len(now), len(before)) > NEIGHBOURS else None
