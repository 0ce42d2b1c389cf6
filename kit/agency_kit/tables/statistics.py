"""Column statistics: exact where that is cheap, and otherwise from a sample."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from agency import Column
from agency_kit.tables.read.layout import ROW_NUMBER
from agency_kit.tables.sql import identifier, one_row, parquet_sql, unpivoted

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

SAMPLE_ROWS = 50_000
_SAMPLE_CELLS = 2_000_000
_SLICES = 5
_UNORDERED = ("VARCHAR", "text", "BOOLEAN", "boolean", "BLOB", "STRUCT", "MAP", "JSON")


def take_sample(db: Session, path: Path, rows: int, columns: int, most: int = SAMPLE_ROWS) -> None:
    """Make the view `sample` from places spread over the file."""
    size, source = min(most, _SAMPLE_CELLS // columns), f"FROM {parquet_sql(path)}"
    if sampled := rows > 2 * size or rows > most:
        length = size // _SLICES
        starts = (i * (rows - length) // (_SLICES - 1) for i in range(_SLICES))
        source = " UNION ALL ".join(
            f"{source} WHERE {ROW_NUMBER} >= {s} AND {ROW_NUMBER} < {s + length}" for s in starts
        )
        db.execute(f"CREATE OR REPLACE TEMP TABLE slices AS {source}")
    db.execute(f"CREATE OR REPLACE TEMP VIEW sample AS {'FROM slices' if sampled else source}")


def describe(db: Session, rows: str, sample: str, types: Mapping[str, str]) -> list[Column]:
    """`rows` and `sample` follow FROM, and have the columns in `types`."""
    exact = ["count(*)"]
    for name, kind in types.items():
        cell = identifier(name)
        ordered = not kind.startswith(_UNORDERED) and not kind.endswith("]")
        ends = f"[min({cell})::VARCHAR, max({cell})::VARCHAR]" if ordered else "[NULL, NULL]"
        exact += [f"count({cell})", ends]
    total, *facts = one_row(db, f"SELECT {', '.join(exact)} FROM {rows}")
    cells = unpivoted(sample, {i: f"{identifier(name)}::VARCHAR" for i, name in enumerate(types)})
    tallies = db.execute(f"""
        SELECT position, count(*), count_if(n = 1), sum(n), min_by(left(value, 60), (-n, value), 3)
        FROM (
            SELECT position, if(strlen(cell) > 200, left(cell, 200), cell) AS value, count(*) AS n
            FROM {cells} WHERE cell IS NOT NULL GROUP BY ALL)
        GROUP BY position""").fetchall()
    seen = {position: tally for position, *tally in tallies}
    columns = []
    for i, (name, kind) in enumerate(types.items()):
        filled, (least, most) = facts[2 * i : 2 * i + 2]
        distinct, once, size, examples = seen.get(i, (0, 0, 1, []))
        # Haas and Stokes' estimator, which is exact when the sample is the whole table.
        estimate = size * distinct / (size - once + once * size / max(filled, 1))
        columns.append(
            Column(
                name=name,
                type=kind,
                missing=total - filled,
                distinct=min(filled, round(estimate)),
                min=least,
                max=most,
                examples=examples,
            )
        )
    return columns
