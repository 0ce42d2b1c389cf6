"""The report's sentences, from phrases.toml, as templates over facts."""

import re
from collections.abc import Iterable
from decimal import Decimal

from agency_kit.facts import Fact, FactSheet, Grain, Language
from agency_kit.texts import texts
from agency_teams.sales.findings import Move

_SLOT = re.compile(r"\{([abc])(?=[:}])|\$([a-z]+)")


def _phrases() -> dict[str, list[str]]:
    return texts(__file__, "phrases.toml")


class Phrases:
    """`say("lead", total)` is that phrase with its {a} pointing to the fact `total`."""

    def __init__(self, sheet: FactSheet, language: Language, grain: Grain) -> None:
        self.sheet, self._index = sheet, int(language == "zh")
        unit = self._text(grain)
        self._words = {
            "unit": unit,
            "units": unit + "s" * (language == "en"),
            "each": self._text(f"each_{grain}"),
            "step": self._text(f"step_{grain}"),
        }

    def _text(self, key: str) -> str:
        return _phrases()[key][self._index]

    def knows(self, key: str) -> bool:
        return key in _phrases()

    def __call__(self, key: str, *facts: str, **words: str) -> str:
        ids, words = dict(zip("abc", facts, strict=False)), self._words | words
        return _SLOT.sub(lambda m: "{" + ids[m[1]] if m[1] else words[m[2]], self._text(key))

    def join(self, separator: str, parts: Iterable[str]) -> str:
        return self._text(separator).join(filter(None, parts))

    def sentences(self, *sentences: str) -> str:
        return (" ", "")[self._index].join(filter(None, sentences))

    def fact(self, name: str) -> Fact:
        return self.sheet.facts[name]

    def change(self, move: Move) -> str:
        """The percentage, or the difference where a loss or an empty base makes nonsense of it."""
        unfit = self.fact(move.change).value is None or self.fact(move.total).sign < 0
        return move.difference if unfit else move.change

    def number(self, name: str) -> Decimal:
        return self.fact(name).number or Decimal(0)


def part(fact: str, name: str = "") -> str:
    """The placeholder for one part of a fact, or a dash where there is no fact."""
    return f"{{{fact}{name and ':'}{name}}}" if fact else "–"
