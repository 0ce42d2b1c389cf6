"""How long the search for causes takes on many rows: `python bench/causes.py [ROWS]`.

The rows have ten dimensions and 24 months. One segment of two dimensions loses 70% in one month.
The time is that of the queries and the search, once the file is described.
"""

import sys
import tempfile
import time
from datetime import date
from pathlib import Path

from agency_kit.causes import find_causes, history_of
from agency_kit.dataset import describe_paths
from agency_kit.facts import Claims, Recorder
from agency_kit.metrics import Engine
from agency_kit.series import Measured, coverage_of
from agency_kit.spans import period_of
from agency_kit.tables import literal, session

SIZES = (4, 5, 3, 8, 12, 20, 30, 50, 100, 1000)
MONTH = period_of(date(2024, 6, 1), "month")


def write(path: Path, rows: int) -> None:
    members = ", ".join(f"'m' || hash(range, {n}) % {size} AS d{n}" for n, size in enumerate(SIZES))
    hit = f"d0 = 'm1' AND d2 = 'm0' AND date_trunc('month', Date) = '{MONTH.start}'"
    with session() as db:
        db.execute(f"""
            COPY (
                SELECT * EXCLUDE (size), (size * if({hit}, 0.3, 1))::DECIMAL(9, 2) AS Sales
                FROM (SELECT DATE '2023-01-01' + (range * 731 // {rows})::INT AS Date, {members},
                             hash(range) % 10000 / 100 AS size FROM range({rows}))
            ) TO {literal(path)}""")


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "sales.parquet"), rows)
        dataset = describe_paths([path], Path(folder), duplicates="keep")
        with Engine(dataset) as engine:
            sales, base = Measured(Recorder(engine), "revenue"), MONTH.previous()
            coverage = coverage_of(engine, "revenue", date(2025, 1, 1))
            assert coverage
            sales.move(MONTH, base)
            wall, cpu = time.perf_counter(), time.process_time()
            dimensions = list(dataset.description.dimensions)
            causes = find_causes(sales, MONTH, base, dimensions, history_of(coverage, MONTH, base))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    found = [Claims(sales.facts.sheet, "en").part(cause.total, "segment") for cause in causes]
    print(f"{rows:,} rows, {len(dimensions)} dimensions: {wall:.2f} s, {cpu:.2f} CPU s; {found}")


if __name__ == "__main__":
    main()
