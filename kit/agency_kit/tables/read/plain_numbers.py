"""A large file's columns of varied, plain numbers, which are typed as the file is read.

As text, every later scan would parse them anew. A cast alone would turn 1.239 into 1.24 and 007
into 7, so each cell is checked, and one that fails leaves its kind of column as text.
"""

import csv
import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from agency_kit.tables.headings import names_code, names_date, names_year
from agency_kit.tables.read.layout import Layout
from agency_kit.tables.sql import identifier, literal, matches

_WORTH_TYPING = 50_000_000  # bytes
_TAIL_BYTES = 1 << 16
_EITHER_MARK = re.compile(r"\D*\d{1,3}[.,]\d{3}\D*")
_DIGITS = "(0|[1-9][0-9]{0,14})"


class Kind(NamedTuple):
    name: str
    type: str
    pattern: str
    least: int

    @property
    def refusal(self) -> str:
        return f"A cell is not a plain {self.name}"

    def checked(self, column: str) -> str:
        """A number that prints as its cell needs no pattern, which is slower to test."""
        cell = identifier(column)
        value = f"try_cast({cell} AS {self.type})"
        return f"""CASE
            WHEN {value}::VARCHAR = {cell} AND {value} BETWEEN {self.least} AND {_MOST} THEN {value}
            WHEN NOT {matches(cell, self.pattern)} THEN error({literal(self.refusal)})
            ELSE {value} END AS {cell}"""


_MOST = 10**15 - 1
_AMOUNT = Kind("amount", "DECIMAL(18, 2)", rf"-?{_DIGITS}(\.[0-9][0-9]?)?", -_MOST)
_WHOLE = Kind("whole number", "BIGINT", f"-?{_DIGITS}", -_MOST)
# With a minus sign, a code is text.
_CODE = Kind("code", "BIGINT", _DIGITS, 0)


def plain_numbers(path: Path, layout: Layout, delimiter: str) -> dict[str, Kind]:
    """By column name, as far as the first and the last rows show."""
    if path.stat().st_size < _WORTH_TYPING or layout.date_column is None:
        return {}
    # A date alone on a row is a heading, and such rows are rearranged as text.
    if sum(map(bool, layout.rows[0])) == 1:
        return {}
    # As text, amounts would show how to read another column's 1.234.
    doubtful = any(_EITHER_MARK.fullmatch(cell) for row in layout.rows for cell in row)
    last, found = _last_rows(path, delimiter), {}
    for i, name in enumerate(layout.names()):
        cells = set(layout.cells(i))
        varied = 2 * len(cells) > len(layout.rows)
        if not (layout.header[i] and varied) or names_date(name) or names_year(name):
            continue
        if names_code(name):
            kind = _CODE
        elif not doubtful and any(re.search(r"\.\d[1-9]$", cell) for cell in cells):
            kind = _AMOUNT
        else:
            kind = _WHOLE
        cells.update(cell for row in last for cell in row[i : i + 1] if cell)
        if all(re.fullmatch(kind.pattern, cell) for cell in cells):
            found[name] = kind
    return found


def _last_rows(path: Path, delimiter: str) -> list[list[str]]:
    """A total or a note there would otherwise be met only when the whole file has been read."""
    with path.open("rb") as content:
        start = content.seek(max(content.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        text = content.read().decode(errors="replace")
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    return list(rows)[1:] if start else []
