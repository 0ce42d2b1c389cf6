"""What the cells of each text column could be, counted over every row."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agency import Table
from agency_kit.tables import dates, numbers
from agency_kit.tables.cells import MISSING, is_padded, plain, trimmed
from agency_kit.tables.models import DateOrder
from agency_kit.tables.months import month_number
from agency_kit.tables.read.stacking import as_text
from agency_kit.tables.sql import literal, matches, one_row, parquet_sql, unpivoted
from agency_kit.tables.statistics import SAMPLE_ROWS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_MANY_VALUES = 5000
_CLOCKS = (
    (r"([ T])(?:(?:0?[1-9]|1\d|2[0-3]):[0-5]\d|0?0:(?:0[1-9]|[1-5]\d))", r"\111:11"),
    (r"([ T]11:11):[0-5]\d", r"\1:11"),
    (r"(11:11:11)\.\d{1,6}", r"\1.1"),
)
_WHOLE = r"(0|[1-9]\d{0,11})"
_CENTS = rf"-?{_WHOLE}\.(\d[1-9]|[1-9]0?)"
_ZONED = rf":\d\d(\.\d+)?{dates.ZONE}$"


@dataclass
class Count:
    """Cells that have something in common."""

    rows: int = 0
    examples: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.rows > 0


@dataclass
class CellCounts:
    """One column's cells. `counts` has the keys of `_COUNTS`."""

    position: int
    counts: dict[str, Count] = field(default_factory=lambda: defaultdict(Count))
    scale: int = 0
    whole_digits: int = 0
    units: list[str] = field(default_factory=list)
    forms: list[str] = field(default_factory=list)
    months: dict[str, str] = field(default_factory=dict)
    orders: dict[DateOrder, tuple[int, int]] = field(default_factory=dict)
    """For each order, the cells that it can read and the days that they then span."""
    free_text: bool = False

    def __getitem__(self, key: str) -> Count:
        return self.counts[key]


_COUNTS = {
    "padded": f"cell IS DISTINCT FROM {trimmed('cell')}",
    "filled": "NOT blank",
    "number": "exact IS NOT NULL",
    "not plain": f"NOT {matches('cell', numbers.PLAIN)}",
    "not number": "NOT blank AND exact IS NULL",
    # $1,234 is never a dollar and a bit.
    "point": f"point AND (NOT comma OR {matches('text', r'[^0-9]*[$£¥￥] ?[0-9]+,[0-9]{3}.?')})",
    "comma": "comma AND NOT point",
    "either mark": "point AND comma AND regexp_matches(text, '[0-9][.,][0-9]')",
    "rounded": "abs(number::DOUBLE - exact::DOUBLE) > 1e-14 * greatest(abs(exact::DOUBLE), 1)",
    "unit": "unit IS NOT NULL",
    "digits": matches("text", r"\d+(\.0+)?"),
    "code": matches("text", r"0\d{2,}"),
    "long": matches("text", r"\d{16,}"),
    "date": "day IS NOT NULL OR other_day IS NOT NULL OR year_day IS NOT NULL",
    "only day-first": "form = 'numeric' AND day IS NOT NULL AND other_day IS NULL",
    "only month-first": "day IS NULL AND other_day IS NOT NULL",
    "either order": "day <> other_day",
    "timed": "coalesce(day, other_day, year_day)::TIME <> TIME '00:00'",
    "serial": "form = 'serial'",
    "zone": f"form IS NOT NULL AND regexp_matches(text, {literal(_ZONED)})",
}
_DAYS = dict(zip(dates.ORDERS, ("day", "other_day", "year_day"), strict=True))


def survey(
    db: Session, table: Table, positions: list[int], dated: set[int]
) -> dict[int, CellCounts]:
    """Survey some columns, of which `dated` are named as dates.

    This leaves the table `cells`, with each column's distinct values and what they read as.
    """
    surveys = {position: CellCounts(position) for position in positions}
    _tally(db, table, surveys, dated)
    named = f"position IN ({', '.join(map(str, [-1, *dated]))})"
    db.execute(f"""
        CREATE TEMP TABLE shapes AS
        SELECT *, text IS NULL OR {matches("text", MISSING)} AS blank,
            short AND {numbers.fits("text", "point")} AS point,
            short AND {numbers.fits("text", "comma")} AS comma,
            CASE WHEN short AND NOT {matches("text", "-?[0-9]{1,4}([.][0-9]{1,3})?")}
                OR {named} THEN {dates.form_of("text", named)} END AS form
        FROM (
            SELECT *, {plain("cell")} AS text,
                strlen(cell) < 200 AND regexp_matches(cell, '[0-9０-９]') AS short
            FROM tally);
        DROP TABLE tally""")
    found = f"""
        SELECT position, form, {dates.month_word("text", "form")} AS word, sum(n) FROM shapes
        WHERE form IS NOT NULL GROUP BY ALL ORDER BY ALL"""
    shapes = db.execute(found).fetchall()
    lead = Counter[int]()
    for position, form, _, rows in shapes:
        lead[position] += rows if form in dates.QUARTERS else -rows
    for position, form, word, _ in shapes:
        own = surveys[position]
        # Quarters among finer dates are their subtotals.
        if form in dates.QUARTERS and lead[position] <= 0:
            continue
        if word and (month := month_number(word)):
            own.months[word] = str(month)
        if form not in own.forms and (not word or word in own.months):
            own.forms.append(form)
    _read_cells(db, list(surveys.values()))
    _count(db, surveys)
    return surveys


