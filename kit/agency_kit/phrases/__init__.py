"""A team's sentences, from one catalogue for each language: `phrases/en.toml`, `phrases/zh.toml`.

    lead = "{total:measure} came to {total:value} in $place."

`{total:value}` is a part of the fact whose id is passed as `total`, and `$place` is other text,
which is a template itself. Facts passed without a name are `a`, `b`, `c` and so on.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from string import ascii_lowercase
from typing import Any, Literal, Self

from agency_kit.texts import texts

Language = Literal["en", "zh"]

_KIT = str(Path(__file__).parent)
_SLOT = re.compile(r"\{(\w+)(?=[:}])|\$(\w+)|\$\{(\w+)\}", re.ASCII)


class Phrases:
    """`say = Phrases(__file__, "en")`, and then `say("lead", total="f7", place="the North")`.

    A key that the team's catalogue lacks comes from the kit's, and then from the team's English.
    A dotted key reaches into a table. `slots` are passed to every phrase.
    """

    def __init__(self, beside: str, language: Language, **slots: str) -> None:
        self.language, self._beside, self._slots = language, beside, slots
        self._catalogues = [_catalogue(beside, language), _catalogue(_KIT, language)]
        self._catalogues.append(_catalogue(beside, "en"))

    def given(self, **slots: str) -> Self:
        """These phrases, with more slots for all of them."""
        return type(self)(self._beside, self.language, **self._slots | slots)

    def entry(self, key: str) -> Any:
        """A catalogue's value as it stands, such as a list; None if there is none."""
        for catalogue in self._catalogues:
            found: Any = catalogue
            for step in key.split("."):
                found = found.get(step) if isinstance(found, dict) else None
            if found is not None:
                return found
        return None

    def knows(self, key: str) -> bool:
        return self.entry(key) is not None

    def __call__(self, key: str, /, *facts: str, **slots: str) -> str:
        if not isinstance(phrase := self.entry(key), str):
            raise KeyError(f'No catalogue in phrases/ beside {self._beside} has "{key}".')
        slots = self._slots | dict(zip(ascii_lowercase, facts, strict=False)) | slots
        return _SLOT.sub(lambda m: "{" + slots[m[1]] if m[1] else slots[m[2] or m[3]], phrase)

    def join(self, separator: str, parts: Iterable[str]) -> str:
        """The parts that are not empty, between them the phrase `separator`, such as `list`."""
        return self(separator).join(filter(None, parts))

    def sentences(self, *sentences: str) -> str:
        return self.join("space", sentences)

    def listed(self, parts: Iterable[str]) -> str:
        """A, B and C."""
        *others, last = [part for part in parts if part] or [""]
        return self.join("also", [self.join("list", others), last])


def part(fact: str, name: str = "") -> str:
    """The placeholder for one part of a fact, or a dash where there is no fact."""
    return f"{{{fact}{name and ':'}{name}}}" if fact else "–"


def _catalogue(beside: str, language: str) -> dict[str, Any]:
    try:
        return texts(beside, f"phrases/{language}.toml")
    except FileNotFoundError:
        return {}
