"""What a fact is. These models only declare; the author and the auditor each compute them."""

import re
from datetime import date
from decimal import Decimal
from itertools import count
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agency_kit.dataset.models import Dataset as DescribedDataset
from agency_kit.metrics.query import Condition, Query
from agency_kit.spans import Cadence, Grain, Span
from agency_kit.tables import RawTable, Rules

Rows = Literal["used", "negative", "unmeasured", "undated", "duplicate"]
Style = Literal["amount", "signed amount", "percent", "signed percent", "count", "verdict"]
FactKind = Literal[
    "value",
    "formula",
    "derived",
    "label",
    "groups",
    "across",
    "left_out",
    "unmatched",
    "sum",
    "count",
    "difference",
    "change",
    "share",
    "mean",
    "rank",
    "quantile",
    "usual",
    "outlier",
    "largest",
    "smallest",
    "first",
    "last",
    "accounted",
    "quote",
    "name",
    "figures",
]

TEXT_KINDS = ("name", "quote", "label")
MAIN = "main"
CSV_NAME = r"^[a-z][a-z0-9_-]*\.csv$"


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True, extra="forbid")


class Measure(_Model):
    """The product of some columns in each row. With no columns, each row counts as one."""

    columns: tuple[str, ...]
    label: str
    currency: str = ""
    unit: str = ""
    deducted: Condition | None = None
    """Rows whose sign is reversed, such as credit notes that are written without one."""


class Dates(_Model):
    """Where a row's day is: in `column`, or in `year` and the columns that divide it."""

    column: str = ""
    year: str = ""
    quarter: str = ""
    month: str = ""
    week: str = ""
    day: str = ""
    month_names: tuple[tuple[str, int], ...] = ()
    """How `month` spells each month, if it holds no numbers."""

    @property
    def columns(self) -> list[str]:
        parts = (self.column, self.year, self.quarter, self.month, self.week, self.day)
        return [part for part in parts if part]


class Series(_Model):
    """The main measure's totals in the complete periods of one grain, and how to judge them."""

    grain: Grain
    span: Span
    incomplete: tuple[Span, ...] = ()
    per: Literal["period", "day", "dated day"] = "period"
    """Totals are judged per calendar day, or per day with rows, where periods differ in those."""
    reach: int = 4
    """How many periods on each side give a period's expected level."""
    threshold: float = 4
    """In robust standard deviations."""
    floor: float = 0.08
    """A smaller relative departure is never unusual, however quiet the series."""
    fewest: int = 8
    """A shorter series is not judged."""


class Dataset(_Model):
    """What facts about one collected table are about, where there is no description."""

    measures: dict[str, Measure]
    dates: Dates | None = None
    cadence: Cadence = "day"
    where: tuple[Condition, ...] = ()
    series: dict[str, Series] = {}
    queries: tuple[str, ...] = ()
    """The SQL that gave the collected rows, if a database made them."""
    names: tuple[str, ...] = ()
    """What those queries read, such as tables, columns and filters."""

    @property
    def columns(self) -> list[str]:
        """Those that the dates and the measures come from."""
        measured = [column for measure in self.measures.values() for column in measure.columns]
        return [*(self.dates.columns if self.dates else ()), *measured]


def category_key(cell: str) -> str:
    """Equal for cells that differ in case, spacing, character width or a final full stop."""
    return " ".join(normalize("NFKC", cell).casefold().split()).rstrip(".。")


class Attachment(_Model):
    """A CSV file of a team's own judgements, such as a label for each row, beside its report.

    Facts may count and quote its rows. If it repeats the collected data, its column `row` numbers
    the collected rows from one, and `copies` and `excerpts` map its columns to collected ones.
    """

    copies: dict[str, str] = {}
    excerpts: dict[str, str] = {}
    categories: dict[str, str] = {}
    """Copies that may have another spelling, with the same `category_key`."""
    complete: bool = False
    """It has every collected row, once and in order."""
    repeats: bool = False
    """A collected row may have several of its rows."""


class Word(_Model):
    """A piece of a question, and what it was taken for, such as `metric revenue` or `courtesy`."""

    text: str
    bound_to: str


class Question(_Model):
    text: str
    words: tuple[Word, ...] = ()
    reading: tuple[str, ...] = ()
    """How it was understood, in plain words. A report may cite these lines as names."""


