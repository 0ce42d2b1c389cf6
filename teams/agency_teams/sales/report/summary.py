"""The summary: the answer, why it came out so, what is unusual, and what limits the figures."""

from collections.abc import Iterator
from decimal import Decimal

from agency_kit.causes import Cause
from agency_kit.phrases import part
from agency_kit.reports import Block, Tile
from agency_kit.series import Judged, Move
from agency_kit.spans import DAY, Span
from agency_teams.sales.findings import Comparison, Explanation, Findings, Standing, Unusual
from agency_teams.sales.report.wording import Wording

_MOST_NAMED = 3
_WIDEST_QUOTED = 2
_NOTABLE = Decimal("0.25")  # of the difference
_LEAST_EFFECT = Decimal("0.01")  # of the difference, so that those named add up to it
_NOTABLE_JUMP = Decimal("0.1")  # of the period
_NOTABLE_UNDATED = Decimal("0.01")


def leading(found: Findings, say: Wording) -> Standing:
    """A year that has just ended comes before its last month."""
    year = found.to_date
    ended = year and not year.partial and say.span(year.total).months == 12
    explained = year and any(each.whole in year.comparisons for each in found.explained[:1])
    return year if year and ended and explained else found.headline


def summary(found: Findings, say: Wording) -> Iterator[Block]:
    first = leading(found, say)
    other = found.to_date if first is found.headline else found.headline
    yield Block(text=say.sentences(_lead(first, say), *_denial(found, say)))
    if len(tiles := list(_tiles(first, other, say))) > 1:
        yield Block(tiles=tiles)
    points = [_lead(each, say) for each in found.also_asked]
    points += [say("leader", shares[0].total) for shares in found.mix[: found.ranking]]
    points += _limits(found, say)
    why: list[str] = []
    for explanation in found.explained[:1]:
        why = list(_why(explanation, say))
        if explanation.whole not in first.comparisons and other:
            why.insert(0, _lead(other, say))
            other = None
        elif len(first.comparisons) > 1 and why:
            why[0] = say("against_this", explanation.whole.difference, text=why[0])
    points += why
    points += [_lead(other, say)] if other else []
    points += _judgement(found, say)
    if found.unfinished:
        points.append(say("unfinished", text=_lead(found.unfinished, say)))
    if {c.against for c in found.headline.comparisons} == {"previous"}:
        points.append(
            say("no_year", found.headline.total) * (say.span(found.headline.total).days <= 366)
        )
    yield Block(bullets=list(filter(None, points)))


def _lead(standing: Standing, say: Wording) -> str:
    span = say.fact(standing.total).span
    whole = [c for c in standing.comparisons if say.fact(c.total).span == span]
    parts = [_versus(comparison, say, amount=len(whole) == 1) for comparison in whole]
    opening = say("lead" if span else "lead_undated", standing.total)
    text = say("sentence", text=say.join("comma", [opening, say.join("and", parts)]))
    shortened = [c for c in standing.comparisons if c not in whole]
    alike = (say("like_for_like", c.total, c.base, text=_versus(c, say)) for c in shortened[-1:])
    return say.sentences(text, *alike)


def _versus(comparison: Comparison, say: Wording, *, amount: bool = False) -> str:
    if not say.number(comparison.difference):
        moved = say("moved.level")
    else:
        moved = say.moved(comparison) if amount else part(say.change(comparison), "move")
    if comparison.against == "metric":
        return say("versus_metric", comparison.base, text=moved)
    key = "versus" if say.number(comparison.difference) else "versus_level"
    return say(key, comparison.difference, text=moved)


def _denial(found: Findings, say: Wording) -> Iterator[str]:
    compared = [*found.headline.comparisons, *(each.whole for each in found.explained)]
    signs = {say.fact(comparison.difference).sign for comparison in compared}
    if found.direction and compared and found.direction not in signs:
        yield say("no_fall" if found.direction < 0 else "no_rise")


def _tiles(first: Standing, other: Standing | None, say: Wording) -> Iterator[Tile]:
    total, span = first.total, say.fact(first.total).span
    label = part(total, "heading" if span else "measure")
    yield Tile(label=label, value=part(total, "value"), note=part(total, "measure") if span else "")
    for each in [*first.comparisons, *(other.comparisons[-1:] if other else ())]:
        change, own = say.change(each), say.fact(each.total).span == span
        base = part(each.base, "measure" if each.against == "metric" else "period")
        against = say("tile_against", text=base)
        yield Tile(
            label=against if own else part(change, "heading"),
            value=part(change, "value"),
            note=part(each.difference, "value") * (change != each.difference) if own else against,
        )


