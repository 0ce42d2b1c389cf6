"""The wordings of en.toml and zh.toml, and those that a team adds for its own job."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from agency_kit.questions.words.text import Key, key_of, spellings
from agency_kit.texts import texts

LANGUAGES = ("en", "zh")
_RARE = 0.5


class Mark(NamedTuple):
    kind: str
    value: str
    cost: float


def keys_of(wordings: Iterable[str]) -> list[Key]:
    every = (key_of(text) for wording in wordings for text in spellings(wording))
    return sorted(set(filter(None, every)))


@dataclass(frozen=True)
class Job:
    """The words of a team's own job, such as "why" and "report", each with the tag that it sets.

    With `own_periods`, the team gives dates to the period itself.
    """

    tags: Mapping[Key, tuple[str, ...]] = field(default_factory=dict)
    own_periods: bool = False

    @classmethod
    def of(cls, tags: Mapping[str, Iterable[str]], *, own_periods: bool = False) -> Self:
        found: dict[Key, tuple[str, ...]] = {}
        for tag, wordings in tags.items():
            for key in keys_of(wordings):
                found[key] = (*found.get(key, ()), tag)
        return cls(found, own_periods)

    @classmethod
    def load(cls, path: Path) -> Self:
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        return cls.of(data["tags"], own_periods=data.get("own_periods", False))


class Lexicon:
    def __init__(self, files: list[dict[str, Any]]) -> None:
        def table(name: str) -> list[tuple[str, Any]]:
            return [entry for file in files for entry in file.get(name, {}).items()]

        def grouped(name: str) -> dict[str, list[Key]]:
            found: dict[str, list[Key]] = defaultdict(list)
            for group, wordings in table(name):
                found[group] += keys_of(wordings)
            return found

        self.marks: dict[Key, list[Mark]] = {}
        for name, cost in ("marks", 0.0), ("rarely", _RARE):
            for mark, keys in grouped(name).items():
                kind, _, value = mark.partition(".")
                for key in dict.fromkeys(keys):
                    self.marks.setdefault(key, []).append(Mark(kind, value, cost))
        self.paraphrases: dict[Key, list[str]] = {
            key: meanings
            for wording, meanings in table("paraphrases")
            for key in keys_of([wording])
        }
        self.synonyms, self.broader = grouped("synonyms"), grouped("broader")
        self.name_parts = grouped("names")
        self.concepts: dict[Key, str] = {
            key: concept for concept, keys in self.synonyms.items() for key in keys
        }
        self.numbers: dict[Key, int] = {key_of(word): n for word, n in table("numbers")}
        self.scales: dict[Key, int] = {key_of(word): n for word, n in table("scales")}
        self.frames: dict[str, str] = {}
        """By kind of context, a pattern for stems that each end in a space."""
        for kind, wordings in table("context"):
            for text in sorted({text for wording in wordings for text in spellings(wording)}):
                if "*" in text:
                    self.frames[kind] = "|".join(
                        filter(None, [self.frames.get(kind), _frame(text)])
                    )
                else:
                    self.marks.setdefault(key_of(text), []).append(Mark("unused", "", 0))
        every = [*self.marks, *self.paraphrases, *self.concepts, *self.numbers, *self.scales]
        self.words = {word for key in every for word in key}

    def without(self, key: Key, *parts: str) -> Key:
        """A name less the words at its ends that only say what kind of value it holds."""
        ends = sorted((end for part in parts for end in self.name_parts[part]), key=len)
        for end in reversed(ends):
            if len(end) < len(key) and key[-len(end) :] == end:
                return key[: -len(end)]
        for end in reversed(ends):
            if len(end) < len(key) and key[: len(end)] == end:
                return key[len(end) :]
        return key


def _frame(text: str) -> str:
    """Its one group is the free words. At the end of a wording they run to the end of a clause."""
    before, after = ("".join(f"{re.escape(s)} " for s in key_of(part)) for part in text.split("*"))
    return before + r"((?:\w+ ){0,6})" + (after or r"(?!\w)")


@cache
def lexicon() -> Lexicon:
    return Lexicon([texts(__file__, f"{language}.toml") for language in LANGUAGES])
