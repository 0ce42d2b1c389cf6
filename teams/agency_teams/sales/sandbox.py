"""The tool with which a model explores the data."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agency import Context, tool
from agency_kit.dataset import Dataset
from agency_kit.questions.model.sandbox import Sandbox

_MOST_ROWS = 30
_LONGEST_CELL = 80
_open: dict[Path, Sandbox] = {}
"""By the scratch folder of the attempt that explores."""


@contextmanager
def exploring(dataset: Dataset, ctx: Context) -> Iterator[None]:
    _open[ctx.scratch] = Sandbox(dataset, ctx.scratch, ctx)
    try:
        yield
    finally:
        del _open[ctx.scratch]


@tool
def query_sales(sql: str, ctx: Context) -> dict[str, Any]:
    """Run one DuckDB SELECT on the tables. At most 30 rows come back, so aggregate."""
    found = _open[ctx.scratch].run(sql)
    rows = [[cell and cell[:_LONGEST_CELL] for cell in row] for row in found.rows[:_MOST_ROWS]]
    return {"columns": found.columns, "rows": rows, "more_rows": len(found.rows) > _MOST_ROWS}
