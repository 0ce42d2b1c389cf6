"""Reads words such as "only the urgent ones over $100" as conditions on facets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from agency_services.planner.restrictions.facets import Facet
from agency_services.planner.restrictions.tokens import Phrase, Token, find, phrase_of, wordings

_INVERSE = {"gt": "le", "ge": "lt", "lt": "ge", "le": "gt"}
_MOST_DIGITS = 30
_MOST_TOKENS = 200

Conditions = dict[Facet, dict[str, Any]]
"""The comparisons that each facet must meet. A value to equal is an `in` of one."""


@dataclass(frozen=True)
class Vocabulary:
    """The words that a deed accounts for without any condition."""

    job: frozenset[str]
    """Those of its agent's name."""
    nouns: Sequence[Phrase]
    """The names for its items."""
    known: frozenset[int]
    """The places in the goal of the words that its agents know, and of its parameters' values."""
    describing: frozenset[int]
    """Those of them that may stand before a name for the items."""


@dataclass
class Selection:
    conditions: Conditions = field(default_factory=dict)
    is_rest: bool = False
    speaks_of_rest: bool = False
    """Also true for "not the others", which says nothing new."""
    unread: list[Token] = field(default_factory=list)
    """The words that nothing accounts for."""
    limiting: list[Token] = field(default_factory=list)
    """Those of them that plainly restrict the deed."""
    aims: list[Token] = field(default_factory=list)
    """Unknown words for where it lands or what it makes."""
    excludes: bool = False


@dataclass
class _Test:
    facet: Facet
    operator: str
    value: Any
    place: range
    negated: bool = False


def narrow(conditions: Conditions, more: Conditions) -> bool:
    """Adds `more`. False if no single `when` can say both."""
    for facet, comparisons in more.items():
        own = conditions.setdefault(facet, {})
        for name, operand in comparisons.items():
            if name not in own or own[name] == operand:
                own[name] = operand
            elif name == "not" and own[name].keys() == operand.keys() == {"in"}:
                own[name] = {"in": list(dict.fromkeys(own[name]["in"] + operand["in"]))}
            else:
                return False
    return True


def as_when(comparisons: dict[str, Any]) -> Any:
    """In the shortest form, as a person would write it."""
    short = {k: as_when(v) if k == "not" else v for k, v in comparisons.items()}
    if short.keys() == {"not"} and isinstance(short["not"], bool):
        return not short["not"]
    return short["in"][0] if short.keys() == {"in"} and len(short["in"]) == 1 else short


def read_selection(
    tokens: Sequence[Token], facets: Sequence[Facet], vocabulary: Vocabulary, *, has_verb: bool
) -> Selection:
    """`has_verb` is false for a phrase that is added to a deed: "…, but not the closed ones"."""
    if len(tokens) > _MOST_TOKENS:  # nobody chooses items in so many words, but a text may be long
        unread = [token for token in tokens if token.start not in vocabulary.known]
        return Selection(unread=unread, limiting=unread)
    return _Reader(tokens, facets, vocabulary, has_verb).read()


