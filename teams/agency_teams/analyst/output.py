"""What the analyst hands on: a report, and its tables for programs and for the terminal."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict

from agency import Kind
from agency_kit.reports import Report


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


class Answers(Report):
    """`details` follows the summary in the terminal: the tables and their readings as text."""

    tables: list[AnswerTable]
    details: str


AnyAnswers = Annotated[Answers, Kind("report")]
