"""A sentence's parts, one for each figure or group of figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise, zip_longest

from agency_teams.research.reading.amounts import Amount
from agency_teams.research.reading.lexicon import Word, content, group_keys, phrases
from agency_teams.research.reading.moments import Moment

_BREAK = re.compile(
    r"[,;，；()（）—]|(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff\0])"
    r"|(?<!research) (?=(?:and|but|while|whereas|which|thanks to|because"
    r"|due to|driven by|according to|compared|versus|against"
    r"|(?:up |down )?from(?= \x01)) )"
)
_ENDS_A_THOUGHT = re.compile(r"(?:[;；]|[\u3400-\u9fff]\s+)$")
_SPANS = ("second",)
_GOES_ON = re.compile(r"(?:\b(?:in|at|across|from|to|of) |[至到])$")
_STATED = re.compile(r"(?:\b(?:is|are|was|were|reached|totall?ed) |[为是达]|达到)$")
_SETS_THE_SCENE = re.compile(r"(?:After|Among|At|For|Over|Within) [^,]*,$")
_SAYS = re.compile(r"\b(?:said|says|reported|showed|shows)\b|显示|表示|称")


@dataclass
class Clause:
    text: str
    start: int
    words: list[Word]
    amounts: list[Amount]
    moments: list[Moment]
    keys: set[str] = field(default_factory=set)
    lead: int = 0
    """Where the parts without a figure start that lead up to it."""

    @property
    def sets_the_scene(self) -> bool:
        """As "After 12 weeks," does for the rest of its sentence. "Over 500 came," is a figure."""
        plain = not any(amount.hedge for amount in self.amounts if not amount.start)
        return not self.start and plain and bool(_SETS_THE_SCENE.match(self.text))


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
    lead = 0

    def join(clause: Clause) -> None:
        for part in waiting:
            clause.keys |= part.keys
            if clause.amounts:
                # A day that stands apart says when a figure was given, and not what it covers.
                clause.moments += (replace(m, as_of=m.as_of or bool(m.day)) for m in part.moments)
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
            part.lead, lead = lead, end
            if part.amounts or not part.keys & group_keys("events") or not clauses:
                join(part)
            clauses.append(part)
        elif not (_aside().match(part.text) or _SAYS.search(part.text)):
            waiting.append(part)
        if _ENDS_A_THOUGHT.search(part.text) and not part.moments:
            waiting.clear()
            lead = end
    if clauses and clauses[-1].amounts:
        join(clauses[-1])
    return clauses


def qualifiers(clause: Clause) -> list[Amount]:
    """Numbers that say which thing is meant: "the top 10", "Pixel 8", "at 5 years", "2号线"."""
    found, opening = [], clause.words[0] if clause.words and not clause.start else None
    for amount, later in zip_longest(clause.amounts, clause.amounts[1:]):
        threshold = later and amount.hedge in ("above", "below")
        if not threshold and (amount.is_money or amount.dimension in ("percent", "points")):
            continue
        before = clause.text[: amount.start - clause.start]
        numbered = clause.text.startswith("号", amount.end - clause.start)
        model = opening and not opening.group and before == f"{opening.text} " and not amount.hedge
        span = amount.dimension in _SPANS and any(a.dimension not in _SPANS for a in clause.amounts)
        # In "900 staff in 40 stores" and "by 20 to 180", the first number is a figure too.
        goes_on = (
            later
            and later.dimension == amount.dimension
            and _GOES_ON.search(clause.text[: later.start - clause.start])
        )
        leads = later and not (goes_on or _STATED.search(before))
        if model or span or leads or numbered or clause.sets_the_scene:
            found.append(amount)
    return found


def qualifier_keys(clause: Clause, but: Amount | None = None) -> set[str]:
    return {f"{a.value.normalize()} {a.dimension}" for a in qualifiers(clause) if a is not but}


def words_for(clause: Clause, amount: Amount) -> set[str]:
    """The clause's words and qualifiers, without the things that its other amounts count."""
    ends = {a.end + 1 for a in clause.amounts if a is not amount and a.dimension == "count"}
    counted = {word.key for word in clause.words if word.start in ends}
    return clause.keys - counted | qualifier_keys(clause, amount)


def counted_by(clause: Clause, amount: Amount) -> str:
    """The key of the first common word after a count: "661 Cracker Barrel stores" counts stores."""
    after = (word for word in clause.words if word.start > amount.end and word.text.islower())
    word = next(after, None) if amount.dimension == "count" else None
    return word.key if word and word.group in ("", "measures") else ""
