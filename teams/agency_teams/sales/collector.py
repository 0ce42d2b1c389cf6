"""The collector: the user's files, or a table of each database, become one table."""

from typing import Annotated

from agency import Context, Database, File, InputError, Kind, agent
from agency_kit.tables import KeepOrDrop, RawTable, ReadOptions, read_files
from agency_kit.tables.headings import names_date, names_year
from agency_kit.tools import sql
from agency_kit.tools.sql.choosing import choose_table
from agency_teams.sales import vocabulary as words

RawSales = Annotated[RawTable, Kind("sales.raw_table")]

_SECONDS = 1500


@agent(
    role="collector",
    timeout=1800,
    tools=sql.TOOLS,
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
    db = sql.open_source(source, ctx)
    chosen = choose_table(
        db.tables(), table, _fits, ctx.ask_sync, database=db.label, holding="sales"
    )
    rows = db.table(f"SELECT * FROM {chosen.sql}", seconds=_SECONDS)
    if not rows.rows:
        raise InputError(f'"{chosen.name}" in {db.label} is empty. Name another with -p table=.')
    return rows.model_copy(update={"name": f"{db.label} ({chosen.name})"})


def _fits(relation: sql.Relation) -> bool:
    """Whether it has a date and something to add up."""
    dated = summed = False
    for column in relation.columns:
        name = column.name
        if column.type.lower().startswith(("date", "timestamp")) or names_date(name):
            dated |= name not in words.OTHER_DATE
        elif names_year(name):
            dated = True
        else:
            summed |= name in words.SALES or name in words.AMOUNT or name in words.QUANTITY
    return dated and summed and relation.rows != 0
