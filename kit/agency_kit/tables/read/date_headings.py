"""A report whose dates stand alone above their rows, turned into a table with a date column."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from agency_kit.tables.cells import plain, trimmed
from agency_kit.tables.headings import TOTAL_WORDS, names_code
from agency_kit.tables.numbers import number_text
from agency_kit.tables.read.layout import (
    HEAD_ROWS,
    ROW_NUMBER,
    Layout,
    Part,
    is_date,
    unique_names,
)
from agency_kit.tables.sql import identifier, matches, parquet_sql, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_DAY = r".*\d\d?[-/.年月 ].*\d.*"


def dates_as_column(db: Session, part: Part) -> tuple[Part, dict[str, int]]:
    """The part, and how many rows were headings, or the totals of a heading's rows."""
    layout = part.layout
    if layout is None or (place := _heading_column(layout)) is None:
        return part, {}
    cells = [identifier(name) for name in layout.names()]
    names = unique_names([*layout.names(), "Date"])
    others = ", ".join(trimmed(cell) for i, cell in enumerate(cells) if i != place)
    amounts = [i for i in layout.value_columns if not names_code(layout.header[i])]
    labels = ", ".join(["''", *(cell for i, cell in enumerate(cells) if i not in amounts)])
    unlabelled = matches(f"concat({labels})", rf"(?i)\s*|(.*\W)?({TOTAL_WORDS})(\W.*)?")
    numbers = (
        f"try_cast({number_text(plain(cells[i]), mark)} AS DOUBLE)"
        for i in amounts
        for mark in ("point", "comma")
    )
    sums = (
        f"abs({n} - sum(if(_bare, 0, {n})) OVER (PARTITION BY _block)) < 0.011" for n in numbers
    )
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE headed AS
        WITH marked AS (
            SELECT {ROW_NUMBER}, {", ".join(cells)},
                coalesce({others}) IS NULL AND {matches(cells[place], _DAY)} AS _heading,
                {unlabelled} AS _bare
            FROM {parquet_sql(part.path)}),
        blocks AS (
            SELECT *, max(if(_heading, {ROW_NUMBER}, NULL)) OVER (ORDER BY {ROW_NUMBER}) AS _block
            FROM marked)
        SELECT *, any_value(if(_heading, {cells[place]}, NULL)) OVER (PARTITION BY _block) AS _day,
            CASE WHEN _heading THEN 'heading'
                WHEN _bare AND ({" OR ".join(sums)}) THEN 'total' END AS _reason
        FROM blocks""")
    # A row with no label that is not its day's sum may be the grand total, so it gets no date.
    select = f"""SELECT {", ".join(cells)}, if(_bare, NULL, _day) AS {identifier(names[-1])}
        FROM headed WHERE _reason IS NULL ORDER BY {ROW_NUMBER}"""
    write_parquet(db, select, to := part.path.with_suffix(".dated.parquet"), len(names))
    head = db.execute(f"FROM {parquet_sql(to)} LIMIT {HEAD_ROWS}").fetchall()
    rows = [[(cell or "").strip() for cell in row] for row in head if any(row)]
    counts = db.execute("SELECT _reason, count(*) FROM headed GROUP BY 1").fetchall()
    dated = replace(layout, header=[*layout.header, names[-1]], rows=rows)
    return replace(part, path=to, layout=dated), {reason: n for reason, n in counts if reason}


def _heading_column(layout: Layout) -> int | None:
    """The column in which the first row holds a date and nothing else, if no other row has one."""
    lone = [[i for i, cell in enumerate(row) if cell] for row in layout.rows]
    if not lone or len(lone[0]) != 1 or not is_date(layout.rows[0][place := lone[0][0]]):
        return None
    full = [row for row, filled in zip(layout.rows, lone, strict=True) if len(filled) > 1]
    dated = any(is_date(cell) for row in full for cell in row)
    return place if full and layout.value_columns and not dated else None
