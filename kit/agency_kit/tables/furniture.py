"""Rows that are not data: empty ones, repeated headers, totals and footnotes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from agency_kit.tables.cells import plain, trimmed
from agency_kit.tables.headings import TOTAL_WORDS, names_code, names_date, names_year
from agency_kit.tables.layout import ROW_NUMBER, Layout, Part
from agency_kit.tables.numbers import number_text
from agency_kit.tables.sql import identifier, literal, matches, one_row, parquet_sql, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_TOTAL = rf"(?i)[\s*]*({TOTAL_WORDS})[\s*:：]*"
_SOME_TOTAL = (
    rf"(?i)[\s*]*({TOTAL_WORDS})[\s:：(（].*|.*(\s({TOTAL_WORDS})|[合总小]计|汇总)[\s:：]*"
)
_LAST_ROWS = 20


def without_furniture(db: Session, part: Part) -> tuple[Part, dict[str, int]]:
    """The part's data, and how many other rows it had, by reason."""
    if (layout := part.layout) is None:
        return part, {}
    rows, cells = parquet_sql(part.path), [identifier(name) for name in layout.names()]
    db.execute(f"CREATE OR REPLACE TEMP TABLE furniture AS {_labelled(db, layout, rows, cells)}")
    _mark_last_rows(db, layout, rows, cells)
    for reason in ("total?", "subtotal?", "sum?"):
        if _add_up(db, layout, rows, reason):
            db.execute(f"UPDATE furniture SET reason = 'total' WHERE reason = '{reason}'")
    db.execute("DELETE FROM furniture WHERE reason LIKE '%?'")
    counts = dict(db.execute("SELECT reason, count(*) FROM furniture GROUP BY 1").fetchall())
    kept = [
        cell
        for cell, heading in zip(cells, layout.header, strict=True)
        if heading or one_row(db, f"SELECT count({trimmed(cell)}) FROM {rows}")[0]
    ]
    if not counts and kept == cells:
        return part, {}
    to = part.path.with_suffix(".data.parquet")
    data = f"FROM {rows} WHERE {ROW_NUMBER} NOT IN (SELECT row FROM furniture)"
    write_parquet(db, f"SELECT {', '.join(kept)} {data} ORDER BY {ROW_NUMBER}", to, len(kept))
    part.path.unlink()
    return replace(part, path=to), counts


def _labelled(db: Session, layout: Layout, rows: str, cells: list[str]) -> str:
    """Rows that say what they are. A reason with a question mark has yet to add up.

    "Total" may be a customer or a comment, so the word alone sets no dated row aside.
    """
    values, dated = layout.value_columns(), layout.date_column()
    labels = [cell for i, cell in enumerate(cells) if i not in values or i == 0]
    row = f"[{', '.join(cells)}]"
    joined = f"lower(regexp_replace(array_to_string({row}, ''), '[\\s\\pZ\\pC]', '', 'g'))"
    repeats = (
        literal("".join(t.lower().split())) for t in ("".join(layout.header), *layout.titles)
    )

    def any_label(pattern: str, among: list[str] = labels) -> str:
        return f"list_bool_or([{', '.join(matches(c, pattern) for c in among) or 'false'}])"

    undated, suspect = "false", "true"
    if dated is not None:
        undated = f"NOT coalesce({matches(cells[dated], r'.*[0-9].*[0-9日Z]')}, false)"
        worded = [
            cell
            for i, cell in enumerate(cells)
            if not all(any(map(str.isdigit, text)) for text in layout.cells(i))
        ]
        suspect = " OR ".join([undated, *(matches(cell, _TOTAL) for cell in worded)])
        no_day = f"NOT coalesce({matches(cells[dated], '[^A-Za-z]*[0-9].*[0-9].*')}, false)"
        undated = f"({undated} AND ({no_day} OR {matches(cells[dated], _SOME_TOTAL)}))"
    return f"""
        SELECT * FROM (SELECT {ROW_NUMBER} AS row, CASE
            WHEN {joined} = '' THEN 'empty'
            WHEN {len(cells) > 1} AND {joined} IN ({", ".join(repeats)}) THEN 'repeated_header'
            WHEN {not values} THEN NULL
            WHEN {any_label(_TOTAL)} THEN if({undated}, 'total', 'total?')
            WHEN {any_label(_SOME_TOTAL)} THEN if({undated}, 'total', 'subtotal?')
            END AS reason FROM {rows} WHERE {suspect}) WHERE reason IS NOT NULL"""