def _tally(db: Session, table: Table, surveys: dict[int, CellCounts], dated: set[int]) -> None:
    db.execute("CREATE TEMP TABLE tally (position INTEGER, cell TEXT, n BIGINT, example TEXT)")
    rows, small = parquet_sql(table.path), {}
    for position, own in surveys.items():
        column = table.columns[position]
        cell = key = as_text(column.name, column.type)
        if (column.distinct or 0) > _MANY_VALUES and column.type == "VARCHAR":
            own.free_text = position not in dated and _is_free_text(db, cell)
            key = _stand_in(cell, free_text=own.free_text, dated=position in dated)
        if key == cell and table.rows <= SAMPLE_ROWS:
            small[position] = cell
            continue
        example = "key" if key == cell else "first(cell)"
        db.execute(f"""
            INSERT INTO tally SELECT {position}, key, count(*), {example}
            FROM (SELECT {cell} AS cell, {key} AS key FROM {rows})
            GROUP BY key HAVING count(key) > 0""")
    if small:
        # One query for all: a query for each column would cost more than its few rows do.
        many = sum(table.columns[position].distinct or 0 for position in small) > SAMPLE_ROWS
        key = _plain_stand_in("cell", "cell") if many else "cell"
        db.execute(f"""
            INSERT INTO tally
            SELECT position, if(position IN {[-1, *dated]}, cell, {key}) AS key, count(*), min(cell)
            FROM {unpivoted(rows, small)}
            WHERE cell IS NOT NULL GROUP BY position, key""")


def _is_free_text(db: Session, cell: str) -> bool:
    """Whether hardly any of the sample's cells could be a number or a date."""
    tests = numbers.fits("text", "point"), numbers.fits("text", "comma"), dates.written("text")
    some = (
        f"SELECT {cell} AS cell FROM sample WHERE {cell} IS NOT NULL ORDER BY hash(cell) LIMIT 500"
    )
    texts = f"SELECT {plain('cell')} AS text FROM ({some})"
    (share,) = one_row(db, f"SELECT avg(({' OR '.join(tests)})::INTEGER) FROM ({texts})")
    return share is not None and share < 0.1


def _stand_in(cell: str, *, free_text: bool, dated: bool) -> str:
    """For a column of very many values: a value that reads the same way, of which there are few.

    It keeps all that decides a rule: marks, units, length, decimal places and the day.
    """
    if free_text:
        return f"CASE WHEN {is_padded(cell)} THEN ' text' WHEN {cell} IS NOT NULL THEN 'text' END"
    day = cell
    for pattern, same in _CLOCKS:
        day = f"regexp_replace({day}, {literal(pattern)}, {literal(same)})"
    if dated:
        return day
    number = f"({numbers.fits(cell, 'point')} OR {numbers.fits(cell, 'comma')})"
    short = f"NOT regexp_matches({cell}, '[0-9][eE]|[.,][0-9]{{9}}')"
    shape = f"translate({cell}, '23456789', '11111111')"
    return _plain_stand_in(cell, f"CASE WHEN {number} AND {short} THEN {shape} ELSE {day} END")


def _plain_stand_in(cell: str, otherwise: str) -> str:
    return f"""CASE
        WHEN {matches(cell, _CENTS)} THEN '999999999999.99'
        WHEN {matches(cell, _WHOLE)} THEN '999999999999'
        ELSE {otherwise} END"""


def _read_cells(db: Session, surveys: list[CellCounts]) -> None:
    forms = {form for own in surveys for form in own.forms}
    months = {word: month for own in surveys for word, month in own.months.items()}
    day = dates.timestamp("text", forms, "day-first", months)
    other, year = (dates.timestamp("text", forms & {"numeric"}, o, {}) for o in dates.ORDERS[1:])
    db.execute(f"""
        CREATE TEMP TABLE cells AS
        SELECT *, try_cast(number AS DECIMAL(38, {numbers.MOST_PLACES})) AS exact FROM (
            SELECT *,
                CASE WHEN {matches("text", numbers.PLAIN)} THEN text
                    WHEN point OR comma THEN {numbers.number_text("text", "point")} END AS number,
                CASE WHEN (point OR comma) AND regexp_matches(text, '[^-0-9.,]')
                    THEN {numbers.unit("text")} END AS unit,
                CASE WHEN form IS NOT NULL THEN {day} END AS day,
                CASE WHEN form = 'numeric' THEN {other} END AS other_day,
                CASE WHEN form = 'numeric' AND NOT regexp_matches(text, '^[^:]*[0-9]{{4}}')
                    THEN {year} END AS year_day
            FROM shapes);
        DROP TABLE shapes""")


def _count(db: Session, surveys: dict[int, CellCounts]) -> None:
    counts = (
        f"(sum(n) FILTER ({test}), min(left(example, 60), 3) FILTER ({test}))"
        for test in _COUNTS.values()
    )
    orders = (
        f"""(sum(n) FILTER (form = 'numeric' AND {day} IS NOT NULL),
            date_diff('day', min({day}), max({day})))"""
        for day in _DAYS.values()
    )
    digits = "string_split(abs(exact)::VARCHAR, '.')"
    for position, counted, ordered, scale, whole, units in db.execute(f"""
        SELECT position, [{", ".join(counts)}], [{", ".join(orders)}],
            max(length(rtrim({digits}[2], '0'))), max(length({digits}[1])),
            list(DISTINCT unit) FILTER (unit IS NOT NULL)
        FROM cells GROUP BY position""").fetchall():
        own = surveys[position]
        for key, (rows, examples) in zip(_COUNTS, counted, strict=True):
            own.counts[key] = Count(rows or 0, examples or [])
        own.orders = {o: (n or 0, span or 0) for o, (n, span) in zip(_DAYS, ordered, strict=True)}
        own.scale, own.whole_digits, own.units = scale or 0, whole or 0, sorted(units or [])
