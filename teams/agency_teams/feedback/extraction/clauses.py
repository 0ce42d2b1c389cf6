"""Cuts a comment into clauses. Each is a stretch of the comment's own characters."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from agency_kit.texts import texts

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]{{1,2}}|[^\W_{_HAN}]+(?:['’]\w+)?")
_COMMA = re.compile(r"(?<=[^\W\d]),\s*|,\s+|\s+[-–—]+\s+|:\s+|\s+(?=and (?:the|it|there|i|we) )")
_EDGES = " \t\r\n,，;；、:：~～"
_LONG, _SHORTEST_PART, _LONGEST = 22, 5, 60


def clauses_of(comment: str) -> list[str]:
    """At least one, unless the comment is empty."""
    parts = [part.strip(_EDGES) for part in _breaks().split(comment)]
    found = [short for part in parts if _WORD.search(part) for short in _shortened(part)]
    return found or [comment.strip()[:_LONGEST]] * bool(comment.strip())


def length(text: str) -> int:
    """In words, of which a Chinese one has two characters."""
    return len(_WORD.findall(text))


@cache
def _breaks() -> re.Pattern[str]:
    words = texts(__file__, "words.toml")
    no_abbreviation = "".join(rf"(?<!\b{re.escape(short)}\.)" for short in words["abbreviations"])
    turns = "|".join(sorted(words["turns"], key=len, reverse=True))
    return re.compile(
        rf"(?<=[.!?]){no_abbreviation}\s+|(?-i:(?<=[a-z]{{2}}[.!?])(?=[A-Z]))|\.{{2,}}|…+|[\r\n;；]+"
        rf"|&(?:#\d+|quot);|<br\s*/?>|(?<=[。！？])(?![。！？”」）])|，|(?<=[{_HAN}])[\s,.!?~～]+"
        rf"|\b(?:{turns})\b(?=,?\s+\w+\W+\w)|{'|'.join(words['unspaced_turns'])}",
        re.IGNORECASE,
    )


def _shortened(clause: str) -> Iterator[str]:
    """A run-on sentence in parts: at its commas, or failing those anywhere."""
    if length(clause) <= _LONG:
        yield clause
        return
    start = 0
    for comma in _COMMA.finditer(clause):
        before, after = clause[start : comma.start()], clause[comma.end() : comma.end() + 80]
        if length(after) >= _SHORTEST_PART and length(before[-200:]) >= _SHORTEST_PART:
            yield from _pieces(before)
            start = comma.end()
    yield from _pieces(clause[start:])


def _pieces(clause: str) -> Iterator[str]:
    """Of about equal length."""
    starts = [word.start() for word in _WORD.finditer(clause)]
    step = len(starts) // (len(starts) // _LONGEST + 1) + 1
    cuts = [0, *starts[step::step], len(clause)]
    for start, end in pairwise(cuts):
        yield clause[start:end].strip(_EDGES)