def _mark_last_rows(db: Session, layout: Layout, rows: str, cells: list[str]) -> None:
    """Walk up from the end, past footnotes, to a closing row that may be a total."""
    (count,) = one_row(db, f"SELECT count(*) FROM {rows}")
    last = db.execute(f"""
        SELECT {ROW_NUMBER}, {", ".join(cells)} FROM {rows}
        WHERE {ROW_NUMBER} >= {count - _LAST_ROWS} ORDER BY 1 DESC""").fetchall()
    marked = f"SELECT row, reason FROM furniture WHERE row >= {count - _LAST_ROWS}"
    reasons = dict(db.execute(marked).fetchall())
    values, dated = set(layout.value_columns()), layout.date_column()
    for number, *texts in last:
        filled = {i: text for i, text in enumerate(texts) if text and text.strip()}
        if reasons.get(number) in ("empty", "total", "repeated_header"):
            continue
        if len(cells) > 1 and list(filled) == [0] and _is_note(filled[0], layout):
            db.execute(f"INSERT INTO furniture VALUES ({number}, 'note')")
            continue
        if reasons.get(number) == "total?" and dated is None and _only_total(db):
            db.execute(f"UPDATE furniture SET reason = 'total' WHERE row = {number}")
        elif number not in reasons and filled.keys() <= values and len(filled) < len(cells):
            db.execute(f"INSERT INTO furniture VALUES ({number}, 'sum?')")
        return


def _only_total(db: Session) -> bool:
    return bool(one_row(db, "SELECT count(*) = 1 FROM furniture WHERE reason = 'total?'")[0])


def _is_note(text: str, layout: Layout) -> bool:
    """Words alone on a row, in a column of numbers, dates or codes, or marked as a note."""
    coded = sum(any(map(str.isdigit, cell)) for cell in layout.cells(0)) > len(layout.rows) / 2
    wordy = sum(map(str.isalpha, text)) > sum(map(str.isdigit, text)) / 2
    marked = text.lower().startswith(
        ("source:", "note:", "notes:", "*", "注：", "备注", "数据来源")
    )
    return marked or (coded and wordy)


def _add_up(db: Session, layout: Layout, rows: str, reason: str) -> bool:
    """Whether these rows sum, in some column, to the others: once, or once per level of totals."""
    if not one_row(db, f"SELECT count(*) FROM furniture WHERE reason = '{reason}'")[0]:
        return False
    names = layout.names()
    for name in (names[i] for i in layout.value_columns()):
        if names_code(name) or names_year(name) or names_date(name):
            continue
        for mark in ("point", "comma"):
            value = f"try_cast({number_text(plain('cell'), mark)} AS DOUBLE) * n"
            total, totals, rest, others = one_row(db, f"""
                SELECT sum({value}) FILTER (marked), sum(n) FILTER (marked),
                    sum({value}) FILTER (NOT marked), sum(n) FILTER (NOT marked)
                FROM (
                    SELECT data.{identifier(name)} AS cell, f.reason IS NOT NULL AS marked,
                        count(*) AS n
                    FROM {rows} AS data LEFT JOIN furniture AS f ON f.row = data.{ROW_NUMBER}
                    WHERE coalesce(f.reason, '{reason}') = '{reason}' GROUP BY ALL)""")  # fmt: skip
            levels = (1, 2, 3) if totals and totals > 2 else (1,)
            if total and rest and others > totals:
                if any(abs(total / rest - level) < 1e-4 for level in levels):
                    return True
    return False
