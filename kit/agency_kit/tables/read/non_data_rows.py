"""Rows that are not data: empty ones, repeated headers, totals and footnotes."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from agency import InputError
from agency_kit.tables.cells import plain, trimmed
from agency_kit.tables.headings import TOTAL_WORDS, names_code, names_date, names_year
from agency_kit.tables.numbers import PLAIN, UNIT, number_text
from agency_kit.tables.read.layout import HEAD_ROWS, ROW_NUMBER, Layout, Part
from agency_kit.tables.sql import identifier, literal, matches, one_row, parquet_sql, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_TOTAL = rf"(?i)[\s*]*({TOTAL_WORDS})[\s*:：]*"
_SOME_TOTAL = (
    rf"(?i)[\s*]*({TOTAL_WORDS})[\s:：(（].*|.*(\s({TOTAL_WORDS})|[合总小]计|汇总)[\s:：]*"
)
_STARS = r"\s*\*+\s*"  # SAP marks each level of totals with one more
_ANY_TOTAL = rf"(?i).*({TOTAL_WORDS}).*"
_PLAIN_VALUE = r"[^A-Za-z]*\d"
# How SurveyMonkey and Qualtrics end a header of several rows.
_SURVEY_MARK = re.compile(r'Open-Ended Response$|\{"ImportId":')
_LAST_ROWS = 20
_MANY_ROWS = 20_000
_LABEL_COLUMNS = 30


def without_furniture(db: Session, part: Part) -> tuple[Part, dict[str, int]]:
    """The part's data, and how many other rows it had, by reason."""
    if (layout := part.layout) is None:
        return part, {}
    rows, cells = parquet_sql(part.path), [identifier(name) for name in layout.names()]
    (count,) = one_row(db, f"SELECT count(*) FROM {rows}")
    labelled = _labelled(db, layout, rows, count, cells)
    db.execute(f"CREATE OR REPLACE TEMP TABLE furniture AS {labelled}")
    _refuse_second_table(db, layout, rows, part.label)
    _mark_last_rows(db, layout, rows, count, cells)
    if further := _further_header_rows(layout):
        first = f"SELECT {ROW_NUMBER} FROM {rows} LIMIT {HEAD_ROWS}"
        db.execute(f"""
            INSERT INTO furniture SELECT {ROW_NUMBER}, 'note' FROM ({first})
            WHERE {ROW_NUMBER} NOT IN (SELECT row FROM furniture) ORDER BY 1 LIMIT {further}""")
    if counts := _counts(db):
        for reason in ("undated?", "total?", "subtotal?", "sum?"):
            if reason in counts and _add_up(db, layout, rows, reason, counts[reason]):
                db.execute(f"UPDATE furniture SET reason = 'total' WHERE reason = '{reason}'")
        db.execute("DELETE FROM furniture WHERE reason LIKE '%?'")
        counts = _counts(db)
    data = f"FROM {rows} WHERE {ROW_NUMBER} NOT IN (SELECT row FROM furniture)"
    kept = [
        cell
        for cell, heading in zip(cells, layout.header, strict=True)
        if heading or one_row(db, f"SELECT count({trimmed(cell)}) {data}")[0]
    ]
    if not counts and kept == cells:
        return part, {}
    to = part.path.with_suffix(".data.parquet")
    write_parquet(db, f"SELECT {', '.join(kept)} {data} ORDER BY {ROW_NUMBER}", to, len(kept))
    part.path.unlink()
    return replace(part, path=to), counts


def _counts(db: Session) -> dict[str, int]:
    return dict(db.execute("SELECT reason, count(*) FROM furniture GROUP BY 1").fetchall())


