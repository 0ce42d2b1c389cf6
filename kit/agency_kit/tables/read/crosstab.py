"""A table with months as columns, turned into one row per month."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agency import InputError
from agency_kit.tables.cells import trimmed
from agency_kit.tables.headings import TOTAL_WORDS, names_year, words
from agency_kit.tables.models import Ask
from agency_kit.tables.months import month_number
from agency_kit.tables.read.layout import (
    COMPACT_MONTH,
    ROW_NUMBER,
    Layout,
    Part,
    is_numeric_date,
    unique_names,
)
from agency_kit.tables.read.stacking import as_text
from agency_kit.tables.sql import column_types, identifier, literal, parquet_sql, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SHORT_YEAR = re.compile(r"(?<=[^\W\d])\.?[-/ ']+(\d\d)$")
_DERIVED = re.compile(rf"\b({TOTAL_WORDS}|ytd|average|avg|[qh][1-4])\b|合计|总计|全年|平均|季度")
_GAP = re.compile(r"[\s_-]+|(?<=月)(?!份)|(?<=月份)|(?<=[一-鿿])(?<![年月])(?=\d)")

_Label = Callable[[str], str | None]


class _Heading(NamedTuple):
    period: str
    measure: str
    """What else it says, such as "Qty" in "Qty Jan 2024"."""


def months_as_rows(db: Session, part: Part, year: int | None, ask: Ask, to: Path) -> Part | None:
    """None when the columns are not months, or years beside a column of months.

    Columns that sum the periods are left out.
    """
    layout, types = part.layout, column_types(db, part.path)
    if layout and layout.date_column is not None:
        return None
    if any(kind.startswith(("DATE", "TIMESTAMP")) for kind in types.values()):
        return None
    whole = _whole_headings(layout) if layout else {}
    headings, grain = {name: whole.get(name, name) for name in types}, "Month"
    found = _periods(headings, _dated_label) or _undated_months(part, headings, year, ask)
    if not found and layout and _lists_months(layout):
        found, grain = _periods(headings, _year_label), "Year"
    if not found:
        return None
    kept = [n for n in types if n not in found and not _DERIVED.search(words(headings[n]))]
    labels, grid = _grid(found)
    added = unique_names([*kept, grain, *(measure or "Value" for measure in grid)])
    period, *values = map(identifier, added[len(kept) :])
    columns = [*map(identifier, kept), f"unnest([{', '.join(map(literal, labels))}]) AS {period}"]
    for value, names in zip(values, grid.values(), strict=True):
        cells = (as_text(name, types[name]) if name else "NULL" for name in names)
        columns.append(f"unnest([{', '.join(cells)}]) AS {value}")
    ordered = f"FROM {parquet_sql(part.path)} ORDER BY {ROW_NUMBER}"
    if layout and _in_sections(layout, kept):
        name = identifier(unique_names([*added, "Section"])[-1])
        ordered = _with_section(parquet_sql(part.path), list(types), name)
        columns.insert(len(kept), name)
    filled = f"coalesce({', '.join(map(trimmed, values))}) IS NOT NULL"
    query = f"FROM (SELECT {', '.join(columns)} FROM ({ordered})) WHERE {filled}"
    write_parquet(db, query, to, len(columns))
    return replace(part, path=to)


def _in_sections(layout: Layout, labels: list[str]) -> bool:
    """Whether the same rows stand under several headings, such as "Budget" and "Actual"."""
    places = [i for i, name in enumerate(layout.names()) if name in labels]
    lone = [sum(map(bool, row)) == 1 for row in layout.rows]
    rows = [row for row, heading in zip(layout.rows, lone, strict=True) if not heading]
    return (
        bool(places)
        and lone[0]
        and len({tuple(row[i] for i in places) for row in rows}) < len(rows)
    )


def _with_section(rows: str, columns: list[str], name: str) -> str:
    """A heading is a row with words in one cell, and nothing else."""
    cells = f"[{', '.join(trimmed(f'{identifier(column)}::VARCHAR') for column in columns)}]"
    heading = f"""CASE WHEN list_count({cells}) = 1 THEN
        nullif(regexp_extract(list_any_value({cells}), '.*[^\\d\\s.,%-].*'), '') END"""
    section = f"last_value(heading_ IGNORE NULLS) OVER (ORDER BY row_) AS {name}"
    marked = f"SELECT *, {ROW_NUMBER} AS row_, {heading} AS heading_ FROM {rows}"
    return f"SELECT *, {section} FROM ({marked}) QUALIFY heading_ IS NULL ORDER BY row_"


def _whole_headings(layout: Layout) -> dict[str, str]:
    """Each column's heading, after that of its group, such as a year over its months."""
    above = [*layout.above, *[""] * len(layout.header)][: len(layout.header)]
    # Anything else, such as "Period: | Jan 2024", is a title.
    periods = [
        cell for cell in above if _dated_label(cell) or _year_label(cell) or month_number(cell)
    ]
    grouped = len(periods) > 1 and not any(map(_dated_label, layout.header))
    headings, group = {}, ""
    for name, over, cell in zip(layout.names(), above, layout.header, strict=True):
        group = (over or group) if grouped else ""
        headings[name] = " ".join(f"{group} {cell}".split()) or name
    return headings


