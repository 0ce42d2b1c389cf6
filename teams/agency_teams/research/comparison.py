"""Whether two statements agree, disagree, or cannot be compared. In doubt, they cannot."""

from dataclasses import replace
from decimal import Decimal

from agency_teams.research.corpus import Stance, Total
from agency_teams.research.reading.amounts import Amount
from agency_teams.research.reading.lexicon import group_keys, is_chinese
from agency_teams.research.reading.moments import Moment
from agency_teams.research.reading.statements import Statement
from agency_teams.research.reading.subjects import Keys

_CLOSE = Decimal("0.05")
_LOOSE = Decimal("0.15")
_ANOTHER_SCALE = 90
_MONEY = frozenset(("#revenue", "#profit", "#loss", "#cost", "#debt", "#asset", "#price"))


def compare(one: Statement, other: Statement, currency: str = "") -> Stance | None:
    """Of two statements in the same words. alignment.py pairs those in different words.

    `currency` is the only one that the sources use, which a table's bare sums are taken in.
    """
    if not (one.asserted and other.asserted and _same(one, other)):
        return None
    apart = one.subject and other.subject and one.subject.isdisjoint(other.subject)
    if apart and names_in_chinese(one) == names_in_chinese(other):
        return None
    stance = compare_figures(priced(one, currency), priced(other, currency))
    if stance == "for":
        unshared = all(a.scope - b.words - b.context for a, b in ((one, other), (other, one)))
        marked = modifiers(one) != modifiers(other)
        return stance if _periods_fit(one, other) and not (unshared or marked) else None
    return stance if stance and _exclusive(one, other) else None


def compare_total(claim: Statement, total: Total) -> Stance | None:
    figure = claim.figure
    if not isinstance(figure, Amount):
        return None
    unit = "percent" if total.unit == "%" else total.unit
    if figure.dimension != unit and (unit or figure.dimension == "percent"):
        return None
    cent = Decimal("0.01")
    stance = compare_figures(figure, Amount(0, 0, total.value, cent, cent, 9, figure.dimension))
    return stance if stance == "for" or total.whole else None


def modifiers(statement: Statement) -> Keys:
    """The words that make its figure another figure than the one without them."""
    return (statement.words | statement.scope) & (group_keys("modifiers") | {"#change"})


def priced(statement: Statement, currency: str) -> Amount | Moment:
    figure = statement.figure
    bare = isinstance(figure, Amount) and figure.dimension == "count" and statement.in_table
    if bare and currency and isinstance(figure, Amount) and statement.words & _MONEY:
        return replace(figure, dimension=currency)
    return figure


def compare_figures(a: Amount | Moment, b: Amount | Moment, *, units: bool = True) -> Stance | None:
    """By their values alone."""
    if isinstance(a, Moment) and isinstance(b, Moment):
        clash = any(x and y and x != y for x, y in zip(a.when, b.when, strict=True))
        if a.fiscal != b.fiscal or (
            not clash and bool(a.part) != bool(b.part) and a.month + b.month
        ):
            return None
        return "against" if clash else "for"
    if isinstance(a, Moment) or isinstance(b, Moment) or (units and a.dimension != b.dimension):
        return None
    gap, size = abs(a.value - b.value), max(abs(a.value), abs(b.value))
    if bounds := [amount for amount in (a, b) if amount.hedge in ("above", "below")]:
        if len(bounds) == 2:
            return "for" if a.hedge == b.hedge and not gap else None
        bound, exact = (a, b) if a is bounds[0] else (b, a)
        if (abs(exact.value) >= abs(bound.value)) == (bound.hedge == "above") or not gap:
            return "for" if gap <= size * _LOOSE and gap < bound.rounding * 10 else None
        return (
            "against" if _apart(exact, replace(bound, rounding=size * _CLOSE), gap, size) else None
        )
    rough = "about" in (a.hedge, b.hedge)
    # Rounding explains a gap only if one figure is coarser, and a few thousand may be exact.
    coarse = max(a.rounding, b.rounding) if rough or size >= 10_000 else max(a.step, b.step)
    if not gap or (gap * 2 <= coarse and gap <= size * _CLOSE):
        return "for"
    if rough and gap <= size * _CLOSE * Decimal("0.7"):
        return "for"
    return "against" if _apart(a, b, gap, size) else None


def _apart(a: Amount, b: Amount, gap: Decimal, size: Decimal) -> bool:
    """Further than rounding or a hedge explains, and not as far as a missed "in thousands"."""
    smaller = min(abs(a.value), abs(b.value))
    if smaller and size / smaller >= _ANOTHER_SCALE:
        return False
    if "about" in (a.hedge, b.hedge) and gap <= size * _LOOSE:
        return False
    return gap >= max(a.rounding, b.rounding)


def _periods_fit(one: Statement, other: Statement) -> bool:
    a, b = one.period, other.period
    if a is None or b is None:
        return not any(period and (period.part or period.month) for period in (a, b))
    if a.vague or b.vague:
        return False
    return a.when == b.when


def _exclusive(one: Statement, other: Statement) -> bool:
    """Whether only one of two values can be true."""
    if one.repeatable or other.repeatable or "#forecast" in one.words | one.scope | other.scope:
        return False
    if isinstance(one.figure, Moment):
        return bool(one.words & group_keys("events"))
    if one.scope - other.words - other.context or other.scope - one.words - one.context:
        return False
    a, b = one.period, other.period
    if a is None or b is None:
        return a is b
    return not (a.vague or b.vague) and (a.when, a.fiscal) == (b.when, b.fiscal)


def _extras(one: Statement, other: Statement) -> Keys:
    """The words of `one` that `other` neither says nor takes for granted."""
    extra = one.words - other.words
    if not other.names and other.in_table:  # a table seldom says whose figures it holds
        extra -= one.names & one.context
    return extra - (other.context - group_keys("modifiers") - group_keys("measures"))


def _same(one: Statement, other: Statement) -> bool:
    if one.words - other.words and other.words - one.words:
        return False
    return bool(_measure(one, other)) and not (_extras(one, other) or _extras(other, one))


def _measure(one: Statement, other: Statement) -> Keys:
    """The shared words that say what is measured."""
    shared = one.words & other.words
    sure = one.subject | other.subject | one.names & other.names & (one.context | other.context)
    return shared - sure - group_keys("modifiers") - {"#change"}


def names_in_chinese(statement: Statement) -> bool:
    return is_chinese("".join(statement.names))
