"""Derived facts, by the name of their method. docs/causes.md defines each."""

import math
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from statistics import median

from agency_kit.facts.definitions import Fact
from agency_kit.spans import Span
from agency_kit.tables import duplicates_sql, identifier
from agency_teams.audit.recount import Recount


def _expected(fact: Fact, recount: Recount) -> Decimal | None:
    from agency_teams.audit.expectations import expected

    value, said = expected(fact, recount), fact.number
    # Two routes through floating point agree only so far.
    near = (
        value is not None
        and said is not None
        and math.isclose(value, said, rel_tol=1e-6, abs_tol=1e-6)
    )
    return said if near else value


def _span(first: str, last: str) -> Span:
    return Span(date.fromisoformat(first), date.fromisoformat(last))


def _effect(fact: Fact, recount: Recount) -> Decimal | None:
    """A step of a bridge, over the members of one dimension."""
    effect, by = fact.arguments["effect"], [fact.arguments["by"]]

    def sides(metric: str) -> list[dict[object, Decimal]]:
        found = (recount.by(metric, s, fact.among + fact.where, by) for s in (fact.span, fact.base))
        return [{name: value or Decimal(0) for (name,), value in each.items()} for each in found]

    if effect == "rate":
        (amounts, old_amounts), (volumes, old_volumes) = (
            sides(fact.arguments[side]) for side in ("above", "below")
        )
        both = [name for name, volume in volumes.items() if volume > 0 < old_volumes.get(name, 0)]
        now = sum((amounts.get(name, 0) for name in both), Decimal(0))
        before = (old_amounts.get(n, Decimal(0)) * volumes[n] / old_volumes[n] for n in both)
        return Decimal(now) - sum(before, Decimal(0))
    now_by, before_by = sides(fact.measure)
    gained, lost = (
        now_by.keys() - before_by.keys() - {None},
        before_by.keys() - now_by.keys() - {None},
    )
    figures = {
        "gained": sum(now_by[name] for name in gained),
        "lost": -sum(before_by[name] for name in lost),
        "gained_count": len(gained),
        "lost_count": len(lost),
    }
    return Decimal(figures[effect])


def _typical_move(fact: Fact, recount: Recount) -> Decimal | None:
    pairs = fact.arguments["pairs"]
    spans = [_span(*pair[at : at + 2]) for pair in pairs for at in (0, 2)]
    totals = [v or Decimal(0) for v in recount.series(fact.measure, spans, fact.among + fact.where)]
    return median(
        abs(100 * now / before - 100) for now, before in zip(totals[::2], totals[1::2], strict=True)
    )


def _usual(fact: Fact, recount: Recount) -> Decimal | None:
    """The median of some days, times any `level`. A range of counts is rounded inwards."""
    days = [_span(day, day) for day in fact.arguments["days"]]
    totals = recount.series(fact.measure, days, fact.among + fact.where)
    level = Decimal(fact.arguments.get("level", 1))
    value = median(total or Decimal(0) for total in totals) * level
    if fact.arguments.get("whole"):
        return Decimal(math.ceil(value) if level < 1 else math.floor(value))
    return value


def _repeats(fact: Fact, recount: Recount) -> Decimal | None:
    """How many of a file's rows repeat an earlier one or, as an amount, what they are worth."""
    summed = recount.resolved.metric(fact.measure).aggregates[0]
    if not (file := recount.resolved.dataset.sources[summed.table].file):
        return None
    figure = "count(*)" if fact.style == "count" else f"sum({recount.resolved.operand(summed)})"
    rows = duplicates_sql(file.rules, file.raw.table)
    return Decimal(
        str(recount.db.rows(f"SELECT {figure} FROM ({rows}) {identifier(summed.table)}")[0][0] or 0)
    )


METHODS: dict[str, Callable[[Fact, Recount], Decimal | None]] = {
    "effect": _effect,
    "expected": _expected,
    "repeats": _repeats,
    "typical_move": _typical_move,
    "usual": _usual,
}
