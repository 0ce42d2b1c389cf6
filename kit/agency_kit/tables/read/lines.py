"""Text with one value a line, such as a list of comments, to a table of one column."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import TYPE_CHECKING

from agency import InputError
from agency_kit.tables.read.delimited import write_rows
from agency_kit.tables.read.layout import Part

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session


def read_lines(db: Session, path: Path, name: str, encoding: str, column: str, to: Path) -> Part:
    """A blank value between others keeps its row. In a CSV that is `""`, and not an empty line."""
    try:
        with path.open(encoding=encoding) as text:
            if ".csv" in name.lower():
                values = [row[0] for row in csv.reader(text, delimiter="\x1f") if row]
            else:
                values = [line.removesuffix("\n") for line in text]
                filled = [row for row, value in enumerate(values) if value.strip()] or [0]
                values = values[filled[0] : filled[-1] + 1]
    except (UnicodeError, csv.Error):
        raise InputError(f"{name} cannot be read as lines of text. Save it as UTF-8.") from None
    if values and values[0].split() == column.split():
        del values[0]
    if not any(map(str.strip, values)):
        raise InputError(f"{name} is empty. Give a file with some text in it.")
    write_rows(db, ([value] for value in values), [column], to)
    return Part(name, to)
