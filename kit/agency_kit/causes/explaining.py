"""The few segments that explain a change, as facts."""

from collections.abc import Sequence
from decimal import Decimal

from agency_kit.causes.periods import Periods
from agency_kit.phrases import part
from agency_kit.reports import Export
from agency_kit.series import Base, Id, Measured, Move, Where, total_of
from agency_kit.spans import Span


class Cause(Move):
    """`share` is its percentage of the whole difference, and `fraction` the same for causes.csv."""

    share: Id = ""
    fraction: Id = ""
    rest: Id = ""
    """The difference of everything else."""
    within: Id = ""
    mix: Id = ""
    """For a ratio: what its own ratio's change and its changed weight did to the whole."""


def find_causes(
    measured: Measured,
    span: Span | None,
    base: Base,
    dimensions: Sequence[str],
    history: Periods | None = None,
) -> list[Cause]:
    """Against an earlier period or another metric, the best first. None if the change is even."""
    from agency_kit.causes.search import find_segments

    whole = measured.move(span, base)
    moved = measured.number(whole.difference)
    causes = []
    for where in find_segments(measured, dimensions, _sign(moved), history, span, base):
        cause = Cause(**dict(measured.move(span, base, where)))
        effect = cause.difference
        if ratio := measured.engine.ratio(measured.metric):
            effect = _split_ratio(measured, ratio, cause, whole, span, base, where)
        elif measured.additive:
            rest = f"{whole.difference} - {effect}"
            cause.rest = measured.formula(rest, "signed amount", whole.difference)
        causes.append(_with_share(measured, cause, effect, whole.difference))
    return sorted(causes, key=lambda cause: -measured.number(cause.share) if cause.share else 0)


def causes_against_expected(
    measured: Measured, expected: Id, dimensions: Sequence[str], history: Periods
) -> list[Cause]:
    """For the one period in `history.now`, of which the fact `expected` was expected."""
    from agency_kit.causes.search import find_segments

    total = measured.value(history.spans[history.now[0]])
    gap = measured.formula(f"{total} - {expected}", "signed amount", total)
    causes, whole = [], Span(history.spans[0].start, history.spans[-1].end)
    for where in find_segments(measured, dimensions, _sign(measured.number(gap)), history):
        measured.by_period(history.grain, whole, where)
        cause = Cause(**dict(against_expected(measured, expected, history, where)))
        cause.rest = measured.formula(f"{gap} - {cause.difference}", "signed amount", total)
        causes.append(_with_share(measured, cause, cause.difference, gap))
    return causes


def against_expected(measured: Measured, expected: Id, history: Periods, where: Where = ()) -> Move:
    """A segment is expected to have the share that it has in the periods around."""
    now = measured.value(history.spans[history.now[0]], where)
    if where:
        own, whole = (total_of([measured.value(p, w) for p in history.around]) for w in (where, ()))
        expected = measured.formula(f"{expected} * {own} / {whole}", "amount", now)
    moved = measured.formula(f"{now} - {expected}", "signed amount", now)
    change = measured.formula(f"{moved} / {expected} * 100", "signed percent", now)
    return Move(total=now, base=expected, difference=moved, change=change)


def causes_csv(causes: Sequence[Cause]) -> Export:
    rows = [
        [part(c.total, "segment"), part(c.total), part(c.base), c.fraction and part(c.fraction)]
        for c in causes
    ]
    return Export(name="causes.csv", header=["segment", "actual", "expected", "share"], rows=rows)


def _sign(number: Decimal) -> int:
    return (number > 0) - (number < 0)


def _with_share(measured: Measured, cause: Cause, effect: Id, whole: Id) -> Cause:
    if measured.number(whole):
        cause.share = measured.formula(f"{effect} / {whole} * 100", "percent", cause.difference)
        cause.fraction = measured.formula(f"{effect} / {whole}", "amount", cause.difference)
    return cause


def _split_ratio(
    measured: Measured,
    ratio: tuple[str, str],
    cause: Cause,
    whole: Move,
    span: Span | None,
    base: Base,
    where: Where,
) -> Id:
    """Sets `within` and `mix`, and gives their sum. Mix is against the rest's ratio in the base."""
    if isinstance(base, str):
        return cause.difference
    below, like = measured.of(ratio[1]), cause.difference
    now, before = (f"({below.value(s, where)} / {below.value(s)})" for s in (span, base))
    if None in (measured.total(span, where), measured.total(base, where)):
        own = cause.base if measured.total(span, where) is None else cause.total
    else:
        own = cause.base
        cause.within = measured.formula(f"{now} * {like}", "signed amount", like)
    mix = f"({now} - {before}) * ({own} - {whole.base}) / (1 - {before})"
    cause.mix = measured.formula(mix, "signed amount", like)
    return measured.formula(
        total_of([*filter(None, (cause.within, cause.mix))]), "signed amount", like
    )