def _limits(found: Findings, say: Wording) -> Iterator[str]:
    headline, stock = found.headline, found.inventory
    if not say.fact(headline.total).span:
        return
    if headline.partial:
        yield say("incomplete", found.asked)
    partial = [say.span(s.total) for s in (headline, found.to_date) if s and s.partial]
    yield from (
        say("gaps", text=part(g, "period"))
        for g in found.gaps
        if any(map(say.span(g).overlap, partial))
    )
    if "undated" in stock and abs(say.ratio(stock["undated"], stock["all"])) > _NOTABLE_UNDATED:
        yield say("undated", stock["undated_rows"], stock["undated"])
    compared = [*headline.comparisons, *(found.to_date.comparisons if found.to_date else ())]
    yield from (say("uneven", c.difference) for c in compared if c.uneven)
    if found.swings and found.cadence == "week" and found.grain == "month":
        yield say("uneven_months")
    if not headline.comparisons:
        yield say("no_comparison")


def _why(found: Explanation, say: Wording) -> Iterator[str]:
    if not say.number(found.whole.difference) and not found.causes:
        return
    say = say.about(found.whole.difference)
    causes = [cause_sentence(cause, say) for cause in found.causes[:_MOST_NAMED]]
    sentences = [
        *causes,
        _periods(found, say),
        _orders(found, say),
        _price(found, say),
        _ratio(found, say),
        _movers(found, say),
        _members(found, say),
        say.sentences(*(_related(move, say) for move in found.profit)),
    ]
    yield from filter(None, sentences)


def _related(move: Move, say: Wording) -> str:
    return say("related", move.total, text=part(say.change(move), "move"))


def cause_sentence(cause: Cause, say: Wording) -> str:
    share = say.number(cause.share) if cause.share else 0
    if cause.mix:
        own = say("cause_within", cause.total, cause.base, cause.within) if cause.within else ""
        mix = abs(say.number(cause.mix)) * 4 > abs(say.number(cause.within or cause.mix))
        effects = [own, say("cause_mix", cause.mix) * mix]
        return say("cause_ratio", cause.total, text=say.join("semicolon", effects))
    key = "cause_offset" if share <= 0 else "cause_all" if share > 100 else "cause"
    if not cause.rest:
        key = "cause_alone"
    text = say(key, cause.total, cause.base, cause.share, text=say.moved(cause))
    rest = say.signed("cause_rest", cause.rest) if share > 100 and cause.rest else ""
    return say.sentences(text, rest)


def _periods(found: Explanation, say: Wording) -> str:
    odd = {say.span(judged.total): judged for judged in found.odd_bases}
    if not (bridge := found.bridge("periods")):
        return say.sentences(*(say.signed("odd_base", j.gap) for j in odd.values()))
    *named, rest = bridge.steps
    left = say.ratio(rest.amount, found.whole.difference)
    if left > Decimal("0.4"):
        return ""
    items = say.listed(say("period_item", step.amount) for step in named)
    key = "periods_all" if left < 0 else "periods_most"
    text = say(f"{key}.{'many' if named[1:] else 'one'}", text=items)
    others = say.signed("periods_rest", rest.amount) if left < 0 else ""
    if not odd:
        return say.sentences(text, others)
    first = next(iter(odd.values())).gap
    bases = say.clauses(say.signed("odd_item", judged.gap) for judged in odd.values())
    key = "odd_bases" if len(odd) > 1 else "odd_one"
    return say.sentences(text, say.signed(key, first, text=bases), others)


def _price(found: Explanation, say: Wording) -> str:
    if not (bridge := found.bridge("price")):
        return ""
    volume, *others = bridge.steps
    moves = [say(f"volume.{found.volume_is}", volume.detail)]
    if rate := next((step.detail for step in others if step.detail), ""):
        moves.append(say(f"rate.{found.volume_is}", rate))
    least = abs(say.number(found.whole.difference)) * _LEAST_EFFECT
    effects = (
        say.signed("effect", step.amount, text=step_name(step.name, found, say, "effect_of"))
        for step in bridge.steps
        if abs(say.number(step.amount)) > least
    )
    moved = moves[: 1 if found.volume_is == "revenue" else 2]
    return say("price", text=say.join("and", moved), effects=say.clauses(effects))


def step_name(name: str, found: Explanation, say: Wording, table: str = "step") -> str:
    keys = (f"{table}.{name}_{kind}" for kind in (found.volume_is, found.members_are))
    return say(next(filter(say.knows, keys), f"{table}.{name}"))


def _ratio(found: Explanation, say: Wording) -> str:
    if not (bridge := found.bridge("ratio")):
        return ""
    within, weights = (step.amount for step in bridge.steps)
    mixed = abs(say.number(weights)) > abs(say.number(within))
    return say("ratio_mix" if mixed else "ratio_within", within, weights, bridge.by)


def _orders(found: Explanation, say: Wording) -> str:
    if not (bridge := found.bridge("orders")):
        return ""
    *large, rest = bridge.steps
    items = say.listed(say("order_item", step.detail) for step in large)
    return say.sentences(
        say("orders_many" if large[1:] else "orders_one", text=items),
        say.signed("orders_rest", rest.amount),
    )