class CrossChecked(_Model):
    """A result that no query can express, on which two separately written statements agree.

    The auditor cannot recompute it. A report may cite its cells and lines as names.
    """

    sql: tuple[str, str]
    header: tuple[str, ...]
    rows: tuple[tuple[str | None, ...], ...]


class AnswerRow(_Model):
    labels: tuple[Span | str | None, ...]
    figures: tuple[str | None, ...]


class StoredAnswer(_Model):
    """A query and its whole result. `sql` is what ran, for readers."""

    query: Query
    rows: tuple[AnswerRow, ...]
    groups: int
    sql: tuple[str, ...] = ()


class Fact(_Model):
    """A value and its definition. docs/facts.md says what each kind means and which fields it uses.

    The value is a decimal number, an ISO date or text; None means that there is no such figure.
    """

    kind: FactKind
    measure: str = MAIN
    """A metric's name."""
    span: Span | None = None
    base: Span | None = None
    against: str = ""
    """Another metric that stands in for a base."""
    all_time: bool = False
    """The whole of a share has no period, though its part has."""
    time: str = ""
    all_rows: tuple[str, ...] = ()
    """These two are as in a query."""
    peers: tuple[date, ...] = ()
    """Days whose usual figure stands in for a base."""
    where: tuple[Condition, ...] = ()
    rows: Rows = "used"
    series: str = ""
    level: Decimal | None = None
    column: str = ""
    text: str = ""
    attachment: str = ""
    """The file whose rows a count, share, mean or quote is about, instead of the collected ones."""
    among: tuple[Condition, ...] = ()
    """The rows that `where` chooses from, and so the whole of a share."""
    style: Style | None = None
    formula: str = ""
    """Arithmetic over other facts' ids."""
    method: str = ""
    arguments: dict[str, Any] = {}
    answer: str = ""
    row: int = 0
    place: int = 0
    """A label or a figure of an answer: which row, and which of its labels or figures."""
    value: str | None = None

    def __hash__(self) -> int:
        return hash((self.kind, self.measure, self.span, self.where, self.row, self.value))

    @property
    def operands(self) -> list[str]:
        """The ids in its formula."""
        return re.findall(r"\bf\d+\b", self.formula)

    @property
    def number(self) -> Decimal | None:
        return None if self.value is None else Decimal(self.value)

    @property
    def sign(self) -> int:
        number = self.number or 0
        return (number > 0) - (number < 0)


class FactSheet(BaseModel):
    """Facts by id, with all that is needed to compute them again.

    They are about `described` data, or else about one `collected` table with its cleaning `rules`
    and a `dataset`.
    """

    model_config = ConfigDict(defer_build=True, extra="forbid")

    described: DescribedDataset | None = None
    collected: RawTable | None = None
    rules: Rules | None = None
    dataset: Dataset = Field(default_factory=lambda: Dataset(measures={}))
    titles: dict[str, str] = {}
    """What the report calls each metric and dimension."""
    question: Question | None = None
    answers: dict[str, StoredAnswer] = {}
    cross_checked: dict[str, CrossChecked] = {}
    parameters: dict[str, Any] = {}
    """What several derived facts share, such as a fitted model."""
    attachments: dict[Annotated[str, Field(pattern=CSV_NAME)], Attachment] = {}
    facts: dict[str, Fact] = {}

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if not (self.described or (self.collected and self.rules and self.dataset.measures)):
            raise ValueError("give described, or else collected, rules and dataset")
        return self

    def add(self, fact: Fact) -> str:
        """The fact's new id, for use in a template."""
        name = next(f"f{n}" for n in count(len(self.facts) + 1) if f"f{n}" not in self.facts)
        self.facts[name] = fact
        return name

    @property
    def figures(self) -> int:
        """How many there are to audit."""
        own = (f for f in self.facts.values() if f.kind not in ("name", "figures", "label"))
        answered = (len(row.figures) for answer in self.answers.values() for row in answer.rows)
        return sum(not fact.answer for fact in own) + sum(answered)

    def name(self, text: str) -> str:
        """The id of a text from the data or its description, which may hold digits."""
        return self.add(Fact(kind="name", text=text, value=text))
