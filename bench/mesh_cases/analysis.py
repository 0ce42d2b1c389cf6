"""The teams' work on a running mesh. Data is new each time, so nothing is reused."""

import csv
import itertools
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path

import sales_files
import team_files
from mesh_cases.case import Case, Clock
from mesh_cases.interfaces import Interface
from mesh_cases.shops import Shop
from mesh_cases.stage import Stage

_QUESTION = "What is the revenue by region?"
_REPORT = "Write a sales report"
_seeds = itertools.count(1)


def _new_folder(stage: Stage) -> Path:
    return Path(tempfile.mkdtemp(dir=stage.folder))


async def _pursued(stage: Stage, via: Interface, clock: Clock, goal: str, source: Path) -> Path:
    """The folder of the run's files."""
    with clock():
        run_id = await via.pursue(goal, source)
    run = await stage.mesh.get(run_id)
    assert run.state == "done", run
    await stage.mesh.save(run, out := _new_folder(stage))
    return out


def _rows(file: Path) -> list[list[str]]:
    return list(csv.reader(file.read_text("utf-8-sig").splitlines()))[1:]


async def _shop(
    stage: Stage, urls: dict[str, str], kind: str, lines: int
) -> tuple[Shop, Path | str]:
    shop = Shop.of(lines, next(_seeds))
    if kind in urls:
        await shop.into(urls[kind])
        return shop, f"@{kind}"
    return shop, {"SQLite": shop.as_sqlite, "DuckDB": shop.as_duckdb}[kind](_new_folder(stage))


async def question(
    stage: Stage, urls: dict[str, str], kind: str, via: Interface, clock: Clock, lines: int
) -> None:
    shop, source = await _shop(stage, urls, kind, lines)
    out = await _pursued(stage, via, clock, _QUESTION, source)
    found = {region: round(Decimal(total), 2) for region, total in _rows(out / "answer.csv")}
    assert found == shop.revenue_by_region()


async def describing(
    stage: Stage, urls: dict[str, str], kind: str, clock: Clock, lines: int
) -> None:
    _, source = await _shop(stage, urls, kind, lines)
    plan = {"tasks": [{"id": "describe", "capability": "describe_dataset"}]}
    with clock():
        run = await stage.mesh.run(plan=plan, inputs=[source])
    tables = (await stage.mesh.output(run, "describe"))["description"]["tables"]
    assert {"orders", "products"} <= set(tables["order_lines"]["joins"])


def _sales(stage: Stage, rows: int) -> Path:
    """Hessen sells next to nothing in October 2023."""
    made = [
        sale._replace(order=f"{sale.order}-{seed}")
        for seed in [next(_seeds)]
        for sale in sales_files.sales(rows)
        if (sale.region, sales_files.month_of(sale)) != ("Hessen", "2023-10") or sale.quantity == 1
    ]
    file = _new_folder(stage) / "sales.csv"
    sales_files.save(sales_files.text_file(file), [sales_files.HEADER, *made])
    return file


async def causes(stage: Stage, via: Interface, clock: Clock, rows: int) -> None:
    goal = "Why did revenue fall in October 2023?"
    out = await _pursued(stage, via, clock, goal, _sales(stage, rows))
    assert rows < 20_000 or _rows(out / "causes.csv")[0][0] == "Region=Hessen"


async def report(
    stage: Stage, via: Interface, wish: str, file: str, clock: Clock, rows: int
) -> None:
    out = await _pursued(stage, via, clock, _REPORT + wish, _sales(stage, rows))
    assert (out / file).stat().st_size > 1000


async def clauses(stage: Stage, via: Interface, clock: Clock, count: int) -> None:
    """Each comment praises one thing and complains of another."""
    draw, praise = random.Random(next(_seeds)), ["The staff were lovely", "The bed was great"]
    modules = draw.choices(list(team_files.COMPLAINTS), [4, 1, 1, 1, 1], k=count)
    lines = [
        f"{draw.choice(praise)}, but {draw.choice(team_files.COMPLAINTS[module]).lower()} "
        f"{draw.choice(team_files.OCCASIONS)} in room {draw.randrange(10**6)}."
        for module in modules
    ]
    file = _new_folder(stage) / "reviews.csv"
    sales_files.save(sales_files.text_file(file), [("id", "review"), *enumerate(lines)])
    goal = "Analyse this customer feedback and tell me what to fix first"
    points = Counter(
        row[2] for row in _rows(await _pursued(stage, via, clock, goal, file) / "points.csv")
    )
    assert min(points["positive"], points["negative"]) > count / 2, points


def cases(stage: Stage, urls: dict[str, str]) -> Iterator[Case]:
    python = stage.interfaces["Python"]
    for kind in "SQLite", "DuckDB", *urls:
        work = partial(describing, stage, urls, kind)
        yield Case(f"Describing four tables in {kind}", "Python", 20_000, "lines", work)
        for name, via in stage.interfaces.items():
            if kind == "SQLite" or via is python:
                work = partial(question, stage, urls, kind, via)
                yield Case(f"A question with two joins on {kind}", name, 20_000, "lines", work)
    for name in "CLI", "Python", "Console":
        via = stage.interfaces[name]
        yield Case("Why a month fell", name, 20_000, "rows", partial(causes, stage, via))
    for title, wish, file in (
        ("A sales report", "", "report.html"),
        ("A sales report, also as Excel", " as an Excel file", "report.xlsx"),
        ("A sales report, also as PDF", " as a PDF", "report.pdf"),
    ):
        yield Case(title, "Python", 20_000, "rows", partial(report, stage, python, wish, file))
    yield Case("Feedback, by clause", "Python", 200, "comments", partial(clauses, stage, python))