def _periods(headings: dict[str, str], label: _Label) -> dict[str, _Heading]:
    """By column, for each measure that has several periods."""
    found = {name: read for name, text in headings.items() if (read := _read(text, label))}
    counts = Counter(heading.measure for heading in set(found.values()))
    return {name: heading for name, heading in found.items() if counts[heading.measure] > 1}


def _read(text: str, label: _Label) -> _Heading | None:
    for gap in _GAP.finditer(text):
        sides = text[: gap.start()], text[gap.end() :]
        for one, other in (sides, sides[::-1]):
            worded = any(map(str.isalpha, other)) and not any(map(str.isdigit, other))
            if worded and not month_number(other) and (period := label(one)):
                return _Heading(period, other)
    return _Heading(period, "") if (period := label(text)) else None


def _grid(found: dict[str, _Heading]) -> tuple[list[str], dict[str, list[str | None]]]:
    """The periods, and each measure's column for each. A period headed twice is listed twice."""
    seen = Counter[_Heading]()
    slots: dict[tuple[str, int], dict[str, str]] = {}
    for name, heading in found.items():
        slots.setdefault((heading.period, seen[heading]), {})[heading.measure] = name
        seen[heading] += 1
    measures = (heading.measure for heading in found.values())
    grid = {measure: [slot.get(measure) for slot in slots.values()] for measure in measures}
    return [period for period, _ in slots], grid


def _dated_label(name: str) -> str | None:
    """A heading that names a month and its year, in a form that the cleaner reads."""
    if compact := COMPACT_MONTH.fullmatch(name):
        return f"{compact[1]}-{compact[2]}"
    if is_numeric_date(name):
        return name if not re.search(r"合计|总计|全年|季度|年度?$|[a-z]{3}|Q", name) else None
    if found := _YEAR.search(name):
        year, rest = found[0], _YEAR.sub("", name)
    elif found := _SHORT_YEAR.search(name):
        year, rest = f"20{found[1]}", name[: found.start()]
    else:
        return None
    return f"{year}-{month:02}" if (month := month_number(rest)) else None


def _year_label(name: str) -> str | None:
    return year if _YEAR.fullmatch(year := name.removesuffix("年")) else None


def _lists_months(layout: Layout) -> bool:
    columns = (layout.cells(i) for i in range(len(layout.header)) if i not in layout.value_columns)
    first = (cells[:12] for cells in (layout.cells(0), *columns))
    return any(2 * sum(bool(month_number(c)) for c in cells) > len(cells) for cells in first)


def _undated_months(
    part: Part, headings: dict[str, str], year: int | None, ask: Ask
) -> dict[str, _Heading]:
    found = _periods(headings, lambda text: text if month_number(text) else None)
    runs: dict[str, list[int]] = {}
    for heading in found.values():
        runs.setdefault(heading.measure, []).append(month_number(heading.period) or 0)
    if not runs or not all(map(_run_of_months, runs.values())):
        return {}
    # Every measure counts its months from the same one.
    if len({run[0] for run in runs.values()}) > 1:
        return {}
    numbers, first = max(runs.values(), key=len), next(iter(found.values())).period
    if column := next((n for n in headings if n not in found and names_year(n)), None):
        if numbers != sorted(numbers):
            raise InputError(
                f'The months of {part.label} run from {first} into a new year, so "{column}" '
                'does not show which year each is in. Head each month with its year, as "Jan 2025".'
            )
        return found
    start = _first_year(part, first, numbers, year, ask) * 12 + numbers[0] - 1
    places = {measure: count(start) for measure in runs}
    dated = {name: divmod(next(places[h.measure]), 12) for name, h in found.items()}
    return {n: _Heading(f"{y}-{m + 1:02}", found[n].measure) for n, (y, m) in dated.items()}


def _run_of_months(months: list[int]) -> bool:
    """Words such as "Set" and "Out" are months too, but by chance they do not stand in order."""
    return len(months) > 1 and all(b == a % 12 + 1 for a, b in pairwise(months))


def _first_year(part: Part, first: str, months: list[int], year: int | None, ask: Ask) -> int:
    around = " ".join([part.sheet, *(part.layout.titles if part.layout else ())])
    named = set(_YEAR.findall(around))
    # A financial year that runs over January may be named for its start or its end.
    if len(named) == 1 and months == sorted(months) and (year is None or part.sheet in named):
        return int(named.pop())
    if year is not None:
        return year
    question = f'The columns of {part.label} are months with no year. Which year is "{first}"?'
    answer = ask("year", question, ()).strip()
    if not _YEAR.fullmatch(answer):
        raise InputError(f'"{answer}" is not a year. Give one such as -p year=2024.')
    return int(answer)
