"""A goal as a row of tokens, in which phrases are found the same way in English and Chinese."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from agency.periods._time_words import fold
from agency_services.planner.language.words import HAN

_TOKEN = re.compile(
    rf"(?:(?<![\w-])-)?\d+(?:,\d{{3}})*(?:\.\d+)?|[{HAN}]|[^\W_{HAN}]+|[$€£¥<>=%,、]"
)
_PLURAL = re.compile(r"(?<=\w(?:ss|ch|sh|.x))es$|(?<=\w\w[^siu\W])s$")

Phrase = tuple[str, ...]


class Token(NamedTuple):
    """A number, a word, one Chinese character or a sign."""

    key: str
    start: int
    end: int


def tokens_of(text: str) -> list[Token]:
    return [Token(_key(found[0]), *found.span()) for found in _TOKEN.finditer(fold(text))]


def _key(word: str) -> str:
    """Only plurals are undone. A stem would make "not" of "notes", and "on" of "ones"."""
    return _PLURAL.sub("", word[:-3] + "y" if len(word) > 4 and word.endswith("ies") else word)


def phrase_of(name: str) -> Phrase:
    """Of a name or a value, such as `in_progress` or `isUrgent`."""
    return tuple(token.key for token in tokens_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("wordings.toml").read_text("utf-8"))


@cache
def wordings(name: str) -> tuple[Phrase, ...]:
    """The phrases under a key of wordings.toml, such as "rest" or "before.gt"."""
    table, _, key = name.rpartition(".")
    return tuple(map(phrase_of, (_tables()[table] if table else _tables()).get(key, "").split()))


def spellings(name: str) -> list[Phrase]:
    """A schema's word, and the other language's words for it."""
    return [phrase_of(name), *wordings(f"names.{name.lower()}" if name.isalpha() else "none")]


def find(tokens: Sequence[Token], phrases: Iterable[Phrase]) -> Iterator[range]:
    """The places of each phrase, the longest phrases first."""
    keys = [token.key for token in tokens]
    places = defaultdict(list)
    for at, key in enumerate(keys):
        places[key].append(at)
    for phrase in sorted(filter(None, phrases), key=len, reverse=True):
        for at in places.get(phrase[0], ()):
            if tuple(keys[at : at + len(phrase)]) == phrase:
                yield range(at, at + len(phrase))
