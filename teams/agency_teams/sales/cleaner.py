"""The cleaner: a collected table gets types, and its duplicates are settled."""

from typing import Annotated

from agency import Context, Kind, agent
from agency_kit.tables import (
    CleanOptions,
    CleanTable,
    DateOrder,
    DecimalMark,
    KeepOrDrop,
    clean_table,
)
from agency_teams.sales.collector import RawSales

CleanSales = Annotated[CleanTable, Kind("sales.clean_table")]


@agent(
    role="cleaner",
    timeout=1800,
    examples=[
        "clean the data and remove duplicates",
        "fix the types and mark missing values",
        "tidy up this table",
        "清洗数据",
        "去除重复行并标记缺失值",
    ],
)
def clean_sales(
    raw: RawSales,
    ctx: Context,
    duplicates: KeepOrDrop | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    date: str | None = None,
    measure: str | None = None,
) -> CleanSales:
    """Clean a table: fix types, mark missing values and find duplicate rows."""
    options = CleanOptions(
        duplicates=duplicates,
        date_order=date_order,
        decimal_mark=decimal_mark,
        date=date,
        measure=measure,
    )
    return clean_table(raw, ctx.scratch, options, ctx.ask_sync)
