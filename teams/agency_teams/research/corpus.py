"""What the team's agents hand on: the sources' text, claims, and what was found for each."""

import re
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

from agency import File, Kind
from agency_kit.documents import Passage

Stance = Literal["for", "against"]
Verdict = Literal["contradicted", "supported", "single-source"]


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Quote(_Model):
    """A sentence or table row, word for word. `figure` is the part of it that is meant, if any.

    `passage` counts from 0 in the source, and `at` is where the figure starts in the text.
    """

    source: str
    passage: int
    location: str
    text: str
    figure: str = ""
    at: int = 0
    cites: str = ""
    """Whom its passage names as the origin of what it says."""

    @property
    def place(self) -> tuple[str, int, str, int]:
        return self.source, self.passage, self.text, self.at if self.figure else -1

    @property
    def value(self) -> object:
        """The same for each time that a source repeats a figure, if its digits tell it apart."""
        digits = re.sub(r"\D", "", self.figure).strip("0")
        return (self.source, digits) if len(digits) > 2 else self.place


Evidence = tuple[Quote, Stance, Quote]
"""A claim, a stance, and the quote that takes it."""


class Total(_Model):
    """What a query gave for a `claim`, or for the question at a place among the goal's.

    It is `whole` if the rows cover all that the claim does, so that it can also contradict.
    """

    passage: int
    at: int
    value: Decimal
    unit: str
    claim: Quote | None = None
    whole: bool = False
    question: int | None = None


class Source(_Model):
    """One input. `copy_of` names an earlier source that has nearly the same text."""

    name: str
    sha256: str
    format: Literal["document", "database", "csv", "excel", "parquet", "json"]
    copy_of: str = ""
    queries: list[str] = []
    left_out: list[str] = []
    """Tables and sheets that were not read."""
    summed: list[str] = []
    """Tables that were queried, but are too large for their rows to be quoted."""
    unanswered: list[str] = []
    """Why some queries could not be run."""
    passages: list[Passage] = []
    totals: list[Total] = []
    """Their passages come last."""

    @property
    def written(self) -> list[Passage]:
        """The passages that were read, and not computed."""
        return self.passages[: min((total.passage for total in self.totals), default=None)]

    def quote_of(self, total: Total) -> Quote:
        passage = self.passages[total.passage]
        return Quote(
            source=self.name,
            passage=total.passage,
            location=passage.location(),
            text=passage.text,
            figure=passage.text[total.at :],
            at=total.at,
        )


class Library(_Model):
    sources: list[Source]


class Corpus(_Model):
    """`text` holds a `Library`."""

    names: list[str]
    text: File
    question: str = ""

    def read(self) -> list[Source]:
        return Library.model_validate_json(self.text.read_bytes()).sources


class Claims(_Model):
    """Nothing but quotes, so the checker learns nothing of why they were chosen."""

    claims: list[Quote]


class Finding(_Model):
    claim: Quote
    supporting: list[Quote] = []
    contradicting: list[Quote] = []
    verdict: Verdict = "single-source"


class Answer(_Model):
    """What the sources say of one thing that the question asks for.

    Each of `positions` holds quotes that agree, the most often given first. `others` are the
    nearest that the remaining sources come to it, and could not be compared.
    """

    positions: list[list[Quote]]
    others: list[Quote] = []
    about: str = ""
    """The words of the goal that it answers, if the goal asks several things."""
    independent: bool = True
    """Whether more than one source, copies apart, stands behind it."""


class Findings(_Model):
    """`by_model` says whether claims without a figure or a date were covered too.

    `unchecked` counts those of them that were past the limit.
    """

    findings: list[Finding]
    by_model: bool
    unchecked: int = 0
    by_meaning: bool = True
    asked: bool = False
    """Whether the goal holds a question, beyond asking for the check."""
    answers: list[Answer] = []


ResearchCorpus = Annotated[Corpus, Kind("research.corpus")]
ResearchClaims = Annotated[Claims, Kind("research.claims")]
ResearchFindings = Annotated[Findings, Kind("research.findings")]
