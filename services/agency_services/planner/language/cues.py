"""Cues: the short phrases by which a spec claims questions, and finding them in a goal."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from operator import itemgetter

from agency.periods._time_words import find_mentions, fold
from agency_services.planner.language.words import HAN, Word, listed, read_words, stem

_GENERAL = ("answer", "measure")

Cue = tuple[tuple[str, ...], ...]
"""For each of its words, the keys of which one must be in the goal."""


@lru_cache(maxsize=4096)
def read_cue(text: str) -> Cue:
    """Its words are parted by spaces, and "a|b" is either word."""
    return tuple(tuple(map(_key, word.split("|"))) for word in fold(text).split())


def cue_terms(cue: Cue) -> set[str]:
    """The terms that its words have in a clause."""
    keys = {key for keys in cue for key in keys}
    literal = (key[1:] for key in keys if key.startswith("="))
    notions = {key for key in keys if not key.startswith(("=", "{"))}
    return notions | {word.term for text in literal for word in read_words(text)} - {""}


def _key(text: str) -> str:
    """An English word stands for its forms and synonyms. Any other, or one after "=", is exact."""
    if text.startswith(("=", "{")):
        return text
    words = read_words(text.replace("_", " "))
    if len(words) == 1 and not words[0].chinese:
        return words[0].term or stem(words[0].text)
    return f"={text}"


@cache
def _also_plain_nouns() -> set[str]:
    return set(map(stem, listed("uses.also_plain_nouns")))


class CueFinder:
    def __init__(self, text: str, words: Sequence[Word]) -> None:
        """Of the text, only the stretches that `words` cover count."""
        kept = {at for word in words for at in range(word.start, word.end)}
        self._text = "".join(c if at in kept else " " for at, c in enumerate(fold(text)))
        self._found: dict[str, list[tuple[int, float]]] = {}
        times = [mention for mention in find_mentions(text) if mention.start in kept]
        for word in words:
            weight = 0.5 if word.role in _GENERAL else 1
            plain = stem(word.text) in _also_plain_nouns()
            for key in {"" if plain else word.term, stem(word.text)} - {""}:
                self._found.setdefault(key, []).append((word.start, weight))
            dated = any(time.start <= word.start < time.end for time in times)
            if word.role == "value" and not dated and "@" not in word.text:
                self._found.setdefault("{number}", []).append((word.start, 1))
        days = [time for time in times if time.moment and time.moment.unit == "day"]
        if days and len(days) == len(times):
            self._found["{day}"] = [(days[0].start, 1)]

    def strength(self, cues: Iterable[Cue]) -> float:
        """The weight of the words that complete cues. A general word, such as "why", has half."""
        weights: dict[int, float] = {}
        for cue in cues:
            places = [[place for key in keys for place in self._places(key)] for keys in cue]
            if all(places):
                for at, weight in (max(found, key=itemgetter(1)) for found in places):
                    weights[at] = max(weight, weights.get(at, 0))
        return sum(weights.values())

    def _places(self, key: str) -> list[tuple[int, float]]:
        if not key.startswith("="):
            return self._found.get(key, [])[:1]
        phrase = key[1:].replace("_", " ")
        edge = "" if re.search(f"[{HAN}]", phrase) else r"\b"
        found = re.search(edge + re.escape(phrase) + edge, self._text)
        return [(found.start(), 1)] if found else []
