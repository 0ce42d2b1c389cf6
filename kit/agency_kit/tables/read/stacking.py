"""Several parts with the same columns, as one table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from agency import InputError
from agency_kit.tables.cells import trimmed
from agency_kit.tables.headings import name_key
from agency_kit.tables.models import Ask, ReadOptions
from agency_kit.tables.numbers import LOOKS_GROUPED
from agency_kit.tables.read.layout import ROW_NUMBER, Part
from agency_kit.tables.sql import (
    column_types,
    identifier,
    literal,
    one_row,
    parquet_sql,
    write_parquet,
)

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session


def stack(db: Session, parts: list[Part], options: ReadOptions, ask: Ask, to: Path) -> int:
    """Write the parts one after another, and return how many overlapping rows were dropped."""
    types, overlap = [column_types(db, part.path) for part in parts], options.overlap
    wanted = list(types[0])
    for own_types in types[1:] if options.pad else ():
        keys = set(map(name_key, wanted))
        wanted += [name for name in own_types if name_key(name) not in keys]
    names = [
        _aligned(parts[0], wanted, part, list(own), pad=options.pad)
        for part, own in zip(parts, types, strict=True)
    ]
    cells = [f"c{i}" for i in range(len(wanted))]
    kinds = [
        {t[own[i]] for t, own in zip(types, names, strict=True) if own[i]}
        for i in range(len(cells))
    ]
    selects = []
    for number, (part, own) in enumerate(zip(parts, names, strict=True)):
        columns = (
            f"{identifier(name) if len(kind) == 1 else as_text(name, types[number][name])} AS {c}"
            if name
            else f"NULL AS {c}"
            for name, kind, c in zip(own, kinds, cells, strict=True)
        )
        selects.append(
            f"SELECT {number} AS part, {ROW_NUMBER} AS row, {', '.join(columns)} "
            f"FROM {parquet_sql(part.path)}"
        )
    rows = f"({' UNION ALL '.join(selects)})"
    dropped = 0 if overlap == "keep" else _find_overlap(db, rows, cells)
    if dropped and overlap is None:
        earlier, later = one_row(db, "SELECT first, part FROM overlap ORDER BY part, row LIMIT 1")
        question = (
            f"{dropped:,} rows repeat those of an earlier file or sheet: {parts[later].label} "
            f"overlaps {parts[earlier].label}. Drop the repeats, or keep them as separate records?"
        )
        if ask("overlap", question, ("drop", "keep")) == "keep":
            dropped = 0
    if dropped:
        rows += " ANTI JOIN overlap USING (part, row) ORDER BY part, row"
    select = ", ".join(f"{c} AS {identifier(n)}" for c, n in zip(cells, wanted, strict=True))
    write_parquet(db, f"SELECT {select} FROM {rows}", to, len(cells))
    return dropped


def as_text(name: str, kind: str) -> str:
    """A typed column as text, in which the number 1.234 cannot be taken for 1234."""
    text = identifier(name) if kind == "VARCHAR" else f"{identifier(name)}::VARCHAR"
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return f"regexp_replace({text}, {literal(f'^({LOOKS_GROUPED})$')}, '\\10')"
    return text


def _aligned(first: Part, wanted: list[str], part: Part, own: list[str], *, pad: bool) -> list[str]:
    """The part's own names for the table's columns; empty for one that it lacks."""
    if set(own) == set(wanted):
        return wanted
    by_key, keys = {name_key(name): name for name in own}, [name_key(name) for name in wanted]
    if sorted(keys) == sorted(by_key) and len(own) == len(wanted):
        return [by_key[key] for key in keys]
    if pad and len(by_key) == len(own):
        return [by_key.get(key, "") for key in keys]
    lacks = [f'lacks "{name}"' for name in wanted if name_key(name) not in by_key]
    adds = [f'adds "{name}"' for name in own if name_key(name) not in keys]
    step = "choose sheets with -p sheet=NAME" if part.sheet else "give one file at a time"
    raise InputError(
        f"The columns of {part.label} differ from those of {first.label}: it "
        f"{', '.join((lacks + adds)[:8])}. Make the headers the same, or {step}."
    )


def _find_overlap(db: Session, rows: str, cells: list[str]) -> int:
    """Fill the table `overlap`. A row that one part holds twice overlaps twice, or not at all."""
    # Two exports of one row may differ in case, padding, and "3.50" against "3.5".
    same = ", ".join(
        f"""regexp_replace(lower({trimmed(f"{cell}::VARCHAR")}),
            '(\\.\\d*[1-9])0+$|\\.0+$|[ t]00:00:00$', '\\1')"""
        for cell in cells
    )
    db.execute(f"""
        CREATE TEMP TABLE prints AS
        SELECT part, row, md5_number(to_json([{same}])) AS print FROM {rows};
        CREATE TEMP TABLE overlap AS
        SELECT part, row, min(part) OVER (PARTITION BY print, copy) AS first FROM (
            SELECT *, row_number() OVER (PARTITION BY print, part ORDER BY row) AS copy FROM prints
            WHERE print IN (SELECT print FROM prints GROUP BY 1 HAVING min(part) < max(part)))
        QUALIFY part > first""")
    return int(one_row(db, "SELECT count(*) FROM overlap")[0])
