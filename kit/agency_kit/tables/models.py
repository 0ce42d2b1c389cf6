"""What reading and cleaning hand on. Every model is plain JSON, apart from the `Table` in it."""

from collections.abc import Callable, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from agency import Column, InputError, Table

Ask = Callable[[str, str, Sequence[str]], str]
"""`(key, question, options) -> answer`, such as `ctx.ask_sync`. The key names an option too."""

ColumnType = Literal["text", "integer", "decimal", "date", "timestamp", "boolean"]
DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]
DoubtKind = Literal[
    "unreadable",
    "mixed_types",
    "ambiguous",
    "mixed_units",
    "rounded",
    "serial_dates",
    "time_zone",
    "spellings",
]
KeepOrDrop = Literal["keep", "drop"]


def refuse(key: str, question: str, options: Sequence[str] = ()) -> str:
    """The `Ask` for when nobody can answer."""
    raise InputError(f"{question} Say which with -p {key}={'|'.join(options) or 'VALUE'}.")


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ReadOptions(_Model):
    """All that decides how files are read. The same files and options give the same table."""

    sheet: str | None = None
    sheets: list[str] = []
    """Of several workbooks, each gives those of these sheets that it has."""
    pad: bool = False
    """A file or sheet may lack columns that another has. Its cells there are empty."""
    overlap: KeepOrDrop | None = None
    """Rows that an earlier file or sheet holds too."""
    year: int | None = None
    """For months as columns, when the file names no year."""
    lines: str | None = None
    """Read text as one value a line, into a column of this name, which may also be its heading."""
    encoding: str | None = None
    """Of text that is not Unicode, such as `big5` or `cp1251`."""


class Source(_Model):
    """One input file, and how it was read."""

    name: str
    sha256: str
    format: Literal["csv", "excel", "parquet", "json"]
    delimiter: str = ""
    sheets: list[str] = []
    sheets_left_out: list[str] = []
    titles: list[str] = []
    """The lines above the header."""
    months_as_columns: bool = False
    """Its month columns became rows, under `Month` and `Value` or the measures they name."""
    lacks: list[str] = []
    """Columns that the table has from other files or sheets."""


class Accounting(_Model):
    """Where the rows under the header went: `read` = `used` + the sum of `set_aside`.

    The kit's reasons are `empty`, `total`, `note` (a footnote), `repeated_header`, `heading` (a
    date above its rows), `overlap` and `duplicate`. A reason with no rows is absent.
    """

    used: int
    set_aside: dict[str, int] = {}

    @property
    def read(self) -> int:
        return self.used + sum(self.set_aside.values())

    def without(self, reason: str, rows: int) -> Self:
        """The accounting after `rows` more rows are set aside."""
        if not rows:
            return self
        set_aside = self.set_aside | {reason: self.set_aside.get(reason, 0) + rows}
        return type(self)(used=self.used - rows, set_aside=set_aside)


class RawTable(_Model):
    """Files stacked into one Parquet table, rows in their order.

    A column is text as it was written, unless it came typed from Parquet, or holds nothing but
    plain numbers in a large CSV.
    """

    table: Table
    sources: list[Source]
    options: ReadOptions
    """As given, plus the answers to questions. Record these to read the files again."""
    accounting: Accounting


class CleanOptions(_Model):
    """What a user may settle in advance."""

    duplicates: KeepOrDrop | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    date: str | None = None
    """The date column that will be used, if known. Other dates then raise no question."""
    measure: str | None = None
    """The measure that will be used, if known. Other numbers then raise no question."""
    timezone: str | None = None
    """Times that have a zone are moved into this one. Without it they stay as written."""
    stored_in: str | None = None
    """The zone of times that name none. A column with "UTC" in its name is in UTC."""


class ColumnRule(_Model):
    """How one column is typed. Cells are trimmed; empty and unreadable ones become NULL."""

    name: str
    type: ColumnType
    decimal_mark: DecimalMark | None = None
    scale: int = 0
    """Decimal places."""
    digits: int = 18
    """The decimal type's precision."""
    date_order: DateOrder | None = None
    forms: list[str] = []
    """The ways of writing that were found, such as `plain`, `formatted`, `iso` or `serial`."""
    spellings: dict[str, str] = {}
    """Text that differs only in case or spacing, to its commonest form; month names to numbers."""
    timezone: str | None = None
    """The zone that its times are moved into: from their own, or else from `stored_in`."""
    stored_in: str | None = None


class Rules(_Model):
    """The whole cleaning, as data. `clean_sql` turns it into a query."""

    columns: list[ColumnRule]
    drop_duplicates: bool = False


class Profile(Column):
    """A clean column's statistics.

    `missing` is exact, as are `min` and `max`, which numbers and dates have. `distinct` is exact
    up to 50,000 rows and an estimate from a sample above that.
    """

    type: ColumnType
    identifier: bool = False
    """Its name or its values say that it is a code, so that its sum means nothing."""
    units: list[str] = Field(default_factory=list)
    """Currency signs, codes and units in its cells, such as `$`, `EUR`, `kg` or `%`."""


class Doubt(_Model):
    """Something that the cleaner was unsure of, in `rows` cells of a column.

    - `unreadable`: they are no number or date, unlike the rest, and count as missing.
    - `mixed_types`: they are numbers or dates among too much text, so the column stays text.
    - `ambiguous`: they can be read two ways; the column is not needed and stays text.
    - `mixed_units`: the column has several currencies or units (`examples`); none was converted.
    - `rounded`: they have more decimal places than the column keeps.
    - `serial_dates`: plain numbers were read as spreadsheet dates.
    - `time_zone`: they name a zone; each keeps the date and time as written (Parquet: in UTC).
    - `spellings`: they differ from a commoner value only in case or spacing, and were merged.
    """

    kind: DoubtKind
    column: str
    rows: int
    examples: list[str] = []


class Duplicates(_Model):
    """Rows that equal an earlier row in every clean column. `duplicates_sql` selects them."""

    rows: int = 0
    dropped: bool = False
    identifier: str | None = None
    """The column that shows them to be one record, if there is one."""
    chosen: bool = False
    """The user said whether to keep or drop them."""
    unique: str | None = None
    """A column in which no value occurs twice, if that is how it was shown that there are none."""


class CleanTable(_Model):
    """A typed table. Query it through `rows_sql(clean)`, never through a file's path."""

    raw: RawTable
    rules: Rules
    stored: Table | None = None
    """The clean rows, when applying the rules in every query would be slow."""
    repeats: Table | None = None
    """The rows that `duplicates` counts, if there are any."""
    columns: list[Profile]
    doubts: list[Doubt]
    duplicates: Duplicates
    accounting: Accounting
