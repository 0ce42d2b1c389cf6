"""The team's phrases, with the facts that choose between them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

from agency_kit.facts import Fact, FactSheet
from agency_kit.phrases import Phrases
from agency_kit.series import Id, Move
from agency_kit.spans import Span
from agency_teams.sales.findings import Findings

_TEAM = str(Path(__file__).parent)


class Wording(Phrases):
    def __init__(self, found: Findings, sheet: FactSheet, **slots: str) -> None:
        slots |= Phrases(_TEAM, found.language).entry(f"grain.{found.grain}")
        super().__init__(_TEAM, found.language, **slots)
        self.sheet, self._found = sheet, found

    def about(self, difference: Id) -> "Wording":
        """These phrases, with `$noun` for that fall or rise."""
        key = "gap_noun" if self.fact(difference).against else "noun"
        return Wording(self._found, self.sheet, noun=self.signed(key, difference))

    def fact(self, name: Id) -> Fact:
        return self.sheet.facts[name]

    def number(self, name: Id) -> Decimal:
        return self.fact(name).number or Decimal(0)

    def span(self, name: Id) -> Span:
        span = self.fact(name).span
        assert span
        return span

    def signed(self, key: str, /, *facts: Id, **slots: str) -> str:
        """`key.down` or `key.up`, by the sign of the first fact."""
        return self(f"{key}.{'down' if self.number(facts[0]) < 0 else 'up'}", *facts, **slots)

    def has_percent(self, move: Move) -> bool:
        """A loss or an empty base makes nonsense of a percentage, and so does a rate of a rate."""
        assert self.sheet.described
        rate = self.sheet.described.description.metrics[self.fact(move.total).measure].unit == "%"
        return (
            not rate and self.fact(move.change).value is not None and self.number(move.total) >= 0
        )

    def change(self, move: Move) -> Id:
        return move.change if self.has_percent(move) else move.difference

    def moved(self, move: Move) -> str:
        """Such as "down $564K (7.6%)"."""
        if not self.number(move.difference):
            return self("moved.level")
        percent = self.signed("moved.percent", move.change) if self.has_percent(move) else ""
        return self.signed("moved", move.difference) + percent

    def finds(self, kind: str, text: str) -> bool:
        """Whether a model's text has one of the catalogue's words of that kind."""
        words = "|".join(self.entry(f"model_words.{kind}"))
        return bool(re.search(rf"(?<![a-z])(?:{words})(?![a-z])", text, re.IGNORECASE))

    def clauses(self, parts: Iterable[str]) -> str:
        """As `listed`, for parts that have verbs: Chinese joins those by commas alone."""
        *others, last = parts
        return self.join("and", [self.join("comma", others), last])

    def ratio(self, part: Id, whole: Id) -> Decimal:
        return self.number(part) / self.number(whole) if self.number(whole) else Decimal(0)
