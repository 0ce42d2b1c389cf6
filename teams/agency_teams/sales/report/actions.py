"""What to do about the findings. Each action names its segment and the amount at stake."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from agency_kit.series import Id
from agency_teams.sales.findings import Explanation, Findings
from agency_teams.sales.report.summary import hidden, is_recent
from agency_teams.sales.report.wording import Wording

_MOST = 4
_LEAST = Decimal("0.02")  # of the figure for the period that an action is about
_OF_THE_CHANGE = Decimal("0.3")


class _Action(NamedTuple):
    text: str
    stake: Id
    whole: Id
    """The figure beside which the stake must matter."""


def actions(found: Findings, say: Wording) -> list[str]:
    """The largest stakes first."""
    every = [
        *(a for each in found.explained[:1] for a in _from_change(each, say)),
        *_from_unusual(found, say),
    ]
    if found.loss:
        every.append(_Action(say("act.loss", found.loss[0]), *found.loss))
    matter = [a for a in every if abs(say.number(a.stake)) >= _LEAST * abs(say.number(a.whole))]
    once: dict[object, str] = {}
    for action in sorted(matter, key=lambda action: -abs(say.number(action.stake))):
        fact = say.fact(action.stake)
        once.setdefault((fact.where, fact.span) if fact.where else action.text, action.text)
    return list(once.values())[:_MOST]


def _from_change(found: Explanation, say: Wording) -> Iterator[_Action]:
    whole, say = found.whole, say.about(found.whole.difference)
    if not found.good_if_up:
        return
    size = max(whole.total, whole.base, key=lambda fact: abs(say.number(fact)))
    falling = say.number(whole.difference) < 0
    movers = [
        move
        for each in found.breakdowns[:1]
        for move in each.movers[:1]
        if falling
        and say.ratio(move.difference, whole.difference) >= _OF_THE_CHANGE
        and not (found.even or found.odd_bases)
    ]
    base = say("act.base_metric" if whole.against == "metric" else "act.base", whole.base)
    for move in found.causes[:2] or movers:
        where = say.fact(move.total).where
        if any(test.values == (None,) for test in where):
            continue
        inside = found.focus and say.fact(found.focus).where[:-1] == where
        start = say.signed("act.start", found.focus) if inside else ""
        text = say.sentences(say.signed("act.segment", move.difference, base=base), start)
        yield _Action(text, move.difference, size)
    if not found.causes and not movers and falling and found.even:
        yield _Action(say("act.even", whole.difference), whole.difference, size)
    for name in ("price", "discount", "rate"):
        step = (bridge := found.bridge("price")) and bridge.step(name)
        if (
            step
            and say.number(step.amount) < 0
            and say.knows(key := f"act.{name}_{found.volume_is}")
        ):
            yield _Action(say(key, step.amount), step.amount, size)
    lost = (bridge := found.bridge("members")) and bridge.step("lost")
    # Most customers skip a month now and then, and most ranges of products are renewed.
    if lost and found.largest_lost and say.span(whole.total).days >= 80:
        gained = bridge and bridge.step("gained")
        net = say.number(lost.amount) + (say.number(gained.amount) if gained else 0)
        if found.members_are == "customers" or net < -_LEAST * abs(say.number(size)):
            text = say(
                f"act.lost_{found.members_are}", lost.amount, lost.detail, found.largest_lost
            )
            yield _Action(text, lost.amount, size)
    if bridge := found.bridge("orders"):
        for step in bridge.steps[:1]:
            yield _Action(say("act.order", step.detail), step.detail, size)
    if high := [judged for judged in found.odd_bases if say.number(judged.gap) > 0]:
        items = say.listed(say("act.spike_item", judged.gap) for judged in high)
        yield _Action(say("act.spikes", text=items), high[0].gap, size)


def _from_unusual(found: Findings, say: Wording) -> Iterator[_Action]:
    """Only the last year's can still be acted on."""
    if not found.judged:
        return
    explained = {say.fact(c.total).span for each in found.explained for c in each.causes}
    totals = {say.span(entry.total): entry.total for entry in found.series[found.grain]}
    for unusual in found.unusual:
        judged = unusual.period
        if (span := say.span(judged.total)) in explained or not is_recent(span, found, say):
            continue
        if judged.shift:
            yield _Action(
                say.signed("act.shift", judged.shift, judged.gap), judged.gap, judged.total
            )
        elif unusual.causes:
            gap = unusual.causes[0].difference
            yield _Action(say.signed("act.unusual_segment", gap), gap, judged.total)
        else:
            yield _Action(say.signed("act.unusual", judged.gap), judged.gap, judged.total)
    for judged in hidden(found, say)[:2]:
        span = say.span(judged.total)
        if say.number(judged.gap) < 0 and say.fact(judged.total).where[0].values != (None,):
            yield _Action(say("act.unusual_segment.down", judged.gap), judged.gap, totals[span])
