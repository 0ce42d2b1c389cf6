"""What the analyst hands on: a report, and its tables for programs and for the terminal."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict

from agency import File, Kind
from agency_kit.reports import Report

Changeable = Literal[
    "metrics", "splits", "filters", "period", "limit", "order",
    "time", "compare", "share", "running", "having", "within", "across",
]  # fmt: skip


class Change(BaseModel):
    """`value` replaces a part of `query`, and None removes it. With no `place`, it joins a list."""

    model_config = ConfigDict(defer_build=True, extra="forbid")

    query: dict[str, Any]
    field: Changeable
    place: int | None = None
    value: Any = None


class ReadingPart(BaseModel):
    """`field` is the query's, and `place` the index in it if it holds several."""

    model_config = ConfigDict(defer_build=True)

    text: str
    field: str
    place: int | None


class AnswerTable(BaseModel):
    """The first rows of one question's answer, unrounded. `file` has all `row_count` of them."""

    model_config = ConfigDict(defer_build=True)

    question: str
    reading: str
    assumptions: list[str]
    check: Literal["audited", "cross-checked"]
    header: list[str]
    rows: list[list[str | int | float | None]]
    row_count: int
    file: str
    query: dict[str, Any] = {}
    parts: list[ReadingPart] = []
    choices: File | None = None
    """JSON: what a `Change` may put in each field of `query`. None if the reading is fixed."""


class Answers(Report):
    """`details` follows the summary in the terminal: the tables and their readings as text."""

    tables: list[AnswerTable]
    details: str


AnyAnswers = Annotated[Answers, Kind("report")]
