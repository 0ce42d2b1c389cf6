"""A collected table to a typed one."""

import tempfile
from pathlib import Path

from agency import Table
from agency_kit.tables.clean.column_types import Inference
from agency_kit.tables.clean.duplicates import find_duplicates
from agency_kit.tables.clean.rules import clean_sql, typed_once, typed_sql
from agency_kit.tables.models import Ask, CleanOptions, CleanTable, Profile, RawTable, Rules, refuse
from agency_kit.tables.sql import parquet_sql, session, write_parquet
from agency_kit.tables.statistics import describe, take_sample


def clean_table(
    raw: RawTable, folder: Path, options: CleanOptions | None = None, ask: Ask = refuse
) -> CleanTable:
    """Type each column and settle duplicates. Any file that this needs goes under `folder`."""
    options, table = options or CleanOptions(), raw.table
    folder.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix="clean-", dir=folder))
    with session() as db:
        take_sample(db, table.path, table.rows, len(table.columns))
        findings = Inference(db, table, options, ask).findings()
        db.execute("DROP TABLE cells")
        rules = Rules(columns=[finding.rule for finding in findings])
        types = {rule.name: rule.type for rule in rules.columns}

        def profiles(rows: str, sample: str) -> list[Profile]:
            return [
                Profile(**column.model_dump(), identifier=finding.identifier, units=finding.units)
                for column, finding in zip(describe(db, rows, sample, types), findings, strict=True)
            ]

        quick, typed = typed_once(db, rules, table, work / "typed.parquet")
        stored = None if typed is table else typed.model_copy(update={"columns": []})
        if stored:
            take_sample(db, typed.path, typed.rows, len(types))
        columns = profiles(f"({typed_sql(quick, typed)})", f"({typed_sql(quick, typed, 'sample')})")
        repeats = work / "repeats.parquet"
        duplicates = find_duplicates(db, quick, typed, columns, options.duplicates, repeats)
        accounting = raw.accounting
        if duplicates.dropped:
            rules.drop_duplicates = quick.drop_duplicates = True
            accounting = accounting.without("duplicate", duplicates.rows)
            write_parquet(db, clean_sql(quick, typed), path := work / "clean.parquet", len(types))
            take_sample(db, path, accounting.used, len(types))
            columns = profiles(parquet_sql(path), "sample")
            stored = _table(path, accounting.used)
    return CleanTable(
        raw=raw,
        rules=rules,
        stored=stored,
        repeats=_table(repeats, duplicates.rows) if duplicates.rows else None,
        columns=columns,
        doubts=[doubt for finding in findings for doubt in finding.doubts],
        duplicates=duplicates,
        accounting=accounting,
    )


def _table(path: Path, rows: int) -> Table:
    return Table.from_path(path, rows=rows, columns=[])
