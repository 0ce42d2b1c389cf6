"""The collector: the user's files become one table."""

from typing import Annotated

from agency import Context, File, Kind, agent
from agency_kit.tables import KeepOrDrop, RawTable, ReadOptions, read_files

RawSales = Annotated[RawTable, Kind("sales.raw_table")]


@agent(
    role="collector",
    timeout=1800,
    examples=[
        "read this spreadsheet",
        "load the CSV or Excel files and stack them",
        "collect the sales data",
        "读取这个表格",
        "导入并合并销售数据文件",
    ],
)
def collect_sales(
    files: list[File],
    ctx: Context,
    sheet: str | None = None,
    overlap: KeepOrDrop | None = None,
    year: int | None = None,
) -> RawSales:
    """Read CSV, Excel, Parquet or JSON files into one table with field statistics."""
    options = ReadOptions(sheet=sheet, overlap=overlap, year=year)
    return read_files(files, ctx.scratch, options, ctx.ask_sync)
