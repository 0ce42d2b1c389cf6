"""Files to one table."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agency import File, InputError, Table
from agency_kit.tables.models import Accounting, Ask, RawTable, ReadOptions, Source, refuse
from agency_kit.tables.read.compressed import ZIP, magic, unpacked
from agency_kit.tables.read.crosstab import months_as_rows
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


def read_files(
    files: Sequence[File], folder: Path, options: ReadOptions | None = None, ask: Ask = refuse
) -> RawTable:
    """Stack files with the same columns into a Parquet table, written under `folder`.

    A file's content decides its format, not its name. A lone Parquet file is used where it is.
    """
    if not files:
        raise InputError("There is no file to read. Give one with -i FILE.")
    given = options or ReadOptions()
    answers: dict[str, str] = {}

    def remember(key: str, question: str, choices: Sequence[str]) -> str:
        answers[key] = ask(key, question, choices)
        return answers[key]

    folder.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix="table-", dir=folder))
    parts: list[Part] = []
    sources, set_aside = [], Counter[str]()
    with session() as db:
        for number, file in enumerate(files):
            (own := work / str(number)).mkdir()
            settled = ReadOptions.model_validate(given.model_dump() | answers)
            source, found = _read_file(db, file, settled, remember, own)
            sources.append(source)
            for whole in found:
                part, dropped = without_furniture(db, whole)
                set_aside.update(dropped)
                long = months_as_rows(db, part, given.year, remember, own / f"long{len(parts)}")
                source.months_as_columns |= long is not None
                source.titles += part.layout.titles if part.layout else []
                parts.append(long or part)
        path = parts[0].path
        if len(parts) > 1:
            path = work / "stacked.parquet"
            set_aside["overlap"] = stack(db, parts, given.overlap, remember, path)
        table = _table(db, path, files)
    return RawTable(
        table=table,
        sources=sources,
        options=ReadOptions.model_validate(given.model_dump() | answers),
        accounting=Accounting(used=table.rows, set_aside=dict(sorted((+set_aside).items()))),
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
    db: Session, file: File, options: ReadOptions, ask: Ask, folder: Path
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
        parts, source.sheets_left_out = read_workbook(db, path, name, options.sheet, ask, folder)
        source.sheets = [part.sheet for part in parts]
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


def _table(db: Session, path: Path, files: Sequence[File]) -> Table:
    import duckdb

    first, types = files[0], column_types(db, path)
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
