"""What `describe_dataset` hands on: the description, and where each table's cells are."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from agency import Database, File, Kind
from agency_kit.dataset.description import Description
from agency_kit.tables.models import (
    Accounting,
    CleanTable,
    ColumnType,
    DateOrder,
    DecimalMark,
    KeepOrDrop,
)

Role = Literal["identifier", "time", "measure", "attribute", "category", "text", "personal"]
"""A `measure` adds up. An `attribute` is a number that does not, such as a price or a rating."""

Stored = Literal["native", "text", "seconds", "milliseconds", "microseconds", "julian", "yyyymmdd"]
"""How a database holds a value: as its type, as ISO or plain text, or a time as a number."""


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Options(_Model):
    """A run's parameters, and the answers to its questions. They override the description."""

    sheet: str | None = None
    table: str | None = None
    encoding: str | None = None
    year: int | None = None
    overlap: KeepOrDrop | None = None
    duplicates: KeepOrDrop | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    date: str | None = None
    measure: str | None = None
    where: str | None = None
    order_id: str | None = None
    """The column that numbers orders, or `none` if each row's amount is its own."""
    leave_out: str | None = None
    """The statuses that do not count, with commas between them, or `none`."""
    over_time: Literal["sum", "last"] | None = None
    """Whether the main measure adds up over time, or is a level."""
    unit: str | None = None
    currency: str | None = None
    metric: str | None = None
    timezone: str | None = None
    stored_in: str | None = None


class SourceColumn(_Model):
    """`type` is what the column means, and `stored` how its source holds that."""

    name: str
    type: ColumnType
    role: Role = "category"
    stored: Stored = "native"
    zone: str | None = None
    """A database's times are in this zone unless they name their own, and must be moved into the
    calendar's. None if they are to be taken as written. A file's times are moved already."""
    distinct: int = 0
    """In the rows that were profiled, so a lower bound for a large table."""
    missing: float = 0
    """The share of empty cells."""


class Source(_Model):
    """A table's cells: `rows_sql(file)` on DuckDB, or else `relation` in `database`."""

    file: CleanTable | None = None
    database: File | Database | None = None
    relation: str = ""
    """Quoted, to follow FROM."""
    dialect: Literal["duckdb", "sqlite", "postgresql", "mysql"] = "duckdb"
    columns: list[SourceColumn]
    accounting: Accounting
    """Before any `where`. A large database table's count is the database's estimate."""
    title: str = ""
    """The name of the file, sheet or table, which hints at what it holds."""
    primary_key: list[str] = []
    references: dict[str, dict[str, str]] = {}
    """Declared foreign keys: for another table's title, its column for each of these."""
    further_references: dict[str, list[str]] = {}
    """By table's title, the columns of any further foreign keys to it."""

    def column(self, name: str) -> SourceColumn:
        return next(column for column in self.columns if column.name == name)


class Note(_Model):
    """Something that a reader of the figures should know."""

    kind: str
    """Such as `left_out`, `unmatched`, `repeated_total` or `level`."""
    text: dict[str, str]
    """A sentence for each language. It holds no count, so that a report can word `rows` itself."""
    table: str = ""
    column: str = ""
    values: list[str] = []
    """Those that the sentence names. None for a mark such as `deleted_at`."""
    rows: int | None = None
    assumed: bool = False
    """A choice that rests on names or custom, where the data could not settle it."""


class Doubt(_Model):
    """A choice that would change some answers. `settle` asks it if it bears on the one at hand."""

    key: str
    """The field of `Options` that answers it. Empty if only a change to the data can."""
    question: str
    options: list[str] = []
    metrics: list[str] = []
    """Those that it bears on; all if empty."""
    dated: bool = False
    """It bears only on answers that use the time."""
    main: bool = False
    """It bears only on which metric is the main one."""
    line: str = ""
    """The path of the description's line that would settle it, which is only a guess till then."""

    def bears_on(self, metrics: Collection[str], dated: bool) -> bool:
        """Whether it would change an answer about these metrics."""
        named = not self.metrics or any(name in self.metrics for name in metrics)
        return named and not self.main and (dated or not self.dated)


class Proposal(_Model):
    """What a model takes the data to mean. It counts as names do: evidence overrules it."""

    kinds: dict[str, str] = {}
    """By `table.column`."""
    void: dict[str, list[str]] = {}
    """By `table.column`, the statuses that do not count."""
    time: str = ""
    amount: str = ""


class Dataset(_Model):
    description: Description
    sources: dict[str, Source]
    """For each table of the description."""
    reasons: dict[str, str] = {}
    """Why each inferred line is as it is, by its path, such as `tables.orders.key`."""
    notes: list[Note] = []
    doubts: list[Doubt] = []
    reading_notes: list[Note] = []
    """Those of `notes` that the reading of the inputs gave, and not inference."""
    given: Description = Field(default_factory=Description)
    """What the user's own file said."""
    options: Options = Field(default_factory=Options)
    proposal: Proposal = Field(default_factory=Proposal)


Described = Annotated[Dataset, Kind("dataset.described")]
"""The input type of an agent that follows `describe_dataset`."""
