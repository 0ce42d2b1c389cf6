"""Spreadsheets: which sheets hold the table, and those sheets as Parquet."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from agency import InputError
from agency.errors import suggest
from agency_kit.tables.headings import name_key, names_code, names_date, names_year, words
from agency_kit.tables.models import Ask, ReadOptions
from agency_kit.tables.numbers import LOOKS_GROUPED
from agency_kit.tables.read.delimited import check_width, no_header
from agency_kit.tables.read.layout import HEAD_ROWS, Layout, Part, find_layout
from agency_kit.tables.read.sheet_xml import Merge, inspect_sheets
from agency_kit.tables.read.sparse_sheets import without_gaps
from agency_kit.tables.sql import identifier, matches, one_row, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session
    from fastexcel import ExcelReader

_SUMMARY = re.compile(
    r"\b(summary|totals?|overview|pivot|dashboard|budget|forecast|targets?|resumen|resumo|gesamt)\b"
    r"|übersicht|zusammenfassung|汇总|合计|总计|总表|概览|透视|预算"
)


@dataclass(frozen=True)
class _Sheet:
    name: str
    grid: str
    rows: int
    layout: Layout
    left: int
    """The column of the sheet at which the grid starts. Their rows are the same."""

    @property
    def columns(self) -> frozenset[str]:
        return frozenset(name_key(cell) for cell in self.layout.header if cell)


def read_workbook(
    db: Session, path: Path, name: str, options: ReadOptions, ask: Ask | None, folder: Path
) -> tuple[list[Part], list[str]]:
    """The sheets in use, and the names of all.

    Without `ask`, every visible or named sheet that holds a table is in use, and what is wrong
    with one is its `problem`.
    """
    import fastexcel

    try:
        path = without_gaps(path, name, folder / "closed")
        # Given a path, the library would trust its extension.
        book = fastexcel.read_excel(path.read_bytes())
        wanted = [title for title in book.sheet_names if title in options.sheets]
        if options.sheet:
            wanted = named_sheets(book.sheet_names, options.sheet, name)
        titles = wanted if wanted and ask else book.sheet_names
        loaded = (_load(db, book, title, name, hidden=title in wanted) for title in titles)
        sheets = [sheet for sheet in loaded if sheet]
        if not sheets:
            empty = f"{name} has no sheet with a header and rows under it. Add them."
            raise InputError(next(iter(inspect_sheets(path, name, titles)[1].values()), empty))
        if unread := [title for title in wanted if title not in {s.name for s in sheets}]:
            raise no_header(f'Sheet "{unread[0]}" of {name}')
        used = _choose(sheets, name, ask) if ask and not wanted else sheets
        merges, problems = inspect_sheets(path, name, [sheet.name for sheet in used])
        if ask and problems:
            raise InputError(next(iter(problems.values())))
        parts = []
        for number, sheet in enumerate(used):
            _fill_down(db, sheet, merges.get(sheet.name, []))
            part = _write(db, book, sheet, name, folder / f"{number}.parquet")
            parts.append(replace(part, problem=problems.get(sheet.name, "")))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name} is not a workbook that can be opened. It may be damaged, have a password or "
            "be another kind of file. Save the table as .xlsx or CSV."
        ) from None
    for sheet in sheets:
        db.execute(f"DROP TABLE {sheet.grid}")
    return parts, book.sheet_names


def named_sheets(titles: list[str], wanted: str, name: str) -> list[str]:
    known = {name_key(title): title for title in titles}
    asked = [wanted] if name_key(wanted) in known else wanted.split(",")
    for title in asked:
        if name_key(title) not in known:
            raise InputError(f'{name} has no sheet "{title.strip()}". {suggest(title, titles)}')
    return list(dict.fromkeys(known[name_key(title)] for title in asked))


def _load(db: Session, book: ExcelReader, title: str, name: str, *, hidden: bool) -> _Sheet | None:
    sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width or (sheet.visible != "visible" and not hidden):
        return None
    check_width(sheet.width, f'Sheet "{title}" of {name}')
    db.register("cells", sheet)
    grid = f"grid{book.sheet_names.index(title)}"
    columns = ", ".join(f"c{i}" for i in range(sheet.width))
    db.execute(f"CREATE OR REPLACE TABLE {grid} AS FROM cells AS cells({columns})")
    db.unregister("cells")
    layout = find_layout(db.execute(f"FROM {grid} LIMIT {HEAD_ROWS}").fetchall())
    if layout is None or not layout.rows:
        return None
    left = sheet.selected_columns[0].absolute_index
    return _Sheet(title, grid, sheet.height - layout.header_row - 1, layout, left)


def _choose(sheets: list[_Sheet], name: str, ask: Ask) -> list[_Sheet]:
    """The largest set of sheets with the same columns; dated rows go before look-up lists."""
    groups: list[list[_Sheet]] = []
    for sheet in sheets:
        # A sheet with nearly the same columns is not left out: stacking names the difference.
        alike = (g for g in groups if _overlap(g[0], sheet) >= 0.75)
        if (group := next(alike, None)) is None:
            groups.append(group := [])
        group.append(sheet)
    groups = [[sheet for sheet in group if not _is_summary(sheet)] or group for group in groups]
    groups = [g for g in groups if g[0].layout.value_columns] or groups
    groups = [g for g in groups if not _is_summary(g[0])] or groups
    groups.sort(key=_size, reverse=True)
    dated = [g for g in groups if g[0].layout.date_column is not None]
    rivals = [g for g in groups if g in dated and 2 * _size(g) >= _size(dated[0])]
    if groups[0] not in rivals:
        rivals.insert(0, groups[0])
    if len(rivals) == 1:
        return rivals[0]
    options = {",".join(sheet.name for sheet in group): group for group in rivals}
    question = f"{name} has different tables on several sheets. Which is to be used?"
    return options[ask("sheet", question, list(options))]


def _overlap(one: _Sheet, other: _Sheet) -> float:
    return len(one.columns & other.columns) / len(one.columns | other.columns)


def _is_summary(sheet: _Sheet) -> bool:
    return bool(_SUMMARY.search(words(sheet.name)))


def _size(group: list[_Sheet]) -> int:
    return sum(sheet.rows for sheet in group)


def _fill_down(db: Session, sheet: _Sheet, merges: list[Merge]) -> None:
    """A merged label holds for each of its rows. A merged amount is one amount, and counts once."""
    layout = sheet.layout
    values, last = layout.value_columns, layout.header_row + sheet.rows
    spans: dict[int, list[int]] = defaultdict(list)
    for column, top, bottom in merges:
        if layout.header_row < top < min(bottom, last):
            spans[column - sheet.left] += [top, min(bottom, last)]
    filled = f"coalesce({', '.join(f'c{i}' for i in range(len(layout.header)))}) IS NOT NULL"
    for i, heading in enumerate(layout.header):
        label = i not in values or names_code(heading) or names_date(heading) or names_year(heading)
        if label and i in spans:
            tops, bottoms = (",".join(map(str, spans[i][end::2])) for end in (0, 1))
            db.execute(f"""
                UPDATE {sheet.grid} SET c{i} = label FROM (
                    SELECT unnest(range(top + 1, bottom + 1)) AS below, c{i} AS label FROM (
                        SELECT unnest(string_split('{tops}', ','))::INTEGER AS top,
                            unnest(string_split('{bottoms}', ','))::INTEGER AS bottom)
                    JOIN {sheet.grid} AS origin ON origin.rowid = top)
                WHERE {sheet.grid}.rowid = below AND {filled}""")


def _write(db: Session, book: ExcelReader, sheet: _Sheet, name: str, to: Path) -> Part:
    names = sheet.layout.names()
    cells, source = [f"c{i}" for i in range(len(names))], sheet.grid
    doubtful = " OR ".join(matches(cell, LOOKS_GROUPED) for cell in cells)
    if one_row(db, f"SELECT bool_or({doubtful}) FROM {source}")[0]:
        # The number 1.234 gets a fourth decimal, to tell it from typed text, which may mean 1234.
        # Only cells that hold numbers can be read as booleans.
        kinds = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="boolean")
        db.register("kinds", kinds)
        source += f" POSITIONAL JOIN kinds AS kinds({', '.join(f'is_{c}' for c in cells)})"
        cells = [
            f"if(is_{c} IS NOT NULL AND {matches(c, LOOKS_GROUPED)}, {c} || '0', {c})"
            for c in cells
        ]
    select = ", ".join(f"{cell} AS {identifier(n)}" for cell, n in zip(cells, names, strict=True))
    query = f"SELECT {select} FROM {source} OFFSET {sheet.layout.header_row + 1}"
    write_parquet(db, query, to, len(names))
    return Part(f'sheet "{sheet.name}" of {name}', to, sheet.layout, sheet.name)
