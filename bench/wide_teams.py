"""Times each team's whole command on an input of a usual size, and on one ten times that."""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import sales_files
import team_files
from tables import rows_of, timed

AGENCY = Path(sys.executable).with_name("agency")
SALES = ("Find unusual month-on-month swings in revenue and write a report with charts",)
FEEDBACK = ("Analyse this customer feedback and tell me what to fix first",)
ORDERS = ("See whether orders dropped yesterday; if so write up the causes and remedies",)
RESEARCH = ("Cross-check these sources",)


def monthly_totals(out: Path, run: dict[str, Any]) -> sales_files.Totals:
    return {row["month"]: Decimal(row["total"]) for row in rows_of(out / "monthly.csv")}


def worst_module(out: Path, run: dict[str, Any]) -> str:
    modules = (row["module"] for row in rows_of(out / "complaints.csv"))
    return Counter(module for module in modules if module != "other").most_common(1)[0][0]


def orders_on_a_drop(out: Path, run: dict[str, Any]) -> int:
    (verdict,) = (task["output"] for task in run["tasks"] if task["task_id"] == "judge_orders")
    assert verdict["route"] == "drop"
    return verdict["orders"]


def disputed_firms(out: Path, run: dict[str, Any]) -> str:
    claims = [row for row in rows_of(out / "claims.csv") if row["verdict"] == "contradicted"]
    return " ".join({row["quote"].split()[0] for row in claims})


@dataclass(frozen=True)
class Case:
    """`write` makes `size` of `unit` in a folder, and returns what `figure` must find."""

    title: str
    size: int
    unit: str
    write: Callable[[Path, int], object]
    arguments: tuple[str, ...] = SALES
    figure: Callable[[Path, dict[str, Any]], object] = monthly_totals
    audit: bool = False


def by_columns(folder: Path, columns: int) -> sales_files.Totals:
    return sales_files.wide(folder, columns=columns)


def by_pages(folder: Path, pages: int) -> str:
    return team_files.sources(folder, pages=pages)


CASES = [
    Case("Excel, one sheet", 20_000, "rows", sales_files.workbook),
    Case("Excel, twelve sheets", 20_000, "rows", partial(sales_files.workbook, sheets=12)),
    Case("JSON Lines", 50_000, "rows", sales_files.json_lines),
    Case("Gzipped CSV", 100_000, "rows", sales_files.gzipped),
    Case("CSV in GBK", 50_000, "rows", sales_files.chinese),
    Case("Stacked files of 500 rows", 36, "files", sales_files.stacked),
    Case("A table of 300 columns", 2000, "rows", sales_files.wide),
    Case("A table of 2,000 rows", 100, "columns", by_columns),
    Case("A dirty CSV", 50_000, "rows", sales_files.dirty, audit=True),
    Case("SQLite", 50_000, "rows", sales_files.database),
    Case(
        "Feedback",
        1000,
        "comments",
        team_files.comments,
        (*FEEDBACK, "-p", f"modules={', '.join(team_files.COMPLAINTS)}"),
        worst_module,
    ),
    Case(
        "Orders",
        200_000,
        "orders",
        team_files.shop,
        (*ORDERS, "-p", f"as_of={team_files.AS_OF.date()}"),
        orders_on_a_drop,
    ),
    Case("Research, 10 pages each", 5, "sources", team_files.sources, RESEARCH, disputed_firms),
    Case("Research, four sources", 30, "pages each", by_pages, RESEARCH, disputed_firms),
]


def measure(case: Case, size: int, folder: Path) -> dict[str, tuple[float, float]]:
    """Seconds and peak MB, by the title of a row."""
    (inputs := folder / "inputs").mkdir()
    # In a child, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as child:
        right = child.submit(case.write, inputs, size).result()
    given = [part for file in sorted(inputs.iterdir()) for part in ("-i", file)]
    run = [AGENCY, "run", *case.arguments, *given, "--out", "out", "--json"]
    seconds, _, memory, output = timed(run, folder)
    found = case.figure(folder / "out", json.loads(output))
    assert found == right, f"{case.title}: {found} is not {right}"
    costs = {case.title: (seconds, memory)}
    if case.audit:
        seconds, _, memory, _ = timed([AGENCY, "audit", "out", *given], folder)
        costs["`agency audit` against that file"] = seconds, memory
    return costs


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--rows", default="", metavar="PATTERN", help="only the titles that match")
    chosen = re.compile(cli.parse_args().rows, re.IGNORECASE)

    print("| Input | Usual size | Seconds | Peak MB | At ten times: seconds | Peak MB | Growth |")
    print("|---|---|---|---|---|---|---|")
    for case in (case for case in CASES if chosen.search(case.title)):
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            usual = measure(case, case.size, Path(one))
            large = measure(case, 10 * case.size, Path(other))
        for title, (seconds, memory) in usual.items():
            longer, more = large[title]
            print(
                f"| {title} | {case.size:,} {case.unit} | {seconds:.1f} | {memory:.0f} "
                f"| {longer:.1f} | {more:.0f} "
                f"| {longer / seconds:.1f}× time, {more / memory:.1f}× memory |",
                flush=True,
            )


if __name__ == "__main__":
    main()
