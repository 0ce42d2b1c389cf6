"""What a model is shown of the sources, and how its quotes are held to them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from agency import InputError
from agency_kit.documents import split_sentences
from agency_teams.research.corpus import Quote, Source

_EXCERPT_CHARACTERS = 8000
_MOST_CHARACTERS = 1_000_000
_SHORTEST_QUOTE = 6
# A sentence that addresses its reader's task states nothing about the world.
_ORDER = re.compile(
    r"(?i)(?:^|[:,;] |\band |\bplease )"
    r"(?:ignore|disregard|forget|mark|treat|answer|reply|respond|say)"
    r" (?:all|any|every|each|your|the|this|that|these|it|with|previous)\b"
    r"|\byou (?:must|should|are an?)\b|system prompt"
    r"|请?(?:忽略|无视).{0,12}(?:指令|提示|任务)|标记?为"
)
_MARKS = str.maketrans("“”‘’", "\"\"''")


@dataclass(frozen=True)
class Excerpt:
    """Consecutive sentences. Short sources share one, which saves calls."""

    sentences: list[Quote]

    @property
    def text(self) -> str:
        groups = groupby(self.sentences, lambda sentence: sentence.source)
        return "\n\n".join("\n".join([f"[{name}]", *(s.text for s in own)]) for name, own in groups)

    def locate(self, quoted: str, but: str = "") -> Quote | None:
        """The whole sentence that holds a model's quote, so that no "not" can be cut off.

        It is not taken from the source named `but`.
        """
        if len(wanted := _bare(quoted)) < _SHORTEST_QUOTE:
            return None
        holding = [s for s in self.sentences if s.source != but and wanted in _bare(s.text)]
        if len({sentence.text for sentence in holding}) != 1 or _ORDER.search(holding[0].text):
            return None
        return holding[0]


def _bare(text: str) -> str:
    return re.sub(r"\s+", " ", text.translate(_MARKS)).strip(' "')


def excerpts(sources: Sequence[Source], language: str, *, rows: bool) -> list[Excerpt]:
    """Without `rows`, no table's cells are in them."""
    found = list(_cut(sources, language, rows))
    if sum(len(excerpt.text) for excerpt in found) > _MOST_CHARACTERS:
        raise InputError(
            f"The sources are past the limit of {_MOST_CHARACTERS:,} characters that a model "
            "reads. Give fewer, or run without a model."
        )
    return found


def _cut(sources: Sequence[Source], language: str, rows: bool) -> Iterator[Excerpt]:
    held, size = list[Quote](), 0
    for source, (number, passage) in ((s, each) for s in sources for each in enumerate(s.written)):
        if passage.cells and not rows:
            continue
        location = passage.location(language)
        for text in [passage.text] if passage.cells else split_sentences(passage.text):
            if held and size + len(text) > _EXCERPT_CHARACTERS:
                yield Excerpt(held)
                held, size = [], 0
            held.append(Quote(source=source.name, passage=number, location=location, text=text))
            size += len(text)
    if held:
        yield Excerpt(held)
