"""Finds the statements of other sources that bear on a claim's figure."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from agency_teams.research.amounts import Amount
from agency_teams.research.comparison import compare
from agency_teams.research.corpus import Quote, Stance
from agency_teams.research.statements import Statement

# Per source and key. It keeps the work in step with the sources' size, however alike their rows.
_MOST_CANDIDATES = 40


class Matcher:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.by_place = {statement.quote.place: statement for statement in statements}
        self._index: dict[str, dict[Hashable, list[Statement]]] = {}
        for statement in statements:
            own = self._index.setdefault(statement.quote.source, defaultdict(list))
            for key in _keys(statement) if statement.asserted else ():
                own[key].append(statement)
        figures = (statement.figure for statement in statements)
        money = {f.dimension for f in figures if isinstance(f, Amount) and f.dimension.isupper()}
        self.currency = money.pop() if len(money) == 1 else ""

    def evidence(self, claim: Quote) -> Iterator[tuple[Stance, Quote]]:
        """At most one quote from each other source."""
        if (statement := self.by_place.get(claim.place)) is None:
            return
        for source in self._index.keys() - {claim.source}:
            found = self._bearing(statement, source)
            if found["for"]:
                yield "for", found["for"][0].quote
            # A source that gives several values for one thing is telling things apart in some
            # way that was not understood.
            elif found["against"] and not any(
                self._bearing(each, each.quote.source)["against"]
                for each in (statement, found["against"][0])
            ):
                yield "against", found["against"][0].quote

    def _bearing(self, statement: Statement, source: str) -> dict[Stance, list[Statement]]:
        index = self._index[source]
        lists = sorted(filter(None, map(index.get, _keys(statement))), key=len)
        every = (other for listed in lists for other in listed)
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