class _Reader:
    def __init__(
        self, tokens: Sequence[Token], facets: Sequence[Facet], words: Vocabulary, has_verb: bool
    ) -> None:
        self.tokens, self.facets, self.words, self.has_verb = tokens, facets, words, has_verb
        self.used: set[int] = set()
        self.tests: list[_Test] = []
        self.muddled: set[int] = set()
        """Places whose words are known, but cannot be put together."""
        self.nouns = {at for place in self._find(words.nouns, wordings("items")) for at in place}

    def read(self) -> Selection:
        aims = self._destinations()
        self._read_comparisons()
        self._read_members(aims)
        rest = self._take(wordings("rest"))
        excludes = self._read_negations(rest)
        self._check_joints()
        limits = self._take(wordings("limits"))
        for test in self.tests:
            self._take(test.facet.names)
        self._take(*map(wordings, ("harmless", "both", "but", "destinations", "labelled", "items")))
        describing = self._describing()
        left = self.muddled | {
            at
            for at, token in enumerate(self.tokens)
            if at not in self.used | self.nouns
            and token.start not in (self.words.describing if at in describing else self.words.known)
        }
        conditions = self._conditions(left)
        first = min((place.start for place in (*limits, *excludes)), default=len(self.tokens))
        if any(self.tokens[place.start].key in "的才" for place in (*limits, *excludes)):
            first = 0  # such a word ends its condition
        unread = sorted(left - aims)
        limiting = [at for at in unread if at >= first or at in describing | self.muddled]
        return Selection(
            conditions,
            is_rest=bool(rest) and not (excludes and not self.tests),
            speaks_of_rest=bool(rest),
            unread=[self.tokens[at] for at in unread],
            limiting=[self.tokens[at] for at in limiting],
            aims=[self.tokens[at] for at in sorted(left & aims)],
            excludes=bool(excludes),
        )

    def _find(self, *lists: Iterable[Phrase]) -> list[range]:
        return list(find(self.tokens, [phrase for each in lists for phrase in each]))

    def _take(self, *lists: Iterable[Phrase]) -> list[range]:
        taken = []
        for place in self._find(*lists):
            if self.used.isdisjoint(place):
                self.used.update(place)
                taken.append(place)
        return sorted(taken, key=lambda place: place.start)

    def _ends_at(self, at: int, name: str) -> bool:
        return any(place.stop == at for place in self._find(wordings(name)))

    def _destinations(self) -> set[int]:
        """What follows "to" or "as", up to a word that restricts, unless it names the items."""
        lists = ("limits", "excludes", "before.gt", "before.ge", "before.lt", "before.le")
        stops = {place.start for place in self._find(*map(wordings, lists), [("for",), (",",)])}
        found: set[int] = set()
        inner = {at for place in self._find(*map(wordings, lists)) for at in place}
        for place in self._find(wordings("destinations")):
            end = min((at for at in stops if at >= place.stop), default=len(self.tokens))
            phrase = {*range(place.stop, end)}
            labels = self._ends_at(place.start, "labelled") and place.start > 1
            if not (labels or phrase & self.nouns or place.start in inner):
                found |= phrase
        return found

    def _read_comparisons(self) -> None:
        for at, token in enumerate(self.tokens):
            digits = token.key.replace(",", "")
            if not digits.lstrip("-").replace(".", "").isdecimal() or len(digits) > _MOST_DIGITS:
                continue
            signs = [p for p in self._find(wordings("currencies")) if at in (p.stop, p.start - 1)]
            start = min([at, *(place.start for place in signs)])
            stop = max([at + 1, *(place.stop for place in signs)])
            ways = [
                (name, place)
                for name in _INVERSE
                for side in ("before", "after")
                for place in self._find(wordings(f"{side}.{name}"))
                if (place.stop == start if side == "before" else 0 <= place.start - stop <= 1)
            ]
            if not ways:
                continue
            name, way = max(ways, key=lambda each: len(each[1]))
            place = range(min(start, way.start), max(stop, way.stop))
            if facet := self._measure(at, is_money=bool(signs)):
                value = float(digits) if "." in digits else int(digits)
                self.tests.append(_Test(facet, name, value, place))
                self.used.update({*range(start, stop), *way})
            elif token.start not in self.words.known:
                self.muddled.update(place)
            else:
                self.used.update(way)  # the number is a parameter's value

    def _measure(self, at: int, *, is_money: bool) -> Facet | None:
        """The one that is named nearest to a number, or else the only one that it can be of."""
        measures = [f for f in self.facets if f.is_measure and (f.is_money or not is_money)]
        places = [(f, p) for f in measures for p in self._find(f.names) if self.nouns.isdisjoint(p)]
        if places:
            nearest = min(abs(place.start - at) for _, place in places)
            return _nearest([f for f, place in places if abs(place.start - at) == nearest])
        return _nearest(measures)

    def _read_members(self, aims: set[int]) -> None:
        found: dict[range, list[tuple[Facet, Any, bool]]] = {}
        for facet in self.facets:
            for phrase, value in facet.members:
                opposite = (phrase_of(f"un{phrase[0]}")[0], *phrase[1:]) if phrase else ()
                for place in self._find([phrase]):
                    found.setdefault(place, []).append((facet, value, False))
                for place in self._find([opposite] * (value is True)):
                    found.setdefault(place, []).append((facet, value, True))
        for place in sorted(found, key=len, reverse=True):
            if {*place} & (self.used | aims) or self._is_the_job(place):
                continue
            named = [each for each in found[place] if self._is_named_beside(each[0], place)]
            meant = _nearest([each[0] for each in named or found[place]])
            if meant is None:
                self.muddled.update(place)
                continue
            _, value, negated = next(each for each in found[place] if each[0] is meant)
            self.tests.append(_Test(meant, "in", value, place, negated))
            self.used.update(place)
        self.tests.sort(key=lambda test: test.place.start)

    def _is_named_beside(self, facet: Facet, place: range) -> bool:
        return any(
            name != place and abs(name.start - place.start) <= 3 for name in self._find(facet.names)
        )

    def _is_the_job(self, place: range) -> bool:
        """To file_bug, "a bug" is what it makes, but "the bugs" and "bug tickets" are chosen."""
        own = [self.tokens[at] for at in place]
        if not all(
            t.key in self.words.job or (t.start in self.words.known and t.key > "\u3400")
            for t in own
        ):
            return False
        before = self.tokens[place.start - 1].key if place.start else ""
        after = self.tokens[place.stop].key if place.stop < len(self.tokens) else ""
        chosen = before == "the" or place.stop in self.nouns or after in ("的", "类")
        return self.has_verb and not chosen

    def _read_negations(self, rest: list[range]) -> list[range]:
        """Turns tests around, and returns the places of the words that leave something out."""
        for test in self.tests:
            broad = self._ends_at(test.place.start, "excludes")
            for place in self._find(wordings("opposites")):
                if place.stop == test.place.start and not broad and self.used.isdisjoint(place):
                    test.negated ^= True
                    self.used.update(place)
                    break
        behind, ahead = self._take(wordings("excludes_before")), self._take(wordings("excludes"))
        if not (self.has_verb or ahead or behind or self._find(wordings("limits"))):
            ahead = [place for place in self._find(wordings("but")) if not place.start]
        ends = self._negation_ends(ahead)
        for place in ahead + behind * (not ahead):
            end = ends.get(place, len(self.tokens))
            tests = [test for test in self.tests if place.start < test.place.start < end]
            if place in behind or not (tests or self.has_verb or rest):
                tests = [test for test in self.tests if test.place.start < place.start]
            for test in tests:
                test.negated ^= True
            if not tests and not rest and self.tests:
                self.muddled.update(place)
            # "Not the urgent billing ones" leaves a choice that no `when` can say.
            for first, second in pairwise(tests):
                if first.facet is not second.facet and not self._are_alternatives(first, second):
                    self.muddled.update(place, first.place, second.place)
                if first.facet is second.facet and first.operator != "in":
                    self.muddled.update(place, first.place, second.place)
        return ahead + behind

    def _negation_ends(self, negations: list[range]) -> dict[range, int]:
        """In "not A and not B" each has its own test. "Except A that is not B" is refused."""
        ends = {}
        for first, second in pairwise(negations):
            if any(first.start < test.place.start < second.start for test in self.tests):
                ends[first] = second.start
                words = [self.tokens[place.start].key for place in (first, second)]
                alike = words[0] == words[1] or words[1] == "nor"
                if not alike or self._ends_at(second.start, "either"):
                    self.muddled.update(first, second)
        return ends

    def _are_alternatives(self, first: _Test, second: _Test) -> bool:
        """As in "urgent or large" and "the urgent and the large ones"."""
        gap = range(first.place.stop, second.place.start)
        if any(place.start in gap for place in self._find(wordings("either"))):
            return True
        joints = [place.start for place in self._find(wordings("both")) if place.start in gap]
        return bool(joints) and any(at > joints[0] for at in self.nouns)

    def _check_joints(self) -> None:
        """Tests of different facets must all hold, so they cannot be alternatives."""
        for first, second in pairwise(self.tests):
            same = first.facet is second.facet and first.operator == second.operator == "in"
            if not (same or (first.negated and second.negated)) and self._are_alternatives(
                first, second
            ):
                self.muddled.update(range(first.place.start, second.place.stop))
        if len(self.tests) > 1:
            self._take(wordings("either"))

    def _describing(self) -> set[int]:
        """The places of the words that stand right before a name for the items."""
        small = {
            p.start for p in self._find(wordings("harmless"), wordings("limits")) if len(p) == 1
        }
        small -= {at for at, token in enumerate(self.tokens) if token.key in ("s", "的", "类")}
        stops = (
            small | self.nouns | {at for at, t in enumerate(self.tokens) if t.key in self.words.job}
        )
        found = set()
        for noun in self.nouns - {at for place in self._find(wordings("items")) for at in place}:
            at = noun - 1
            while at >= 0 and at not in stops:
                found.add(at)
                at -= 1
        return found

    def _conditions(self, left: set[int]) -> Conditions:
        conditions: Conditions = {}
        for test in self.tests:
            if test.operator != "in":
                more = {_INVERSE[test.operator] if test.negated else test.operator: test.value}
            elif test.negated:
                more = {"not": {"in": [test.value]}}
            else:
                conditions.setdefault(test.facet, {}).setdefault("in", []).append(test.value)
                continue
            if not narrow(conditions, {test.facet: more}):
                left.update(test.place)
        return conditions


def _nearest(facets: Sequence[Facet]) -> Facet | None:
    """None if two are equally near."""
    least = min((facet.distance for facet in facets), default=0)
    found = {facet: None for facet in facets if facet.distance == least}
    return next(iter(found)) if len(found) == 1 else None
