"""What the team's agents hand on: the sources' text, claims, and what was found for each."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

from agency import File, Kind
from agency_kit.documents import Passage

Stance = Literal["for", "against"]
Verdict = Literal["contradicted", "supported", "single-source"]


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Source(_Model):
    """One input. `copy_of` names an earlier source that has nearly the same text."""

    name: str
    sha256: str
    format: Literal["document", "database", "csv", "excel", "parquet", "json"]
    copy_of: str = ""
    queries: list[str] = []
    left_out: list[str] = []
    """Tables and sheets that were not read."""
    passages: list[Passage] = []


class Library(_Model):
    sources: list[Source]


class Corpus(_Model):
    """`text` holds a `Library`."""

    names: list[str]
    text: File

    def read(self) -> list[Source]:
        return Library.model_validate_json(self.text.read_bytes()).sources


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

    @property
    def place(self) -> tuple[str, int, str, int]:
        return self.source, self.passage, self.text, self.at if self.figure else -1


class Claims(_Model):
    """Nothing but quotes, so the checker learns nothing of why they were chosen."""

    claims: list[Quote]


class Finding(_Model):
    claim: Quote
    supporting: list[Quote] = []
    contradicting: list[Quote] = []
    verdict: Verdict = "single-source"


class Findings(_Model):
    """`by_model` says whether claims without a figure or a date were covered too.

    `unchecked` counts those of them that were past the limit.
    """

    findings: list[Finding]
    by_model: bool
    unchecked: int = 0


ResearchCorpus = Annotated[Corpus, Kind("research.corpus")]
ResearchClaims = Annotated[Claims, Kind("research.claims")]
ResearchFindings = Annotated[Findings, Kind("research.findings")]
