"""CSV and its relatives, to Parquet with the cells as text, apart from a large file's numbers."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from agency import InputError
from agency_kit.tables.read.decoding import UTF_8, Decoder
from agency_kit.tables.read.layout import HEAD_ROWS, MOST_COLUMNS, Layout, Part, find_layout
from agency_kit.tables.read.plain_numbers import Kind, plain_numbers
from agency_kit.tables.sql import file_literal, identifier, literal, write_parquet

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_LONGEST_ROW = 2_000_000


def read_delimited(db: Session, decoder: Decoder, encoding: str, to: Path) -> tuple[Part, str]:
    """The part, and its delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    path, name, recoded = decoder.path, decoder.name, to.with_suffix(".utf8")
    if encoding != UTF_8:
        path = decoder.recode(encoding, recoded)
    delimiter, layout, lines = _read_head(path, name)
    if lines != layout.header_row + 1 or not _copied(db, path, layout, to, delimiter):
        # Stray quotes, long rows or gaps, mixed line ends, or not UTF-8 after all.
        if encoding == UTF_8 and (encoding := decoder.from_body()) != UTF_8:
            return read_delimited(db, decoder, encoding, to)
        try:
            with path.open(encoding=UTF_8, newline="") as text:
                write_rows(db, _body(text, delimiter, layout, name), layout.names(), to)
        except UnicodeError:
            raise decoder.mixed() from None
    recoded.unlink(missing_ok=True)
    return Part(name, to, layout), delimiter


def _copied(db: Session, path: Path, layout: Layout, to: Path, delimiter: str) -> bool:
    """Whether DuckDB could read it, which takes either short rows or line breaks within cells."""
    import duckdb

    numbers = plain_numbers(path, layout, delimiter)
    padded, skip = True, layout.header_row + 1
    while True:
        try:
            _copy(db, path, layout.names(), to, delimiter, skip, padded=padded, numbers=numbers)
        except duckdb.Error as error:
            left = {name: kind for name, kind in numbers.items() if kind.refusal not in str(error)}
            if padded and "does not support null_padding" in str(error):
                padded = False
            elif left != numbers:
                numbers = left
            elif isinstance(error, duckdb.InvalidInputException | duckdb.NotImplementedException):
                return False
            else:
                raise
        else:
            return True


def write_rows(db: Session, rows: Iterable[Sequence[str]], names: list[str], to: Path) -> None:
    """Rows of text, each as wide as `names`, as Parquet."""
    plain = to.with_suffix(".csv")
    with plain.open("w", encoding="utf-8", errors="replace", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(range(len(names)))
        writer.writerows(rows)
    _copy(db, plain, names, to, ",", skip=1)
    plain.unlink()


def check_width(columns: int, name: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Remove those that are not needed."
        )


def no_header(name: str) -> InputError:
    return InputError(f"{name} has no header. Add a first row that names each column.")


def _copy(
    db: Session,
    path: Path,
    names: list[str],
    to: Path,
    delimiter: str,
    skip: int,
    *,
    padded: bool = False,
    numbers: Mapping[str, Kind] | None = None,
) -> None:
    typed = ", ".join(kind.checked(name) for name, kind in (numbers or {}).items())
    columns = ", ".join(f"{identifier(name)}: 'VARCHAR'" for name in names)
    rows = f"""
        SELECT * {f"REPLACE ({typed})" if typed else ""}
        FROM read_csv({file_literal(path)}, auto_detect = false, header = true, skip = {skip - 1},
            columns = {{{columns}}}, delim = {literal(delimiter)}, quote = '"', escape = '"',
            null_padding = {padded},
            strict_mode = true, compression = 'none', hive_partitioning = false,
            max_line_size = {_LONGEST_ROW}, buffer_size = {4 * _LONGEST_ROW})"""
    write_parquet(db, rows, to, len(names))


def _read_head(path: Path, name: str) -> tuple[str, Layout, int]:
    """The delimiter, the layout, and the number of lines up to the header's end."""
    with path.open(encoding=UTF_8, errors="replace", newline="") as text:
        sample = text.read(_LONGEST_ROW)
    if not sample.strip(_DELIMITERS + ' \r\n"'):
        raise InputError(f"{name} is empty. Give a file with a header and rows.")
    if sample.lstrip().startswith(("%PDF", "<!", "<?xml", "<html", "<table")):
        raise InputError(f"{name} is a document, not a table. Export it as CSV or Excel.")

    def parse(delimiter: str) -> Iterator[tuple[list[str], int]]:
        lines = io.StringIO(sample, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return ((row, reader.line_num) for row in islice(reader, HEAD_ROWS))

    def evenness(delimiter: str) -> tuple[float, bool, int]:
        widths = Counter(len(row) for row, _ in parse(delimiter) if row)
        width = max(widths, key=lambda width: (width > 1, widths[width]))
        split = 1 - widths[1] / widths.total()
        even = widths[width] / widths.total() if width > 1 and split >= 0.3 else 0
        # On a tie the commas are more likely to be decimal marks.
        return even, delimiter != ",", width

    delimiter = max(_DELIMITERS, key=evenness)
    first = next(row for row, _ in parse(delimiter) if row)
    # Sentences under a lone heading are one column, though some of them hold commas.
    if (even := evenness(delimiter)[0]) == 0 or (len(first) == 1 and even < 0.5):
        delimiter = _NO_DELIMITER
    head = list(parse(delimiter))
    check_width(max(len(row) for row, _ in head), name)
    layout = find_layout([row for row, _ in head])
    if layout is None:
        raise no_header(name)
    header, lines = head[layout.header_row]
    rows = [(row + [""] * len(header))[: len(header)] for row in (layout.header, *layout.rows)]
    return delimiter, replace(layout, header=rows[0], rows=rows[1:]), lines


def _body(text: Iterable[str], delimiter: str, layout: Layout, name: str) -> Iterator[list[str]]:
    """The rows under the header, padded to its width."""
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in text:
            lines.append(line)
            yield line
        lines.append("")

    width = len(layout.header)
    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for number, row in enumerate(reader):
            if len(lines) > 1:
                # A quote that is never closed would swallow the rows after it.
                list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
            if row and number > layout.header_row:
                if len(row) > width and any(map(str.strip, row[width:])):
                    raise InputError(
                        f"Line {start} of {name} has {len(row)} cells, but the header has {width}. "
                        f'Put quotes around each value that contains "{delimiter}".'
                    )
                yield row if len(row) == width else (row + [""] * width)[:width]
            lines.clear()
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"Line {start} of {name} opens a quote that is not closed, or is longer than 2 MB. "
            "Correct that line."
        ) from None
