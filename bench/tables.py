"""Times a large sales file to an audited report, beside a pandas script that only sums by month."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL = "Find unusual month-on-month and year-on-year swings in sales and write a report with charts"
PANDAS = """
import json, sys, pandas
table = pandas.read_csv(sys.argv[1], parse_dates=["Date"])
months = table.groupby(table["Date"].dt.to_period("M"))["Sale (Dollars)"].sum()
print(json.dumps({str(month): total for month, total in months.items()}))
"""
ROWS = """
SELECT 'INV-' || (10000000000 + i) AS "Invoice Number",
    DATE '2019-01-01' + (i * 1461 // $rows)::INT AS "Date",
    2000 + store AS "Store Number", 'STORE #' || store || ' / MAIN STREET' AS "Store Name",
    'CITY ' || store % 120 AS "City", 'CATEGORY OF SPIRITS ' || item % 45 AS "Category Name",
    10000 + item AS "Item Number", 'BRAND ' || item || ' RESERVE 750ML' AS "Item Description",
    bottles AS "Bottles Sold", (bottles * (500 + item) / 100)::DECIMAL(12, 2) AS "Sale (Dollars)"
FROM (SELECT i, (hash(i, 1) % 900)::INT AS store, (hash(i, 2) % 4000)::INT AS item,
    (1 + hash(i, 3) % 48)::INT AS bottles FROM range($rows) AS numbers (i))
"""
WRITE = "import duckdb, sys; duckdb.sql(sys.argv[1])"


def timed(command: list[object], folder: Path) -> tuple[float, float, str]:
    """Seconds, peak memory in MB, and standard output."""
    env = os.environ | {"AGENCY_HOME": str(folder / "home")}
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=folder)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{output}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024, output


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--peers-python", required=True, help="a Python with pandas")
    cli.add_argument("--rows", type=int, default=10_000_000)
    cli.add_argument("--rounds", type=int, default=3)
    args = cli.parse_args()

    agency = Path(sys.executable).with_name("agency")
    taken = {"pandas, CSV": [], "Agency, CSV": [], "Agency, Parquet": []}
    with tempfile.TemporaryDirectory() as data:
        files = {form: Path(data, f"sales.{form.lower()}") for form in ("CSV", "Parquet")}
        for file in files.values():
            # In a child, since a child's peak memory starts from its parent's.
            query = f"COPY ({ROWS.replace('$rows', str(args.rows))}) TO '{file}'"
            subprocess.run([sys.executable, "-c", WRITE, query], check=True)
        for _ in range(args.rounds):
            *cost, output = timed([args.peers_python, "-c", PANDAS, files["CSV"]], Path(data))
            taken["pandas, CSV"].append(cost)
            for form, file in files.items():
                with tempfile.TemporaryDirectory() as folder:
                    *cost, _ = timed(
                        [agency, "run", GOAL, "-i", file, "--out", "out"], Path(folder)
                    )
                    taken[f"Agency, {form}"].append(cost)
                    with Path(folder, "out/monthly.csv").open(encoding="utf-8-sig") as monthly:
                        ours = {
                            row["month"]: float(row["total"]) for row in csv.DictReader(monthly)
                        }
                assert ours == {
                    month: round(total, 2) for month, total in json.loads(output).items()
                }

    print(f"| {args.rows:,} rows | Seconds | Peak MB |\n|---|---|---|")
    for name, costs in taken.items():
        seconds, memory = map(statistics.median, zip(*costs, strict=True))
        print(f"| {name} | {seconds:.1f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
