"""Finds the statements of other sources that bear on a claim's figure."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, islice, product
from typing import TYPE_CHECKING

from agency_teams.research.alignment import align
from agency_teams.research.comparison import compare, names_in_chinese
from agency_teams.research.corpus import Quote, Stance
from agency_teams.research.reading.amounts import Amount
from agency_teams.research.reading.statements import Statement

if TYPE_CHECKING:
    from agency_teams.research.meanings import Meanings

# Per source and key. It keeps the work in step with the sources' size, however alike their rows.
_MOST_CANDIDATES = 40


class Matcher:
    def __init__(self, statements: Sequence[Statement], meanings: "Meanings | None") -> None:
        self.by_place = {statement.quote.place: statement for statement in statements}
        self._index: dict[str, dict[Hashable, list[Statement]]] = {}
        self._sources: dict[Hashable, set[str]] = defaultdict(set)
        for statement in statements:
            subjects = (*(statement.subject or [None]), names_in_chinese(statement))
            for pair in product(statement.words, subjects):
                self._sources[pair].add(statement.quote.source)
            own = self._index.setdefault(statement.quote.source, defaultdict(list))
            for key in _keys(statement) if statement.asserted else ():
                own[key].append(statement)
        figures = (statement.figure for statement in statements)
        money = {f.dimension for f in figures if isinstance(f, Amount) and f.dimension.isupper()}
        self.currency = money.pop() if len(money) == 1 else ""
        self._aligned: dict[object, dict[str, tuple[Stance, Quote]]] = defaultdict(dict)
        for one, stance, other in align(meanings, self.currency) if meanings else ():
            for a, b in ((one, other), (other, one)):
                self._aligned[a.quote.place].setdefault(b.quote.source, (stance, b.quote))

    def evidence(self, claim: Quote) -> Iterator[tuple[Stance, Quote]]:
        """At most one quote from each other source."""
        if (statement := self.by_place.get(claim.place)) is None:
            return
        keys, aligned = _keys(statement), self._aligned.get(claim.place, {})
        for source in (self._possible(statement) | aligned.keys()) - {claim.source}:
            found = self._bearing(statement, keys, source)
            if found["for"]:
                yield "for", found["for"][0].quote
            elif source in aligned and (aligned[source][0] == "for" or not found["against"]):
                yield aligned[source]
            # A source that gives several values for one thing is telling things apart in some
            # way that was not understood.
            elif found["against"] and not any(
                self._bearing(each, _keys(each), each.quote.source)["against"]
                for each in (statement, found["against"][0])
            ):
                yield "against", found["against"][0].quote

    def _possible(self, statement: Statement) -> set[str]:
        """The sources with a statement that shares a word, and is not plainly about another."""
        if not statement.subject:
            return set(self._index)
        subjects = (*statement.subject, None, not names_in_chinese(statement))
        pairs = product(statement.words, subjects)
        return set().union(*(self._sources.get(pair, ()) for pair in pairs))

    def _bearing(
        self, statement: Statement, keys: list[Hashable], source: str
    ) -> dict[Stance, list[Statement]]:
        lists = sorted(filter(None, map(self._index[source].get, keys)), key=len)
        every = chain.from_iterable(lists)
        found: dict[Stance, list[Statement]] = {"for": [], "against": []}
        for other in {id(each): each for each in islice(every, _MOST_CANDIDATES)}.values():
            if other is not statement and (stance := compare(statement, other, self.currency)):
                found[stance].append(other)
        return found


def _keys(statement: Statement) -> list[Hashable]:
    when = statement.period and statement.period.when
    figure = statement.figure
    value = f"{figure.value:.1e}" if isinstance(figure, Amount) else figure.year
    by_word = [
        key for word in sorted(statement.words) for key in ((word, when), (word, value), word)
    ]
    return [(statement.words, when), *by_word]
