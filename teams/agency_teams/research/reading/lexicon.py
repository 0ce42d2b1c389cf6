"""The words of lexicon.toml, as patterns and look-ups."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from agency_kit.texts import texts

CHINESE = r"\u3400-\u9fff"
_TOKEN = re.compile(rf"[A-Za-z]+n['’]t\b|['’]s\b|[{CHINESE}]|[^\W_{CHINESE}]+(?:\.\d+)?")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ie[sd]|y|ings?|e[sd]?|(?<![sui])s)$")
_FIGURE = re.compile(r"[达约为\s]*(?:[\x01\d(（]|$)")
_LISTS = ("filler", "doubt", "denial", "rise", "fall")


class Word(NamedTuple):
    """`key` is the same for all spellings of a meaning. `group` is empty for an unknown word."""

    key: str
    group: str
    text: str
    start: int


class Phrases:
    """One table of the lexicon. `pattern` matches any entry, and `[text]` gives its meaning."""

    def __init__(self, table: dict[str, str]) -> None:
        self._meanings = {
            phrase.strip().lower(): meaning
            for meaning, phrases in table.items()
            for phrase in phrases.split("|")
        }
        self.pattern = _either(self._meanings)

    def __getitem__(self, text: str) -> str:
        text = text.casefold()
        return self._meanings.get(text) or self._meanings.get(text[:-1], "")


def _either(phrases: Iterable[str]) -> str:
    def whole(phrase: str) -> str:
        before = "(?<![A-Za-z])" * ("a" <= phrase[0] <= "z")
        after = f"{'s?' * (len(phrase) > 2)}(?![A-Za-z0-9])" * ("a" <= phrase[-1] <= "z")
        return before + re.escape(phrase) + after

    longest_first = sorted(phrases, key=len, reverse=True)
    # A look at one character saves trying every phrase at most places.
    starts = re.escape("".join(sorted({phrase[0] for phrase in longest_first})))
    return f"(?i:(?=[{starts}])(?:{'|'.join(map(whole, longest_first))}))"


def _tables() -> dict[str, Any]:
    return texts(__file__, "lexicon.toml")


@cache
def phrases(name: str) -> Phrases:
    table = _tables()[name]
    return Phrases({name: table} if isinstance(table, str) else table)


@cache
def _vocabulary() -> dict[str, list[tuple[list[str], str, str]]]:
    """By first token: each entry's other tokens, its key and its group, the longest first."""
    tables = _tables()
    lists = [(group, group, tables[group]) for group in _LISTS]
    lists.append(("filler", "filler", tables["plain"]))
    for group in ("measures", "events", "modifiers", "aliases"):
        lists += [(name, group, listed) for name, listed in tables[group].items()]
    entries = {
        phrase.strip() + ending: (f"#{name}", group)
        for ending in ("s", "")
        for name, group, listed in lists
        for phrase in listed.split("|")
        if not ending or (len(phrase) > 2 and phrase.isascii())
    }
    vocabulary = defaultdict(list)
    for phrase in sorted(entries, key=len, reverse=True):
        first, *rest = _TOKEN.findall(phrase)
        vocabulary[first].append((rest, *entries[phrase]))
    return dict(vocabulary)


def words(text: str) -> list[Word]:
    """Chinese outside the lexicon comes one character at a time, since no spaces divide it."""
    vocabulary, matches = _vocabulary(), list(_TOKEN.finditer(text))
    tokens, found, at = [match[0].lower() for match in matches], [], 0
    while at < len(tokens):
        token, start, first = tokens[at], matches[at].start(), at
        key, group, at = _ENDING.sub("", token), "", at + 1
        if token.endswith(("n't", "n’t")):
            key, group = "#denial", "denial"
        for rest, meaning, kind in vocabulary.get(token, ()):
            if tokens[at : at + len(rest)] == rest and matches[at - 1][0] != "IT":
                key, group, at = meaning, "" if kind == "aliases" else kind, at + len(rest)
                break
        # 长 is a length only before a figure, and not in 长安 or 增长.
        if (
            group == "measures"
            and len(token) == 1 == at - first
            and not _FIGURE.match(text, start + 1)
        ):
            key, group = token, ""
        if token[0] not in "'’":
            found.append(Word(key, group, text[start : matches[at - 1].end()], start))
    return found


def content(found: Sequence[Word]) -> set[str]:
    return {word.key for word in found if word.group not in ("filler", "doubt", "denial")}


def keys(text: str) -> frozenset[str]:
    """What a text is about."""
    return frozenset(content(words(text)))


@cache
def group_keys(group: str) -> frozenset[str]:
    return frozenset(f"#{name}" for name in _tables()[group])


def is_chinese(text: str) -> bool:
    return not text.isascii() and re.search(f"[{CHINESE}]", text) is not None
