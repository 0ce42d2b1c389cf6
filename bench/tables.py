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
from collections import defaultdict
from pathlib import Path

GOAL = "Find unusual month-on-month and year-on-year swings in sales and write a report with charts"
PANDAS = """
import json, sys, pandas
path, day, amount = sys.argv[1:]
table = pandas.read_csv(path, usecols=[day, amount], parse_dates=[day])
months = table.groupby(table[day].dt.to_period("M"))[amount].sum()
print(json.dumps({str(month): total for month, total in months.items()}))
"""
NARROW = """
SELECT i + 1 AS id, DATE '2019-01-01' + (i * 1461 // $rows)::INT AS date,
    ['North', 'South', 'East', 'West'][1 + (hash(i, 1) % 4)::INT] AS region,
    'Product ' || item AS product, quantity,
    (quantity * (500 + item) / 100)::DECIMAL(12, 2) AS amount
FROM (SELECT i, (hash(i, 2) % 200)::INT AS item, (1 + hash(i, 3) % 12)::INT AS quantity
    FROM range($rows) AS numbers (i))
"""
WIDE = """
SELECT 'INV-' || (10000000000 + i) AS "Invoice Number",
    DATE '2019-01-01' + (i * 1461 // $rows)::INT AS "Date",
    2000 + store AS "Store Number", 'STORE #' || store || ' / MAIN STREET' AS "Store Name",
    'CITY ' || store % 120 AS "City", 'CATEGORY OF SPIRITS ' || item % 45 AS "Category Name",
    10000 + item AS "Item Number", 'BRAND ' || item || ' RESERVE 750ML' AS "Item Description",
    bottles AS "Bottles Sold", (bottles * (500 + item) / 100)::DECIMAL(12, 2) AS "Sale (Dollars)"
FROM (SELECT i, (hash(i, 1) % 900)::INT AS store, (hash(i, 2) % 4000)::INT AS item,
    (1 + hash(i, 3) % 48)::INT AS bottles FROM range($rows) AS numbers (i))
"""
TABLES = {"six": (NARROW, "date", "amount"), "ten": (WIDE, "Date", "Sale (Dollars)")}
WRITE = "import duckdb, sys; duckdb.sql('SET enable_progress_bar = false;' + sys.argv[1])"


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as rows:
        return list(csv.DictReader(rows))


def timed(command: list[object], folder: Path) -> tuple[float, float, float, str]:
    """Seconds, CPU seconds, peak memory in MB, and standard output."""
    env = os.environ | {"AGENCY_HOME": str(folder / "home")}
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=folder)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{output}")
    seconds = time.perf_counter() - began
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output


def write(file: Path, rows: int, select: str = WIDE) -> Path:
    # In a child, since a child's peak memory starts from its parent's.
    query = f"COPY ({select.replace('$rows', str(rows))}) TO '{file}'"
    subprocess.run([sys.executable, "-c", WRITE, query], check=True)
    return file


def report(file: Path, months: str) -> list[float]:
    """The cost of a whole run, whose monthly totals must equal `months`."""
    agency = Path(sys.executable).with_name("agency")
    with tempfile.TemporaryDirectory() as folder:
        *cost, _ = timed([agency, "run", GOAL, "-i", file, "--out", "out"], Path(folder))
        monthly = rows_of(Path(folder, "out/monthly.csv"))
        ours = {row["month"]: float(row["total"]) for row in monthly}
    assert ours == {month: round(total, 2) for month, total in json.loads(months).items()}
    return cost


def race(
    args: argparse.Namespace, data: Path, select: str, *columns: str
) -> dict[str, list[list[float]]]:
    taken = defaultdict(list)
    files = {f: write(data / f"sales.{f.lower()}", args.rows, select) for f in ("CSV", "Parquet")}
    for _ in range(args.rounds):
        *cost, months = timed([args.peers_python, "-c", PANDAS, files["CSV"], *columns], data)
        taken["pandas, CSV"].append(cost)
        for form, file in files.items():
            taken[f"Agency, {form}"].append(report(file, months))
    return taken


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--peers-python", required=True, help="a Python with pandas")
    cli.add_argument("--rows", type=int, default=10_000_000)
    cli.add_argument("--rounds", type=int, default=5)
    args = cli.parse_args()

    print("| Case | Columns | Seconds | CPU seconds | Peak MB | Time, against pandas |")
    print("|---" * 6 + "|")
    for columns, table in TABLES.items():
        with tempfile.TemporaryDirectory() as folder:
            taken = race(args, Path(folder), *table)
            follow_up = [sys.executable, Path(__file__).with_name("follow_ups.py"), "sales.csv"]
            later = float(timed(follow_up, Path(folder))[-1])
        pandas = statistics.median(cost[0] for cost in taken["pandas, CSV"])
        for case, costs in taken.items():
            seconds, cpu, memory = map(statistics.median, zip(*costs, strict=True))
            figures = f"{seconds:.1f} | {cpu:.1f} | {memory:.0f} | {seconds / pandas:.2f}×"
            print(f"| {case} | {columns} | {figures} |")
        print(f"| Agency, a follow-up | {columns} | {later:.2f} | | | {later / pandas:.2f}× |")


if __name__ == "__main__":
    main()
