"""The profile of a table, wherever it is stored."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from agency import Context
from agency_kit.dataset.profile import Cells, Column, Profile
from agency_kit.dataset.sources import databases
from agency_kit.dataset.sources.inputs import Input
from agency_kit.tables import CleanTable, identifier, literal, rows_sql
from agency_kit.tables.clean.rules import typed_sql
from agency_kit.tables.statistics import take_sample
from agency_kit.tools import sql

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 500_000


def profile_of(name: str, found: Input, db: Session, ctx: Context | None) -> Profile:
    source = found.source.model_copy(
        update={"columns": [c.model_copy() for c in found.source.columns]}
    )
    if source.file:
        cells = Cells(
            f"({rows_sql(source.file)})", lambda q: db.execute(q).fetchall(), identifier, literal
        )
        sample = found.sample or _of_file(source.file, db)
    else:
        assert source.database
        opened = sql.open_source(source.database, ctx, utc=True)

        def run(query: str) -> list[tuple[Any, ...]]:
            return opened.query(query, seconds=databases.SECONDS).rows

        cells = Cells(source.relation, run, opened.identifier, opened.literal)
        if not (sample := found.sample):
            names = ", ".join(opened.identifier(column.name) for column in source.columns)
            size = databases.sample_size(len(source.columns))
            rows = run(f"SELECT {names} FROM {source.relation} LIMIT {size}")
            sample = list(map(databases.converted, source.columns, zip(*rows, strict=True)))
    found.sample = sample
    profile = Profile(name, found.origins, source, cells)
    profile.columns = [Column(profile, *pair) for pair in zip(source.columns, sample, strict=True)]
    for column, read in zip(
        profile.columns, source.file.columns if source.file else (), strict=False
    ):
        column.coded, column.units = read.identifier, read.units
    return profile


def _of_file(clean: CleanTable, db: Session) -> list[list[Any]]:
    """Stretches of neighbouring rows, so that an order's lines stay together."""
    table, width = clean.stored or clean.raw.table, len(clean.columns)
    size = max(500, min(_SAMPLE_ROWS, _SAMPLE_CELLS // width))
    take_sample(db, table.path, table.rows, width, size)
    rows = "FROM sample" if clean.stored else typed_sql(clean.rules, table, "sample")
    forms = {"decimal": "{}::DOUBLE", "text": "left({}, 300)"}
    cells = (forms.get(c.type, "{}").format(identifier(c.name)) for c in clean.columns)
    found = db.execute(f"SELECT {', '.join(cells)} FROM ({rows})").fetchall()
    return [list(values) for values in zip(*found, strict=True)]
