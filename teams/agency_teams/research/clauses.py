"""A sentence's parts, one for each figure or group of figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from agency_teams.research.amounts import Amount
from agency_teams.research.lexicon import Word, content, group_keys, phrases
from agency_teams.research.moments import Moment

_BREAK = re.compile(
    r"[,;，；()（）—]|(?<!research) (?=(?:and|but|while|whereas|which|thanks to|because"
    r"|due to|driven by|according to|compared|versus|against"
    r"|(?:up |down )?from(?= \x01)) )"
)
_SAYS = re.compile(r"\b(?:said|says|reported|showed|shows)\b|显示|表示|称")


@dataclass
class Clause:
    text: str
    start: int
    words: list[Word]
    amounts: list[Amount]
    moments: list[Moment]
    keys: set[str] = field(default_factory=set)


@cache
def _aside() -> re.Pattern[str]:
    return re.compile(rf"\s*{phrases('aside').pattern}")


def split_clauses(
    text: str, found: Sequence[Word], amounts: Sequence[Amount], moments: Sequence[Moment]
) -> list[Clause]:
    """One for each part with a figure. Other parts join a neighbour, unless they only comment."""
    edges = [0, *(match.end() for match in _BREAK.finditer(text)), len(text)]
    clauses: list[Clause] = []
    waiting: list[Clause] = []

    def join(clause: Clause) -> None:
        for part in waiting:
            clause.keys |= part.keys
            if clause.amounts:
                clause.moments += part.moments
        waiting.clear()

    for start, end in pairwise(edges):
        inside = [word for word in found if start <= word.start < end]
        part = Clause(
            text[start:end],
            start,
            inside,
            [amount for amount in amounts if start <= amount.start < end],
            [moment for moment in moments if start <= moment.start < end],
            content(inside),
        )
        event = part.keys & group_keys("events") or (part.keys and not amounts)
        if part.amounts or (part.moments and event):
            if part.amounts or not part.keys & group_keys("events") or not clauses:
                join(part)
            clauses.append(part)
        elif not (_aside().match(part.text) or _SAYS.search(part.text)):
            waiting.append(part)
    if clauses and clauses[-1].amounts:
        join(clauses[-1])
    return clauses


def words_for(clause: Clause, amount: Amount) -> set[str]:
    """The clause's words, without the things that its other amounts count."""
    ends = {a.end + 1 for a in clause.amounts if a is not amount and a.dimension == "count"}
    return clause.keys - {word.key for word in clause.words if word.start in ends}
