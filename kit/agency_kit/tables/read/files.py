"""Files to one table."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from agency import File, InputError, Table
from agency_kit.tables.headings import name_key
from agency_kit.tables.models import Accounting, Ask, RawTable, ReadOptions, Source, refuse
from agency_kit.tables.read.compressed import ZIP, magic, unpacked
from agency_kit.tables.read.crosstab import months_as_rows
from agency_kit.tables.read.date_headings import dates_as_column
from agency_kit.tables.read.decoding import Decoder
from agency_kit.tables.read.delimited import check_width, read_delimited
from agency_kit.tables.read.json_records import is_json, read_json
from agency_kit.tables.read.layout import Part, unique_names
from agency_kit.tables.read.lines import read_lines
from agency_kit.tables.read.non_data_rows import without_furniture
from agency_kit.tables.read.stacking import stack
from agency_kit.tables.read.workbook import read_workbook
from agency_kit.tables.sql import (
    column_types,
    identifier,
    one_row,
    parquet_sql,
    session,
    write_parquet,
)
from agency_kit.tables.statistics import describe, take_sample

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")


@dataclass
class Piece:
    """A file or sheet that has been read, and is yet to be stacked."""

    file: File
    source: Source
    part: Part
    columns: list[str]
    rows: int
    set_aside: dict[str, int]
    answers: dict[str, str]
    """To the questions that its reading raised."""


def read_files(
    files: Sequence[File], folder: Path, options: ReadOptions | None = None, ask: Ask = refuse
) -> RawTable:
    """Stack files with the same columns into a Parquet table, written under `folder`.

    A file's content decides its format, not its name. A lone Parquet file is used where it is.
    """
    options = options or ReadOptions()
    return stack_pieces(read_pieces(files, folder, options, ask), folder, options, ask)


def read_pieces(
    files: Sequence[File],
    folder: Path,
    options: ReadOptions,
    ask: Ask,
    *,
    every_sheet: bool = False,
) -> list[Piece]:
    """With `every_sheet`, a sheet raises no error or question. It has a `part.problem` instead."""
    if not files:
        raise InputError("There is no file to read. Give one with -i FILE.")
    answers: dict[str, str] = {}
    remember, work, pieces = _remembering(ask, answers), _work(folder), []
    with session() as db:
        for number, file in enumerate(files):
            (own := work / str(number)).mkdir()
            settled = _answered(options, answers)
            source, found = _read_file(db, file, settled, remember, own, every_sheet=every_sheet)
            for whole in found:
                lenient = every_sheet and bool(whole.sheet)
                piece = Piece(file, source.model_copy(deep=True), whole, [], 0, {}, answers)
                try:
                    _tidy(db, piece, options.year, refuse if lenient else remember)
                except InputError as error:
                    if not lenient:
                        raise
                    piece.part = replace(whole, problem=str(error))
                    piece.columns = whole.layout.names() if whole.layout else []
                pieces.append(piece)
    return pieces


def stack_pieces(pieces: Sequence[Piece], folder: Path, options: ReadOptions, ask: Ask) -> RawTable:
    answers = {key: answer for piece in pieces for key, answer in piece.answers.items()}
    set_aside = sum((Counter(piece.set_aside) for piece in pieces), Counter[str]())
    parts, path = [piece.part for piece in pieces], pieces[0].part.path
    with session() as db:
        if len(parts) > 1:
            path = _work(folder) / "stacked.parquet"
            set_aside["overlap"] = stack(db, parts, options, _remembering(ask, answers), path)
        table = _table(db, path, pieces[0].file)
    names = [column.name for column in table.columns]
    return RawTable(
        table=table,
        sources=[_merged(list(own), names) for _, own in groupby(pieces, lambda p: id(p.file))],
        options=_answered(options, answers),
        accounting=Accounting(used=table.rows, set_aside=dict(sorted((+set_aside).items()))),
    )


def _work(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix="table-", dir=folder))


def _remembering(ask: Ask, answers: dict[str, str]) -> Ask:
    def remember(key: str, question: str, choices: Sequence[str]) -> str:
        answers[key] = ask(key, question, choices)
        return answers[key]

    return remember


def _answered(options: ReadOptions, answers: dict[str, str]) -> ReadOptions:
    return ReadOptions.model_validate(options.model_dump() | answers)


def _tidy(db: Session, piece: Piece, year: int | None, ask: Ask) -> None:
    """Leaves only data, with one row for each period."""
    part, headings = dates_as_column(db, piece.part)
    part, dropped = without_furniture(db, part)
    long = months_as_rows(db, part, year, ask, part.path.with_suffix(".long.parquet"))
    piece.part, piece.set_aside = long or part, dict(Counter(headings) + Counter(dropped))
    piece.source.months_as_columns = long is not None
    piece.source.titles = part.layout.titles if part.layout else []
    piece.columns = list(column_types(db, piece.part.path))
    (piece.rows,) = one_row(db, f"SELECT count(*) FROM {parquet_sql(piece.part.path)}")


def _merged(pieces: list[Piece], columns: list[str]) -> Source:
    """One file's source, from those of its sheets."""
    source, sheets = pieces[0].source, [p.part.sheet for p in pieces if p.part.sheet]
    held = set.intersection(*(set(map(name_key, piece.columns)) for piece in pieces))
    return source.model_copy(
        update={
            "sheets": sheets,
            "sheets_left_out": [name for name in source.sheets_left_out if name not in sheets],
            "titles": [title for piece in pieces for title in piece.source.titles],
            "months_as_columns": any(piece.source.months_as_columns for piece in pieces),
            "lacks": [name for name in columns if name_key(name) not in held],
        }
    )


