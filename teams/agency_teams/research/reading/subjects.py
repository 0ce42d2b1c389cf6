"""Who or what a sentence is about, including what it takes over from the text before it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from agency_teams.research.corpus import Source
from agency_teams.research.reading.lexicon import CHINESE, Word, is_chinese, words

Keys = frozenset[str]

_CAPITALISED = re.compile(r"(?<=[a-z,] )[A-Z]\w+|\b[A-Z]\w+(?=['’]s\b|s['’] |\s[A-Z])")
_VERB = re.compile(r"[a-z]{2,}ed|is|are|was|were|has|have|had|won|sold|paid|gave|made")
_PLACING = re.compile(r"(?i)\b(?:in|from|to|across|outside|near|on|with|by) (?:the )?$")
_ENDS_A_CHINESE_NAME = re.compile(
    r"[\0的]|公司|集团|(?<=[市省县区国行院校学厂桥库港站馆车技业流团])"
)
_REFERS_BACK = re.compile(r"[\0\W]*(?:该|其|本|公司|集团|我)")


@dataclass(frozen=True, slots=True)
class Naming:
    """`subject` is the name that a sentence is plainly about.

    `others` are places, and first words that may be names.
    """

    subject: Keys = frozenset()
    others: Keys = frozenset()

    @property
    def all(self) -> Keys:
        return self.subject | self.others


class Namer:
    """A capital marks a name, except at a sentence's start; there the other sources decide."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._sure: set[str] = set()
        self._common: set[str] = set()
        for passage in (passage for source in sources for passage in source.passages):
            if not (passage.is_heading or passage.cells):
                self._sure.update(_CAPITALISED.findall(passage.text))
                self._common.update(re.findall(r"\b[a-z]+\b", passage.text))

    def in_sentence(self, text: str, found: Sequence[Word]) -> Naming:
        """`text` has its dates and amounts blanked out."""
        subject, others, last, predicate = set[str](), set[str](), -2, False
        for place, word in enumerate(found):
            predicate |= bool(place and _VERB.fullmatch(word.text))
            if word.group or not word.text[0].isupper():
                continue
            if place == 0 and word.text not in self._sure:
                others.update([word.key] * (word.text.lower() not in self._common))
            elif subject and last == place - 1:
                subject.add(word.key)
                last = place
            elif (
                subject
                or (predicate and others)
                or _PLACING.search(text, max(0, word.start - 12), word.start)
                or (place > 1 and found[place - 1].key in others)
            ):
                others.add(word.key)
            else:
                subject, last = {word.key}, place
        if not subject and is_chinese(text):
            return _chinese(text, found, frozenset(others))
        return Naming(frozenset(subject), frozenset(others))

    def in_heading(self, found: Sequence[Word]) -> Keys:
        """Headings capitalise any word, so one that the text has in lower case is no name."""
        return frozenset(
            word.key
            for word in found
            if not word.group
            and (is_chinese(word.text) or word.text[0].isupper())
            and (word.text in self._sure or word.text.lower() not in self._common)
        )

    def in_file_name(self, name: str) -> Keys:
        stem = name.rpartition(".")[0] or name
        return frozenset(w.key for w in words(stem) if not w.group and w.text.title() in self._sure)


def _chinese(text: str, found: Sequence[Word], others: Keys) -> Naming:
    """The unknown characters that open a sentence name its subject, if they end as a name does."""
    if _REFERS_BACK.match(text):
        return Naming(others=others)
    first = next((n for n, word in enumerate(found) if word.group != "filler"), len(found))
    run = list(takewhile(lambda word: not word.group, found[first : first + 12]))
    for length, word in enumerate(run, 1):
        if length > 1 and _ENDS_A_CHINESE_NAME.match(text, word.start + len(word.text)):
            return Naming(frozenset(word.key for word in run[:length]), others)
    return Naming(others=others | {word.key for word in run if re.match(f"[{CHINESE}]", word.text)})


class Thread:
    """What a source is talking about at one point in it."""

    def __init__(self, main: Keys) -> None:
        self.main = self._subject = main
        self._aside: Keys = frozenset()
        self.part: Keys = frozenset()
        """A part of the subject that the text has turned to, such as one of its divisions."""

    @property
    def subject(self) -> Keys:
        return self._subject

    def new_section(self) -> None:
        self._subject, self._aside, self.part = self.main, frozenset(), frozenset()

    def follow(self, naming: Naming) -> Keys:
        """Move on by a sentence, and give the names that it leaves unsaid."""
        if naming.subject:
            self.main = self.main or naming.subject
            self._subject, self._aside, self.part = naming.subject, frozenset(), frozenset()
            return frozenset()
        if naming.others:
            self._aside = naming.others
            return self._subject
        return self._subject | self._aside
