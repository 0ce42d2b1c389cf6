"""Rows from a database or an API, written batch by batch into a `Table`."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from agency import Table
from agency.errors import InputError
from agency_kit.tables import identifier, parquet_sql, session
from agency_kit.tables.sql import file_literal, write_parquet
from agency_kit.tables.statistics import SAMPLE_ROWS, describe

_TYPES = {bool: "BOOLEAN", float: "DOUBLE", date: "DATE", time: "TIME"}
_ROW_BYTES = 128 << 20
_LINE_BYTES = 1 << 20
# DuckDB holds 2,048 lines at a time.
_LINE_ROWS = 32


class _Column:
    """Finds the one type that holds every value exactly, since SQLite's columns have none."""

    def __init__(self) -> None:
        self.kinds: set[type] = set()
        self.zoned: set[bool] = set()
        self.digits = self.scale = 0

    def texts(self, values: Sequence[Any]) -> Sequence[str | None]:
        kinds = set(map(type, values)) - {type(None)}
        self.kinds |= kinds
        if datetime in kinds:
            self.zoned |= {v.tzinfo is not None for v in values if isinstance(v, datetime)}
        if int in kinds:
            largest = max(abs(v) for v in values if type(v) is int)
            self.digits = max(self.digits, len(str(largest)))
        if Decimal in kinds:
            for value in values:
                if isinstance(value, Decimal) and value.is_finite():
                    self.digits = max(self.digits, value.adjusted() + 1)
                    self.scale = max(self.scale, -int(value.as_tuple().exponent))
                elif isinstance(value, Decimal):
                    self.kinds.add(float)
        if kinds <= {str}:
            return values
        write = str if kinds <= {str, int, float, date, datetime} else _text
        return [None if value is None else write(value) for value in values]

    @property
    def type(self) -> str:
        kinds = self.kinds
        if kinds == {int} and self.digits <= 18:
            return "BIGINT"
        if kinds and kinds <= {int, Decimal} and self.digits + self.scale <= 38:
            return f"DECIMAL({18 if self.digits + self.scale <= 18 else 38}, {self.scale})"
        if kinds - {int} and kinds <= {int, Decimal, float}:
            return "DOUBLE"
        if kinds == {datetime} and len(self.zoned) == 1:
            return "TIMESTAMPTZ" if True in self.zoned else "TIMESTAMP"
        return _TYPES.get(next(iter(kinds)), "VARCHAR") if len(kinds) == 1 else "VARCHAR"


def _text(value: Any) -> str:
    match value:
        case bytes():
            return value.hex()
        case Decimal():
            return f"{value:f}"
        case list() | dict() | bool():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _lines(columns: Sequence[Sequence[str | None]], rows: int = _LINE_ROWS) -> Iterator[str]:
    """JSON with a list for each column. A line for each row would take far longer to write."""
    for start in range(0, len(columns[0]), rows):
        some = [cells[start : start + rows] for cells in columns]
        line = json.dumps({f"c{i}": cells for i, cells in enumerate(some)})
        yield from [line + "\n"] if len(line) < _LINE_BYTES or rows == 1 else _lines(some, 1)


def write_table(
    names: Sequence[str],
    batches: Iterable[Sequence[Sequence[Any]]],
    to: Path,
    *,
    name: str,
    summary: str = "",
) -> Table:
    """Write Parquet at `to`. Only one batch is in memory at a time."""
    for repeated, count in Counter(name.lower() for name in names).items():
        if count > 1:
            raise InputError(f'Several columns are called "{repeated}". Give each its own name.')
    columns, rows = [_Column() for _ in names], 0
    with (
        tempfile.TemporaryDirectory(dir=to.parent) as folder,
        Path(folder, "rows.jsonl").open("w", encoding="utf-8", newline="") as spool,
        session() as db,
    ):
        longest = _LINE_BYTES
        for batch in batches:
            rows += len(batch)
            texts = [c.texts(v) for c, v in zip(columns, zip(*batch, strict=True), strict=True)]
            for line in _lines(texts):
                longest = max(longest, spool.write(line))
        spool.close()
        if longest > _ROW_BYTES:
            raise InputError("A row is past the limit of 128 MB. Leave out its largest column.")
        types = {name: column.type for name, column in zip(names, columns, strict=True)}
        cells = (f"unnest(c{i})::{types[n]} AS {identifier(n)}" for i, n in enumerate(names))
        lists = ", ".join(f"c{i}: 'VARCHAR[]'" for i in range(len(names)))
        source = f"""read_json({file_literal(Path(spool.name))}, columns = {{{lists}}},
            format = 'newline_delimited', maximum_object_size = {longest + 1})"""
        write_parquet(db, f"SELECT {', '.join(cells)} FROM {source}", to, len(names))
        sample = f"(FROM {parquet_sql(to)} LIMIT {SAMPLE_ROWS})"
        statistics = describe(db, parquet_sql(to), sample, types)
    return Table.from_path(to, name=name, summary=summary, rows=rows, columns=statistics)
