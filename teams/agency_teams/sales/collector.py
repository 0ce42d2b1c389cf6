"""The collector: the user's files, or a table of each database, become one table."""

from typing import Annotated

from agency import Context, Database, File, InputError, Kind, agent
from agency_kit.dataset import Options, describe
from agency_kit.metrics import Engine
from agency_kit.tables import KeepOrDrop, RawTable, ReadOptions, read_files
from agency_kit.tools import sql

RawSales = Annotated[RawTable, Kind("sales.raw_table")]

_SECONDS = 1500


@agent(
    role="collector",
    timeout=1800,
    tools=sql.TOOLS,
    reads_in_place=True,
    examples=[
        "read this spreadsheet",
        "load the CSV or Excel files and stack them",
        "collect the sales data",
        "读取这个表格",
        "导入并合并销售数据文件",
    ],
)
def collect_sales(
    files: list[File | Database],
    ctx: Context,
    sheet: str | None = None,
    table: str | None = None,
    overlap: KeepOrDrop | None = None,
    year: int | None = None,
    encoding: str | None = None,
) -> RawSales:
    """Read CSV, Excel, Parquet or JSON files, or a database, into one table with statistics."""
    if table and all(map(_is_plain_file, files)):
        raise InputError("-p table is for a database. To choose a workbook's sheet, use -p sheet.")
    read = [_as_file(source, table, ctx) for source in files]
    options = ReadOptions(sheet=sheet, overlap=overlap, year=year, encoding=encoding)
    return read_files(read, ctx.scratch, options, ctx.ask_sync)


def _is_plain_file(source: File | Database) -> bool:
    return isinstance(source, File) and not sql.is_database_file(source)


def _as_file(source: File | Database, table: str | None, ctx: Context) -> File:
    """A database's table is copied once, so that every later step sees the same rows."""
    if isinstance(source, File) and _is_plain_file(source):
        return source
    dataset = describe([source], ctx.scratch, Options(table=table), ask=ctx.ask_sync, ctx=ctx)
    if doubt := next((doubt for doubt in dataset.doubts if doubt.key == "table"), None):
        return _as_file(source, ctx.ask_sync(doubt.key, doubt.question, doubt.options), ctx)
    main = Engine(dataset).resolved.metric(next(iter(dataset.description.metrics)))
    db, name = sql.open_source(source, ctx), dataset.sources[main.aggregates[0].table].title
    chosen = next(relation for relation in db.tables() if relation.name == name)
    rows = db.table(f"SELECT * FROM {chosen.sql}", seconds=_SECONDS)
    return rows.model_copy(update={"name": f"{db.label} ({chosen.name})"})
