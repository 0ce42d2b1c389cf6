"""Text as atoms: a word, a number, one Chinese character or one sign."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

from agency_kit.texts import texts

Key = tuple[str, ...]

PUNCTUATION = frozenset(".,:;()/#-")
_HAN = "\u3400-\u9fff"
_ATOM = re.compile(
    rf"(?:(?<![^\s(<>=])-)?\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?|[{_HAN}]|[^\W\d_{_HAN}]+"
    r"|[^\w\s\-'’‘\"“”`「」『』《》*\[\]]|(?<!\S)-(?!\S)"
)
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_GROUP = re.compile(r"([(\[])([^()\[\]]*)[)\]]")


class Atom(NamedTuple):
    text: str
    """In lower case, without accents."""
    stem: str
    start: int
    end: int


def normalized(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text.replace("\n", " ; ")).split())


def atoms(text: str) -> list[Atom]:
    """Of normalized text."""
    matches = _ATOM.finditer(_POSSESSIVE.sub("  ", text))
    return [Atom(*forms, *match.span()) for match in matches if (forms := _forms(match[0]))[0]]


@lru_cache(maxsize=50_000)
def _forms(written: str) -> tuple[str, str]:
    """An atom's text and stem."""
    word = written.casefold()
    if not word.isascii():
        parts = unicodedata.normalize("NFD", word)
        word = "".join(c for c in parts if not unicodedata.combining(c))
    return word, singular(word)


def key_of(text: str) -> Key:
    return tuple(chain.from_iterable(map(_key_of_word, normalized(text).split())))


@lru_cache(maxsize=50_000)
def _key_of_word(word: str) -> Key:
    written = _ATOM.findall(_POSSESSIVE.sub("  ", word))
    return tuple([stem for _, stem in map(_forms, written) if stem])


def name_key(name: str, *, humps: bool = True) -> Key:
    """A name in the data, whose punctuation need not be typed. `unitPrice` is two words."""
    return tuple(s for s in key_of(_HUMP.sub(" ", name) if humps else name) if s not in PUNCTUATION)


def is_han(text: str) -> bool:
    return bool(re.search(f"[{_HAN}]", text))


def singular(word: str) -> str:
    if irregular := texts(__file__, "en.toml")["plurals"].get(word):
        return str(irregular)
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "ches", "shes", "xes", "oes")) else word[:-1]


@cache
def root(word: str) -> str:
    """What "cancelled" and "cancellation" share."""
    import snowballstemmer  # type: ignore[import-untyped]

    return str(snowballstemmer.stemmer("english").stemWord(word))


def spellings(wording: str) -> set[str]:
    """Every text that a wording with (a|b) and [optional] parts stands for."""
    found = {wording}
    # Round by round, since nested groups give the same text in many ways.
    while len(wording) > 1 and any(map(_GROUP.search, found)):
        found = {opened for text in found for opened in _opened(text)}
    return found


def _opened(text: str) -> list[str]:
    if not (group := _GROUP.search(text)):
        return [text]
    before, after = text[: group.start()], text[group.end() :]
    return [before + choice + after for choice in group[2].split("|") + [""] * (group[1] == "[")]
