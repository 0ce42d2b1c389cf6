"""Applies rules.toml to a list of tokens."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from agency_kit.questions.grammar.phrases import Phrases
from agency_kit.questions.tokens import Token
from agency_kit.texts import texts

_ELEMENT = re.compile(r"(\+?)(?:(\w):)?([\w|]+)(\??)")


class _Element(NamedTuple):
    kinds: frozenset[str]
    argument: int | None
    optional: bool
    adjacent: bool


class _Rule(NamedTuple):
    action: str
    elements: tuple[_Element, ...]
    over: frozenset[str]


@cache
def links() -> frozenset[str]:
    return frozenset(texts(__file__, "rules.toml")["links"])


@cache
def _rules() -> list[list[_Rule]]:
    return [
        [
            _Rule(rule["do"], _elements(each), frozenset(rule.get("over", [])))
            for each in rule["match"]
        ]
        for rule in texts(__file__, "rules.toml")["rules"]
    ]


def _elements(pattern: str) -> tuple[_Element, ...]:
    elements, following = [], 0
    for plus, place, kinds, optional in _ELEMENT.findall(pattern):
        argument = None if place == "_" else int(place) - 1 if place else following
        following = following if argument is None else argument + 1
        elements.append(_Element(frozenset(kinds.split("|")), argument, bool(optional), bool(plus)))
    return tuple(elements)


def combine(tokens: list[Token], phrases: Phrases) -> list[Token]:
    for patterns in _rules():
        while rewritten := next(
            (new for p in patterns for new in _rewrites(p, tokens, phrases)), None
        ):
            tokens = rewritten
    return tokens


def _rewrites(rule: _Rule, tokens: list[Token], phrases: Phrases) -> Iterator[list[Token]]:
    kinds = {token.kind for token in tokens}
    if not all(element.optional or element.kinds & kinds for element in rule.elements):
        return
    for start in range(len(tokens)):
        for places in _matches(rule, 0, tokens, start, first=True):
            taken = [place for place in places if place is not None]
            arguments = {
                element.argument: tokens[place]
                for element, place in zip(rule.elements, places, strict=True)
                if element.argument is not None and place is not None
            }
            given = [arguments.get(number) for number in range(max(arguments) + 1)]
            if made := getattr(phrases, rule.action)(*given):
                first, last = taken[0], taken[-1]
                kept = [
                    t
                    for n, t in enumerate(tokens[first:last], first)
                    if n not in taken and t.kind in rule.over
                ]
                whole = [
                    Token(t.kind, t.value, tokens[first].start, tokens[last].end, t.plural)
                    for t in made
                ]
                yield [*tokens[:first], *kept, *whole, *tokens[last + 1 :]]


def _matches(
    rule: _Rule, index: int, tokens: list[Token], at: int, *, first: bool
) -> Iterator[tuple[int | None, ...]]:
    if index == len(rule.elements):
        yield ()
        return
    element = rule.elements[index]
    for place in range(at, len(tokens)):
        kind = tokens[place].kind
        if kind in element.kinds:
            for rest in _matches(rule, index + 1, tokens, place + 1, first=False):
                yield place, *rest
        if first or element.adjacent or not (kind in links() or kind in rule.over):
            break
    if element.optional:
        for rest in _matches(rule, index + 1, tokens, at, first=first):
            yield None, *rest
