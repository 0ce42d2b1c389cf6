"""Pairs the figures that two sources word differently.

Two figures are paired if each is about the nearest in meaning to the other, and no veto applies.
The further apart their values, the nearer their meanings have to be: three digits seldom agree by
chance, but any two numbers differ.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

from agency_teams.research.comparison import compare_figures, priced
from agency_teams.research.corpus import Stance
from agency_teams.research.reading.amounts import Amount
from agency_teams.research.reading.moments import Moment
from agency_teams.research.reading.statements import Statement
from agency_teams.research.vetoes import differ_in_a_word, vetoed

if TYPE_CHECKING:
    from agency_teams.research.meanings import Meanings

Pair = tuple[Statement, Stance, Statement]

_CLOSE, _NEAR = 0.05, 0.25
"""Shares of the larger value."""
_EQUAL_LIKENESS = {1: 0.75, 2: 0.45, 3: 0.3}
"""By the number of digits that agree."""
_CLOSE_LIKENESS, _NEAR_LIKENESS = 0.38, 0.72
_PER_DOUBLING, _FEW_RIVALS = 0.05, 8
"""Among many figures, some lie close in value and meaning by chance."""
_BEHIND_THE_BEST = {"for": 0.3, "against": 0.15}
_ANSWERS, _CLEAR_LEAD, _ANSWERS_LIKENESS = 0.55, 0.04, 0.5
_SAME_NOUN = 0.15
_LARGE = 10_000


def align(meanings: Meanings, currency: str) -> Iterator[Pair]:
    """Agreements come first, and a value that has a partner in a source gets no other there."""
    statements = meanings.statements
    kinds: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, statement in enumerate(statements):
        kinds[_kind(statement.figure)][statement.quote.source].append(place)
    found = [
        candidate
        for by_source in kinds.values()
        for some, others in combinations(by_source.values(), 2)
        for candidate in _candidates(meanings, some, others, currency)
    ]
    found.sort(key=lambda each: (each[1][1] != "for", -each[0]))
    partners: dict[object, object] = {}
    for one, stance, other in [*(pair for _, pair in found), *_rival_answers(meanings, currency)]:
        ends = [(_value(a), b.quote.source) for a, b in ((one, other), (other, one))]
        free = all(partners.get(end, mate) == mate for end, mate in (ends, ends[::-1]))
        if free or stance == "for":
            partners.setdefault(ends[0], ends[1])
            partners.setdefault(ends[1], ends[0])
            yield one, stance, other


def _candidates(
    meanings: Meanings, some: list[int], others: list[int], currency: str
) -> Iterator[tuple[float, Pair]]:
    statements = meanings.statements
    crowding = _PER_DOUBLING * math.log2(max(len(some), len(others), _FEW_RIVALS) / _FEW_RIVALS)
    backward = {
        b: near[0][1] for b, near in zip(others, meanings.nearest(others, some), strict=True)
    }
    for place, near in zip(some, meanings.nearest(some, others), strict=True):
        for mate, likeness in near:
            one, other = statements[place], statements[mate]
            a, b = _figures(one, other, currency)
            if (one.in_table and other.in_table) or not (stance := compare_figures(a, b)):
                continue
            gap = 0 if stance == "for" else _gap(a, b)
            counted = bool(one.counted) and one.counted == other.counted
            digits = min(min(_digits(a), _digits(b)) + counted, 3)
            if stance == "for":
                least = _EQUAL_LIKENESS[digits]
            else:
                least = _CLOSE_LIKENESS if gap <= _CLOSE and digits == 3 else _NEAR_LIKENESS
            by_value = least < _NEAR_LIKENESS
            behind = max(near[0][1], backward[mate]) - likeness
            if (
                gap <= _NEAR
                and likeness + _SAME_NOUN * counted >= least + crowding * by_value
                and behind <= _BEHIND_THE_BEST[stance] + _SAME_NOUN * counted
                and not vetoed(one, stance, other, loosely=by_value)
                and ((digits == 3 and by_value) or not differ_in_a_word(one, stance, other))
            ):
                yield likeness - gap + _SAME_NOUN * counted, (one, stance, other)


def _rival_answers(meanings: Meanings, currency: str) -> Iterator[Pair]:
    """Two sources' clear answers to the question are about one thing, however far apart."""
    statements = meanings.statements
    for scored in meanings.answering:
        by_source = defaultdict(list)
        for place, fit in scored:
            by_source[statements[place].quote.source].append((place, fit))
        answers = [
            best
            for (best, fit), *rest in by_source.values()
            for rivals in [
                (f for n, f in rest if _value(statements[n]) != _value(statements[best]))
            ]
            if fit >= max(_ANSWERS, next(rivals, 0) + _CLEAR_LEAD, scored[0][1] - 0.25)
        ]
        for first, second in combinations(answers, 2):
            one, other = statements[first], statements[second]
            stance = compare_figures(*_figures(one, other, currency))
            if (
                stance
                and meanings.likeness(first, second) >= _ANSWERS_LIKENESS
                and not vetoed(one, stance, other, loosely=True)
                and not differ_in_a_word(one, stance, other)
            ):
                yield one, stance, other


def _figures(
    one: Statement, other: Statement, currency: str
) -> tuple[Amount | Moment, Amount | Moment]:
    """A large sum that counts nothing, as "67.24亿", is in the other's currency."""
    a, b = priced(one, currency), priced(other, currency)
    if isinstance(a, Amount) and isinstance(b, Amount):
        if a.is_money and _is_bare(other):
            return a, replace(b, dimension=a.dimension)
        if b.is_money and _is_bare(one):
            return replace(a, dimension=b.dimension), b
    return a, b


def _is_bare(statement: Statement) -> bool:
    figure = statement.figure
    large = isinstance(figure, Amount) and figure.dimension == "count" and figure.value >= _LARGE
    return large and not statement.counted and statement.quote.figure.endswith(("万", "亿", "n"))


def _kind(figure: Amount | Moment) -> str:
    if isinstance(figure, Moment):
        return "date"
    return "count" if figure.is_money else figure.dimension


def _value(statement: Statement) -> object:
    figure = statement.figure
    return statement.quote.source, figure.when if isinstance(figure, Moment) else figure.value


def _gap(a: Amount | Moment, b: Amount | Moment) -> float:
    if isinstance(a, Amount) and isinstance(b, Amount):
        return float(abs(a.value - b.value) / max(abs(a.value), abs(b.value)))
    return 1


def _digits(figure: Amount | Moment) -> int:
    return max(figure.digits, 1) if isinstance(figure, Amount) else 2 + bool(figure.month)
