"""What a question was read as, or why it was not."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from agency import InputError
from agency_kit.dataset.models import Dataset
from agency_kit.metrics.query import Query
from agency_kit.questions.tokens import Token

Ask = Callable[[str, str, Sequence[str]], str]
"""As `ctx.ask_sync`: a key, a question and its options give the answer."""


class Word(NamedTuple):
    """Some of a question's text, and the kind of thing that it stands for."""

    text: str
    bound_to: str


def words_of(text: str, tokens: Iterable[Token]) -> list[Word]:
    """Each run of tokens of one kind, with what lies up to the next, such as an apostrophe's s."""
    kinds = {token.start: token.kind for token in tokens}
    runs = [(next(starts), kind) for kind, starts in groupby(sorted(kinds), kinds.__getitem__)]
    ends = [*(start for start, _ in runs[1:]), len(text)]
    return [Word(text[a:b].strip(), kind) for (a, kind), b in zip(runs, ends, strict=False)]


@dataclass(frozen=True)
class Reading:
    text: str
    query: Query
    dataset: Dataset
    """With any names that were learned on the way."""
    words: list[Word] = field(default_factory=list)
    named_metrics: bool = True
    tags: frozenset[str] = frozenset()
    """Those of the team's `Job` whose words the question has."""
    period: str = ""
    """Canonical words for `agency.periods.resolve_period`."""
    notes: list[str] = field(default_factory=list)
    """What was assumed, as sentences."""
    follows: bool = False
    """Whether it changes the question before it."""

    @property
    def unused(self) -> list[str]:
        """Background, and wishes about the answer's form."""
        return [word.text for word in self.words if word.bound_to == "unused"]


class NotReadError(InputError):
    """The words give no query. A model may still read them, unless `final`."""

    def __init__(self, message: str, *, final: bool = False) -> None:
        super().__init__(message)
        self.final = final


class LearnedError(Exception):
    """A person gave a word another meaning than the model did, so the question is read again."""
