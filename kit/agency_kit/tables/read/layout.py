"""Where the table is in a sheet or text file, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agency_kit.tables.headings import names_date
from agency_kit.tables.numbers import CURRENCY, UNIT

HEAD_ROWS = 200
MOST_COLUMNS = 2000
ROW_NUMBER = "file_row_number"
COMPACT_MONTH = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])")

_VALUE = re.compile(rf"\W*({CURRENCY})?\W*\d[\d\W年月日]*([eE][-+]?\d+|{UNIT})?\W*")
_SERIAL = re.compile(r"\d{5,}([.,]\d+)?")
_NUMERIC_DATE = (
    r"(19|20)\d\d ?([-/年] ?\d\d?|\.\d\d?\.\d\d?)(?!\d).*|(19|20)\d\d ?年.*"
    r"|\d\d?[-/.]\d\d?[-/.]\d{2,4}(?!\d).*|\d\d?/(19|20)\d\d"
)
_DATE = re.compile(
    _NUMERIC_DATE
    + r"|(\d\d?\W+)?[^\W\d]{3,9}\W+(\d\d?\W+)?(19|20)\d\d\b[^a-z]*|\d\d?-[^\W\d]{3}-\d\d"
)


@dataclass(frozen=True)
class Layout:
    """A header, and the first rows under it. Cells are trimmed, and rows padded to one width."""

    header_row: int
    header: list[str]
    titles: list[str]
    rows: list[list[str]]
    above: Sequence[str] = ()
    """The row just over the header, which may group its columns."""

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows if row[column]]

    @cached_property
    def date_column(self) -> int | None:
        for i, name in enumerate(self.header):
            if mostly(_DATE, self.cells(i)) or (
                names_date(name) and mostly(_SERIAL, self.cells(i))
            ):
                return i
        return None

    @cached_property
    def value_columns(self) -> list[int]:
        """Those that hold numbers."""
        columns = ((i, self.cells(i)) for i in range(len(self.header)))
        return [i for i, cells in columns if mostly(_VALUE, cells) and not mostly(_DATE, cells)]

    def names(self) -> list[str]:
        return unique_names(self.header)


@dataclass(frozen=True)
class Part:
    """The rows under one header, as Parquet. A file that was Parquet already has no layout."""

    label: str
    path: Path
    layout: Layout | None = None
    sheet: str = ""
    problem: str = ""
    """Why it cannot be used as it is."""


def mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_numeric_date(cell: str) -> bool:
    return bool(re.fullmatch(_NUMERIC_DATE, cell))


def unique_names(header: Sequence[str]) -> list[str]:
    """Names on one line that SQL can tell apart, whatever their case."""
    names, taken = [], {ROW_NUMBER}
    for position, cell in enumerate(header, 1):
        name = base = " ".join(cell.replace("\0", " ").split()) or f"Column {position}"
        copy = 1
        while name.lower() in taken:
            copy += 1
            name = f"{base} {copy}"
        taken.add(name.lower())
        names.append(name)
    return names


def find_layout(head: Sequence[Sequence[str | None]]) -> Layout | None:
    """None when no row can be the header."""
    rows = [[(cell or "").strip() for cell in row] for row in head]
    width = max(map(_span, rows), default=0)
    rows = [(row + [""] * width)[:width] for row in rows]
    filled = {number: row for number, row in enumerate(rows) if any(row)}
    following = dict(zip(filled, list(filled.values())[1:], strict=False))
    valued = [n for n, row in filled.items() if not _all_labels(row, following.get(n))]
    # A sparse row of values, such as "Printed, 2024-03-05", may still belong to the title.
    usual = Counter(sorted((_count(rows[n]) for n in valued), reverse=True)).most_common(1)
    if width > 1 and 2 * len(valued) >= len(filled) - 3 and usual:
        full = [n for n in valued if _count(rows[n]) >= usual[0][0]]
        first = next((n for n in full if not _names_a_date(following.get(n, []))), full[0])
        above = [n for n in filled if n < first and n not in valued]

        def rank(n: int) -> tuple[int, bool, bool]:
            """Of rows as full, the first wins, unless a later one is more clearly a header."""
            return _count(rows[n]), _names_a_date(rows[n]), n > 0 and n - 1 not in filled

        found = max(above, key=rank, default=None)
        if found is None or 2 * _count(rows[found]) < usual[0][0]:
            return None
    else:
        # In a table of words only the width tells a header from a title.
        spans = Counter(map(_span, filled.values())).most_common(1)
        found = next((n for n, row in filled.items() if _span(row) >= spans[0][0]), None)
        if found is None or found in valued:
            return None
    titles = [" ".join(filter(None, row)) for n, row in filled.items() if n < found]
    below = [row for n, row in filled.items() if n > found]
    return Layout(found, rows[found], titles, below, filled.get(found - 1, ()))


def _all_labels(row: list[str], below: list[str] | None) -> bool:
    """Dates and years count as labels when several stand above cells of another kind."""
    values = _values(row)
    if not values or below is None:
        return not values
    if 4 * len(values) < len(_values(below)):
        return True
    # Product codes, say, may head some columns beside one that is named as a date.
    headed = [row[i] for i in _values(below) if row[i] and i not in values]
    if len(headed) > len(values) and any(map(names_date, headed)):
        return True
    # One row of 202401, 202402, 202403 is no row of amounts, though each could be one.
    if len(values) > 2 and all(COMPACT_MONTH.fullmatch(row[i]) for i in values):
        return not any(COMPACT_MONTH.fullmatch(below[i]) for i in values)
    periods = all(_is_period(row[i]) for i in values)
    return len(values) > 1 and periods and not any(_is_period(below[i]) for i in values)


def _names_a_date(row: list[str]) -> bool:
    return not _values(row) and any(map(names_date, row))


def _values(row: list[str]) -> list[int]:
    return [i for i, cell in enumerate(row) if _VALUE.fullmatch(cell) or _DATE.fullmatch(cell)]


def _is_period(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell) or re.fullmatch(r"(19|20)\d\d|\d\d?月", cell))


def _span(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def _count(row: list[str]) -> int:
    return sum(map(bool, row))
