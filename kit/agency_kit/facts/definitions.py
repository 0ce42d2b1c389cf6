"""What a fact is. These models only declare; the author and the auditor each compute them."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from agency_kit.metrics.query import Condition
from agency_kit.spans import Cadence, Grain, Span
from agency_kit.tables import RawTable, Rules

Rows = Literal["used", "negative", "unmeasured", "undated", "duplicate"]
FactKind = Literal[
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
    """What all the facts of one report are about."""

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


class Attachment(_Model):
    """A CSV file of a team's own judgements, such as a label for each row, beside its report.

    Facts may count and quote its rows. If it repeats the collected data, its column `row` numbers
    the collected rows from one, and `copies` and `excerpts` map its columns to collected ones.
    """

    copies: dict[str, str] = {}
    excerpts: dict[str, str] = {}
    complete: bool = False
    """It has every collected row, once and in order."""
    repeats: bool = False
    """It may have several lines for one collected row."""


class Fact(_Model):
    """A value and its definition. docs/facts.md says what each kind means and which fields it uses.

    The value is a decimal number, an ISO date or text; None means that there is no such figure.
    """

    kind: FactKind
    measure: str = MAIN
    span: Span | None = None
    base: Span | None = None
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
    """The rows of the attachment that such a fact looks at, and so the whole of a share."""
    value: str | None = None

    @property
    def number(self) -> Decimal | None:
        return None if self.value is None else Decimal(self.value)

    @property
    def sign(self) -> int:
        number = self.number or 0
        return (number > 0) - (number < 0)


class FactSheet(BaseModel):
    """Facts by id, with all that is needed to compute them again."""

    model_config = ConfigDict(defer_build=True, extra="forbid")

    collected: RawTable
    rules: Rules
    dataset: Dataset
    attachments: dict[Annotated[str, Field(pattern=CSV_NAME)], Attachment] = {}
    facts: dict[str, Fact] = {}

    def add(self, fact: Fact) -> str:
        """The fact's new id, for use in a template."""
        name = f"f{len(self.facts) + 1}"
        self.facts[name] = fact
        return name

    def name(self, text: str) -> str:
        """The id of a column's, file's or sheet's name, which a template may not spell out."""
        return self.add(Fact(kind="name", text=text, value=text))