def _movers(found: Explanation, say: Wording) -> str:
    """Without a cause, whether the change is even, and else where most of it sits."""
    whole, sign = found.whole, say.fact(found.whole.difference).sign
    tops = [
        next(iter(alike))
        for each in found.breakdowns[:2]
        if (alike := [m for m in each.movers if say.fact(m.difference).sign == sign])
    ]
    if found.causes:
        named = {test.column for c in found.causes for test in say.fact(c.total).where}
        tops = [m for m in tops[: found.asked_by] if say.fact(m.total).where[0].column not in named]
    items = say.join("semicolon", (say.signed("mover_item", move.difference) for move in tops))
    largest = items and say.signed("movers", whole.difference, text=items)
    if found.causes or not found.searched:
        return largest
    return say.sentences(say("even" if found.even else "no_cause"), largest)


def _members(found: Explanation, say: Wording) -> str:
    if not (bridge := found.bridge("members")):
        return ""
    unnamed = bridge.step("unnamed")
    if unnamed and say.ratio(unnamed.amount, found.whole.difference) >= _NOTABLE:
        return say(f"unnamed.{found.members_are}", unnamed.amount)
    steps = [step for step in bridge.steps if step.name in ("gained", "lost")]
    net = sum(say.ratio(step.amount, found.whole.difference) for step in steps)
    if net < _NOTABLE or say.span(found.whole.total).days < 80:
        return ""
    items = (say(f"{s.name}.{found.members_are}", s.amount, s.detail) for s in steps)
    kept = say.signed(f"kept.{found.members_are}", bridge.steps[-1].amount)
    return say("sentence", text=say.join("semicolon", [*items, kept]))


def _judgement(found: Findings, say: Wording) -> Iterator[str]:
    headline = found.headline
    if not found.series or any(c.against == "metric" for c in headline.comparisons):
        return
    if not found.judged:
        yield say("too_short")
        return
    focused = found.period_basis != "none"
    latest = headline.judged
    is_wide = False
    if latest and not say.number(latest.verdict):
        typical = found.typical_move and say("typical", found.typical_move)
        # A very wide range says less than the typical move does.
        is_wide = say.number(latest.high) >= _WIDEST_QUOTED * say.number(latest.low)
        key = "ordinary" if is_wide else "ordinary_range"
        yield say.sentences(say(key, latest.total, latest.low, latest.high), typical)
    unusual = [u for u in found.unusual if is_recent(say.span(u.period.total), found, say)]
    unusual = unusual[-_MOST_NAMED:]
    yield from (_unusual(each, say) for each in reversed(unusual))
    if found.unusual and not unusual:
        yield say("none_recent")
    if earlier := found.unusual[: len(found.unusual) - len(unusual)]:
        periods = (part(each.period.total, "period") for each in earlier[-2 * _MOST_NAMED :])
        yield say("also_unusual", text=say.listed(periods))
    if not found.unusual and not (focused and latest):
        key = "none_unusual_in" if focused else "none_unusual"
        spiked = any(each.odd_bases for each in found.explained)
        yield say("none_unusual_wide" if spiked else key, headline.total)
    if (unusual or is_wide) and not found.seasonal:
        yield say("no_season")
    yield from (hidden_sentence(judged, say) for judged in hidden(found, say)[:2])


def _unusual(unusual: Unusual, say: Wording) -> str:
    judged = unusual.period
    text = say("unusual", judged.verdict, judged.total, judged.expected)
    shift = say.signed("shift", judged.shift) if judged.shift else say("lasting") * judged.lasting
    causes = (say("unusual_cause", c.total, c.base) for c in unusual.causes[:1])
    return say.sentences(text, shift, *causes)


def is_recent(span: Span, found: Findings, say: Wording) -> bool:
    """In the period that was asked for, or in the last year."""
    return (
        found.period_basis != "none" or span.start > say.span(found.headline.total).end - 366 * DAY
    )


def hidden(found: Findings, say: Wording) -> list[Judged]:
    """The largest unusual segment of each recent period whose total is ordinary, the latest first.

    A jump is good news, and often only a bulk order, so it must be larger than a collapse.
    """
    totals = {say.span(entry.total): entry.total for entry in found.series[found.grain]}
    odd = {say.span(each.period.total) for each in found.unusual}
    largest: dict[Span, Judged] = {}
    for judged in found.segments:
        span = say.span(judged.total)
        small_jump = 0 < say.ratio(judged.gap, totals[span]) < _NOTABLE_JUMP
        if span not in odd and is_recent(span, found, say) and not small_jump:
            largest.setdefault(span, judged)
    return list(reversed(largest.values()))


def hidden_sentence(judged: Judged, say: Wording) -> str:
    text = say.signed("hidden", judged.gap, judged.total, judged.expected)
    return say.sentences(text, say("lasting") * judged.lasting)