def read_paths(
    paths: Sequence[str | Path], folder: Path, options: ReadOptions | None = None, ask: Ask = refuse
) -> RawTable:
    """`read_files` for local files, with no mesh."""
    try:
        files = [File.from_path(path) for path in paths]
    except OSError as error:
        problem = f"{error.filename} cannot be read: {error.strerror}"
        raise InputError(f"{problem}. Check the path.") from None
    return read_files(files, folder, options, ask)


def _read_file(
    db: Session, file: File, options: ReadOptions, ask: Ask, folder: Path, *, every_sheet: bool
) -> tuple[Source, list[Part]]:
    path, name, to = file.path, file.name, folder / "rows.parquet"
    source = Source(name=name, sha256=file.sha256, format="csv")
    path = unpacked(path, name, folder / "unpacked")
    if not (start := magic(path)):
        raise InputError(f"{name} is empty. Give a file with a header and rows.")
    if start == b"PAR1":
        source.format = "parquet"
        return source, [_read_parquet(db, path, name, to)]
    if start in _WORKBOOKS:
        source.format = "excel"
        choose = None if every_sheet else ask
        parts, source.sheets_left_out = read_workbook(db, path, name, options, choose, folder)
        return source, parts
    decoder = Decoder(path, name, options.encoding, ask)
    encoding = decoder.from_head()
    if options.lines:
        return source, [read_lines(db, path, name, encoding, options.lines, to)]
    if is_json(path, encoding):
        source.format = "json"
        return source, [read_json(db, path, name, encoding, to)]
    part, delimiter = read_delimited(db, decoder, encoding, to)
    source.delimiter = delimiter.strip("\x1f")
    return source, [part]


def _read_parquet(db: Session, path: Path, name: str, to: Path) -> Part:
    import duckdb

    try:
        names = list(column_types(db, path))
    except duckdb.Error:
        raise _damaged(name) from None
    check_width(len(names), name)
    if (tidy := unique_names(names)) == names:
        return Part(name, path)
    renamed = f"FROM {parquet_sql(path)} AS file({', '.join(map(identifier, tidy))})"
    write_parquet(db, renamed, to, len(names))
    return Part(name, to)


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is a damaged Parquet file. Copy or export it again.")


def _table(db: Session, path: Path, first: File) -> Table:
    import duckdb

    types = column_types(db, path)
    (rows,) = one_row(db, f"SELECT count(*) FROM {parquet_sql(path)}")
    if not rows:
        raise InputError(f"{first.name} has a header but no rows. Give a file with data in it.")
    try:
        take_sample(db, path, rows, len(types))
        columns = describe(db, parquet_sql(path), "sample", types)
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error:
        raise _damaged(first.name) from None
    name = f"{Path(first.name).stem}.parquet"
    summary = f"{rows:,} rows, {len(types)} columns"
    if path != first.path:
        return Table.from_path(path, name=name, summary=summary, rows=rows, columns=columns)
    return first.described_as(Table, name=name, summary=summary, rows=rows, columns=columns)
