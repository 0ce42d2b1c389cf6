"""JSON and JSON Lines, to Parquet with every cell as text."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agency import InputError
from agency_kit.tables.numbers import unmistakable
from agency_kit.tables.read.delimited import check_width, write_rows
from agency_kit.tables.read.layout import Part, unique_names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_LARGEST_DOCUMENT = 200_000_000
_FIRST_RECORDS = 1000
_CONSTANTS = {None: "", True: "true", False: "false"}
# Numbers stay as written, so that no amount passes through a float.
_DECODER = json.JSONDecoder(parse_float=unmistakable, parse_int=str, parse_constant=str)


def is_json(path: Path, encoding: str) -> bool:
    with path.open(encoding=encoding, errors="replace") as text:
        # JSON under a comment or a code fence gets JSON's error, instead of passing for text.
        lines = text.read(4096).splitlines()
    start = "".join("".join(ln.split()) for ln in lines if not ln.startswith(("//", "#", "```")))
    return start.startswith(('{"', "{}", "[{", "[[", "[]"))


def read_json(db: Session, path: Path, name: str, encoding: str, to: Path) -> Part:
    """The file is parsed once, or twice if a key first appears late in it."""
    blank: dict[str, str] = {}

    def rows() -> Iterator[list[str]]:
        """Each has a cell for every key so far."""
        for record in _records(path, name, encoding):
            if len(row := blank | record) > len(blank):
                blank.update(dict.fromkeys(record, ""))
                check_width(len(blank), name)
            yield list(row.values())

    try:
        rest, first = rows(), list[list[str]]()
        while not blank and (some := list(islice(rest, _FIRST_RECORDS))):
            first += some
        if not (width := len(blank)):
            raise InputError(f"{name} has no records. Give a list of objects, one for each row.")
        padded = (row + [""] * (width - len(row)) for row in first)
        fitting = (row for row in rest if len(row) == width)
        write_rows(db, chain(padded, fitting), unique_names(list(blank)), to)
        if len(blank) > width:
            write_rows(db, rows(), unique_names(list(blank)), to)
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. Give a list of flat objects.") from None
    except UnicodeError:
        raise InputError(f"{name} mixes text encodings. Save it as UTF-8.") from None
    return Part(name, to)


def _records(path: Path, name: str, encoding: str) -> Iterator[dict[str, str]]:
    for value in _values(path, name, encoding):
        if not isinstance(value, dict):
            raise InputError(f"{name} is not a table. Give a list of objects, one for each row.")
        yield _flat(value)


def _values(path: Path, name: str, encoding: str) -> Iterator[Any]:
    number = 0
    try:
        with path.open(encoding=encoding) as text:
            first, second = (next(filter(str.strip, text), "").strip() for _ in range(2))
            text.seek(0)
            if first.startswith("{") and first.endswith("}") and second:
                for line in text:
                    if line.strip():
                        yield _DECODER.decode(line)
                    number += 1
            elif path.stat().st_size > _LARGEST_DOCUMENT:
                raise InputError(f"{name} is over 200 MB of JSON. Save it as JSON Lines or CSV.")
            else:
                yield from _rows_of(_DECODER.decode(text.read()), name)
    except json.JSONDecodeError as error:
        line_number = number + (1 if number else error.lineno)
        raise InputError(
            f"{name} is not valid JSON at line {line_number}: {error.msg}. Correct it."
        ) from None


def _rows_of(document: Any, name: str) -> list[Any]:
    """The records in a document, such as the list in `{"count": 2, "data": [...]}`."""
    if isinstance(document, list):
        table = len(document) > 1 and all(isinstance(row, list) for row in document)
        return _under(document[0], document[1:], name) if table else document
    lists, values = dict(_lists(document)), list(document.values())
    if len(lists) > 1:
        raise InputError(f"{name} holds several tables: {', '.join(lists)}. Keep one of them.")
    if lists:
        return next(iter(lists.values()))
    if all(isinstance(document.get(key), list) for key in ("columns", "data")):
        return _under(document["columns"], document["data"], name)
    if values and all(isinstance(column, list) for column in values):
        return _under(list(document), list(map(list, zip_longest(*values))), name)
    if values and all(isinstance(inner, dict) for inner in values):
        if not all(key.isdigit() for key in values[0]):
            return values
        numbers = dict.fromkeys(number for column in values for number in column)
        return [{key: column.get(n) for key, column in document.items()} for n in numbers]
    return [document]


def _under(header: list[Any], rows: list[Any], name: str) -> list[dict[str, Any]]:
    if not all(isinstance(row, list) and len(row) == len(header) for row in rows):
        raise InputError(f"The rows of {name} differ in length from its header. Correct them.")
    names = unique_names([str(cell) for cell in header])
    return [dict(zip(names, row, strict=True)) for row in rows]


def _lists(document: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", rows) for inner, rows in _lists(value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield key, value


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells = {}
    for key, value in record.items():
        if isinstance(value, str):
            cells[prefix + key] = value
        elif isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            cells[prefix + key] = json.dumps(value, ensure_ascii=False)
        else:
            cells[prefix + key] = _CONSTANTS[value]
    return cells
