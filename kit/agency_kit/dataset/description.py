"""The description: what one row is, how tables join, what is measured and how it adds up.

These models are `dataset.yaml`. Expressions are SQL in DuckDB's dialect. They name a column as
`table.column`, or by its name alone if that is unambiguous; a table's own `where` and `time` look
in that table first.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from agency import InputError
from agency_kit.tables.models import DateOrder, DecimalMark, KeepOrDrop

MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _month(value: Any) -> Any:
    starts = [n for n, name in enumerate(MONTHS, 1) if name[:3] == str(value).strip().title()[:3]]
    return starts[0] if starts else value


Names = Annotated[list[str], BeforeValidator(_listed)]


class Mistake(InputError):
    """In a user's description, at the line that `path` names."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(problem)
        self.path, self.problem = path, problem


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid", coerce_numbers_to_str=True)


class Reading(_Part):
    """How a file's cells are read, where the file itself leaves it open."""

    encoding: str | None = None
    year: int | None = None
    overlap: KeepOrDrop | None = None
    duplicates: KeepOrDrop | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    stored_in: str | None = None
    """The zone of times that name none."""


class TableDescription(_Part):
    source: Names = []
    """`orders.csv`, `book.xlsx#Sheet` or `shop.db#orders`. Several are stacked."""
    key: Names = []
    """What one row is. Other tables join on it."""
    grouped: bool = False
    """The source repeats the key, as a flat export repeats an order on each of its lines. The
    table has one row for each key, and each column holds the group's one value that is not null."""
    time: str | None = None
    """A column, or an expression such as `make_date(year, month, 1)`. A table without one takes
    the time of the nearest table that it joins."""
    grain: Literal["week", "month", "quarter", "year"] | None = None
    """Each row stands for a whole period, as in a yearly budget, and cannot be split finer."""
    where: str | None = None
    """The rows that count. A row that joins a row which is left out is left out too."""
    joins: dict[str, Names] = {}
    """Many to one: another table, and the columns here that hold its key, in that key's order.
    A row that finds no partner stays."""
    label: str | None = None
    """The column or expression that names a row to a reader."""
    names: Names = []
    """Other words for one row, such as `invoice`."""
    read: Reading = Field(default_factory=Reading)


class _Expression(_Part):
    sql: str = ""
    names: Names = []
    """Other words for it, in any language."""
    title: str | None = None
    """What a reader calls it, if not by its name."""
    role: str | None = None
    """What kind of thing it is, for teams that look for one, such as `revenue` or `place`."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        return {"sql": value} if isinstance(value, str) else value


class Metric(_Expression):
    """Aggregates and other metrics, with arithmetic between them.

    An aggregate runs over the table, among those it names, that joins all the others.
    `count(orders.*)` counts a table's rows.
    """

    unit: str | None = None
    """Such as `USD`, `kg` or `days`. With `%`, the value is a fraction that is shown as percent."""
    over_time: Literal["last", "first", "average"] | None = None
    """For a level such as stock: a period's value is that of its last or first time, or the
    average over its times."""
    time: str | None = None
    """Dates this metric, in place of its table's time."""


class Dimension(_Expression):
    """A value of each row, to split or filter by."""

    values: dict[str, Names] = {}
    """Other words for its members: `{United Kingdom: [UK]}`."""


class Calendar(_Part):
    year_starts: Annotated[int, BeforeValidator(_month), Field(ge=1, le=12)] = 1
    timezone: str | None = None
    """Times that have a zone fall in this zone's days."""


class Description(_Part):
    """A user's may leave anything out. The one in a `Dataset` is complete."""

    tables: dict[str, TableDescription] = {}
    metrics: dict[str, Metric] = {}
    """The first is the main one."""
    dimensions: dict[str, Dimension] = {}
    """The most useful come first."""
    calendar: Calendar = Field(default_factory=Calendar)
