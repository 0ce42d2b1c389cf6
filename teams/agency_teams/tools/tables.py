"""Turns users' files into the `Table` that any agent may take."""

from agency import Context, File, Table, agent
from agency_kit.tables import (
    CleanOptions,
    DateOrder,
    DecimalMark,
    KeepOrDrop,
    ReadOptions,
    clean_table,
    read_files,
    rows_sql,
    session,
)
from agency_kit.tables.sql import write_parquet


@agent(role="collector", timeout=1800)
def as_parquet(
    files: list[File],
    ctx: Context,
    sheet: str | None = None,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    duplicates: KeepOrDrop = "keep",
) -> Table:
    """Parquet for a Table input."""
    raw = read_files(files, ctx.scratch, ReadOptions(sheet=sheet, encoding=encoding), ctx.ask_sync)
    options = CleanOptions(date_order=date_order, decimal_mark=decimal_mark, duplicates=duplicates)
    clean, path = (
        clean_table(raw, ctx.scratch, options, ctx.ask_sync),
        ctx.scratch / "typed.parquet",
    )
    for doubt in clean.doubts:
        ctx.log(f"{doubt.rows:,} cells of {doubt.column}: {doubt.kind}", event="doubt")
    with session() as db:
        write_parquet(db, rows_sql(clean), path, len(clean.columns))
    return Table.from_path(path, rows=clean.accounting.used, columns=clean.columns)