def _labelled(db: Session, layout: Layout, rows: str, count: int, cells: list[str]) -> str:
    """Rows that say what they are. A reason with a question mark has yet to add up.

    "Total" may be a customer or a comment, so the word alone sets no dated row aside.
    """
    values, dated = layout.value_columns, layout.date_column
    labels = [i for i in range(len(cells)) if i not in values or i < 3][:_LABEL_COLUMNS]
    joined = f"lower(regexp_replace(concat({', '.join(cells)}), '[\\s\\pZ\\pC]', '', 'g'))"
    repeats = (
        literal("".join(t.lower().split())) for t in ("".join(layout.header), *layout.titles)
    )

    names = ", ".join(literal(name.lower()) for name in layout.header if name)
    headings = " + ".join(
        f"coalesce(lower(trim({cell}::VARCHAR)) IN ({names}), false)::INTEGER"
        for cell in cells[:_LABEL_COLUMNS]
    )

    def any_label(pattern: str) -> str:
        tests = (matches(f"{cells[i]}::VARCHAR", pattern) for i in labels)
        return f"list_bool_or([{', '.join(tests)}])"

    # A few tests of one column each clear nearly every row, and the rest are looked at whole.
    undated, total_date, tests = "false", "false", {0: "true"}
    if dated is not None:
        total_date = matches(cells[dated], _SOME_TOTAL)
        undated = f"NOT coalesce(regexp_matches({cells[dated]}, '[0-9]'), false)"
        tests = {
            i: matches(cells[i], _TOTAL)
            for i in labels
            if not all(any(map(str.isdigit, text)) for text in layout.cells(i))
        }
        tests[dated] = f"{undated} OR {total_date}"
    elif values:
        tests = {i: matches(cells[i], _ANY_TOTAL) for i in labels}
        tests[values[0]] = f"NOT coalesce({matches(cells[values[0]], _PLAIN_VALUE)}, false)"

    def may_hold(i: int) -> bool:
        """In a column of few values, it is quicker to test those first."""
        repetitive = len(set(layout.cells(i))) < 0.8 * len(layout.rows)
        seen = f"(SELECT DISTINCT {cells[i]} FROM {rows})"
        return not repetitive or one_row(db, f"SELECT bool_or({tests[i]}) FROM {seen}")[0]

    # Over few rows, a scan for each test would cost more than it saves.
    scans = [" OR ".join(tests.values())]
    if count >= _MANY_ROWS:
        scans = [tests[i] for i in tests if may_hold(i)] or ["false"]
    suspects = " UNION ALL ".join(
        f"SELECT {ROW_NUMBER} AS row FROM {rows} WHERE {s}" for s in scans
    )
    if not one_row(db, f"CREATE OR REPLACE TEMP TABLE suspect AS {suspects}")[0]:
        return "SELECT row, '' AS reason FROM suspect"
    return f"""
        WITH suspects AS MATERIALIZED (
            SELECT {ROW_NUMBER}, * FROM {rows} WHERE {ROW_NUMBER} IN (FROM suspect)),
        judged AS MATERIALIZED (SELECT {ROW_NUMBER} AS row, CASE
            WHEN {matches(joined, "[-=_*`~]*" if values else "")} THEN 'empty'
            WHEN {len(cells) > 1} AND {joined} IN ({", ".join(repeats)}) THEN 'repeated_header'
            WHEN {not values} THEN NULL
            WHEN {undated} AND {headings} > 1 THEN 'other header'
            WHEN {total_date} THEN 'total'
            WHEN {any_label(_TOTAL)} THEN if({undated}, 'total', 'total?')
            WHEN {any_label(_SOME_TOTAL)} THEN if({undated}, 'undated?', 'subtotal?')
            WHEN {undated} AND {any_label(_STARS)} THEN 'undated?'
            WHEN {undated} AND NOT regexp_matches({joined}, '[0-9]') THEN 'heading?'
            END AS reason FROM suspects)
        FROM judged WHERE reason IS NOT NULL"""


def _refuse_second_table(db: Session, layout: Layout, rows: str, label: str) -> None:
    """Its rows, such as a summary by month, would be counted as more data."""
    header = [name.lower() for name in layout.header]
    for row in layout.rows:
        moved = [
            c for c, name in zip(row, header, strict=True) if name != c.lower() in header and c
        ]
        if len(set(moved)) > max(2, len(header) / 3) and layout.value_columns:
            raise _second_table(label, moved[0])
    if (dated := layout.date_column) is None:
        return
    twice = [header[i] for i in (dated, *layout.value_columns) if header.count(header[i]) > 1]
    if len(set(twice) - {""}) > 1 and twice[0] == header[dated] != "":
        raise InputError(
            f'There are two tables side by side in {label}, each with "{layout.header[dated]}". '
            "Put one under the other, or move it to a sheet or file of its own."
        )
    headings = "FROM furniture WHERE reason IN ('heading?', 'other header')"
    if not one_row(db, f"SELECT count(*) {headings}")[0]:
        return
    found = db.execute(f"""
        SELECT DISTINCT data.{identifier(layout.names()[dated])}, heading.reason FROM {rows} AS data
        JOIN ({headings} AND row > 0) AS heading ON heading.row = data.{ROW_NUMBER}
        ORDER BY 1 LIMIT 100""").fetchall()
    for cell, reason in found:
        if cell and (reason == "other header" or (len(cell.split()) <= 2 and names_date(cell))):
            raise _second_table(label, cell)
    db.execute("DELETE FROM furniture WHERE reason IN ('heading?', 'other header')")


def _second_table(label: str, heading: str) -> InputError:
    return InputError(
        f'There is a second table in {label}, under the heading "{heading.strip()}". '
        "Remove it, or move it to a sheet or file of its own."
    )


def _further_header_rows(layout: Layout) -> int:
    ends = (n for n, row in enumerate(layout.rows[:2], 1) if any(map(_SURVEY_MARK.match, row)))
    return max(ends, default=int(_has_units_row(layout)))


