"""A table as a CSV file in the run's output folder."""

from typing import Annotated

from pydantic import Field

from agency import Context, Table
from agency_kit.tables import csv_text, parquet_sql, session

CsvName = Annotated[str, Field(pattern=r"^\w[\w -]*\.csv$")]

_BATCH_ROWS = 10_000


def deliver_csv(table: Table, name: str, ctx: Context) -> None:
    header, path = [column.name for column in table.columns], ctx.scratch / name
    heading = csv_text(header, [])
    with session() as db, path.open("w", encoding="utf-8", newline="") as out:
        out.write(heading)
        db.execute(f"FROM {parquet_sql(table.path)}")
        while rows := db.fetchmany(_BATCH_ROWS):
            out.write(csv_text(header, rows).removeprefix(heading))
    ctx.deliver(name, path)