def _has_units_row(layout: Layout) -> bool:
    """Whether the header goes on in a second row, with a unit such as "$" over the numbers."""
    first = layout.rows[0] if layout.rows else []
    if any(character.isdigit() for cell in first for character in cell.replace("m3", "")):
        return False
    cells = (first[i] for i in layout.value_columns if first[i].lower() not in ("na", "n/a"))
    units = (any(map(str.isalpha, cell)) or re.search(UNIT, cell) for cell in cells)
    return layout.date_column is not None and any(units)


def _mark_last_rows(db: Session, layout: Layout, rows: str, count: int, cells: list[str]) -> None:
    """Walk up from the end, past footnotes, to a closing row that may be a total."""
    last = db.execute(f"""
        SELECT {ROW_NUMBER}, {", ".join(f"{cell}::VARCHAR" for cell in cells)} FROM {rows}
        WHERE {ROW_NUMBER} >= {count - _LAST_ROWS} ORDER BY 1 DESC""").fetchall()
    marked = f"SELECT row, reason FROM furniture WHERE row >= {count - _LAST_ROWS}"
    reasons = dict(db.execute(marked).fetchall())
    dated = layout.date_column
    for number, *texts in last:
        filled = {i: text for i, text in enumerate(texts) if text and text.strip()}
        if reasons.get(number) in ("empty", "total", "repeated_header"):
            continue
        stray = len(filled) == 1 and not any(
            layout.header[i] or layout.cells(i)[1:] for i in filled
        )
        if stray or (len(cells) > 1 and list(filled) == [0] and _is_note(filled[0], layout)):
            db.execute(f"DELETE FROM furniture WHERE row = {number}")
            db.execute(f"INSERT INTO furniture VALUES ({number}, 'note')")
            continue
        if reasons.get(number) == "total?" and dated is None and _only_total(db):
            db.execute(f"UPDATE furniture SET reason = 'total' WHERE row = {number}")
        elif number not in reasons and _may_be_sum(filled, layout):
            db.execute(f"INSERT INTO furniture VALUES ({number}, 'sum?')")
        return


def _may_be_sum(filled: dict[int, str], layout: Layout) -> bool:
    """Numbers alone, or a row without a date, whatever the language of its label."""
    if layout.date_column is not None and not re.search(r"\d", filled.get(layout.date_column, "")):
        return True
    return filled.keys() <= set(layout.value_columns) and len(filled) < len(layout.header)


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


def _add_up(db: Session, layout: Layout, rows: str, reason: str, totals: int) -> bool:
    """Whether these rows sum, in some column, to the others: once, or once per level of totals."""
    names = [layout.names()[i] for i in layout.value_columns]
    names = [n for n in names if not (names_code(n) or names_year(n) or names_date(n))]
    marked = f"{rows} AS data LEFT JOIN furniture AS f ON f.row = data.{ROW_NUMBER}"
    if one_row(db, f"SELECT count(*) - count(f.reason) FROM {marked}")[0] <= totals:
        return False
    # The query is slow to prepare and a column quick to add up, unless there are many rows.
    for some in filter(None, (names[:1], names[1:])):
        for sums in _sums(db, marked, some):
            # The rows that are still in doubt may be data, or totals of another level.
            doubtful = sum(s for kind, s in sums.items() if kind != reason and kind.endswith("?"))
            for rest in filter(None, (sums["data"], sums["data"] + doubtful)):
                levels = (1, 2, 3) if totals > 2 else (1,)
                if any(abs(sums[reason] / rest - level) < 1e-4 for level in levels):
                    return True
    return False


def _sums(db: Session, marked: str, names: list[str]) -> list[dict[str, float]]:
    """For each column and decimal mark, the sum of the rows of each reason."""
    cells = ", ".join(f"data.{identifier(name)}::VARCHAR" for name in names)
    point, comma = (number_text("text", mark) for mark in ("point", "comma"))
    found = db.execute(f"""
        SELECT place, kind,
            sum(try_cast(if({matches("cell", PLAIN)}, cell, {point}) AS DOUBLE) * n),
            sum(try_cast({comma} AS DOUBLE) * n)
        FROM (
            SELECT place, kind, cell, {plain("cell")} AS text, count(*) AS n FROM (
                SELECT kind, unnest(range({len(names)})) AS place, unnest(cells) AS cell
                FROM (SELECT coalesce(f.reason, 'data') AS kind, [{cells}] AS cells FROM {marked}))
            GROUP BY place, kind, cell)
        GROUP BY place, kind""").fetchall()
    sums: dict[tuple[int, int], dict[str, float]] = {}
    for place, kind, *totals in found:
        for mark, total in enumerate(totals):
            sums.setdefault((place, mark), {})[kind] = total or 0
    return list(sums.values())
