import csv
import runpy
import shutil
from pathlib import Path
from statistics import mean

import pytest

from tests.examples.test_examples import EXAMPLES, agency


def read(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def test_the_inventory_team_reports_audited_ratios():
    shutil.copytree(EXAMPLES / "inventory", ".", dirs_exist_ok=True)
    runpy.run_path("sample.py")
    inputs = ["-i", "stock.csv", "-i", "products.csv", "-i", "dataset=dataset.yaml"]
    run = agency("run", "Write an inventory report", *inputs, "--agents", "team.py", "--out", "out")
    assert run["state"] == "done", run
    names = {row["sku"]: row["name"] for row in read("products.csv")}
    reported = {row["Product"]: row for row in read("out/products.csv")}
    for sku, name in names.items():
        june = [row for row in read("stock.csv") if row["sku"] == sku and row["day"] >= "2025-06"]
        sold, held = ([int(row[column]) for row in june] for column in ("sold", "on_hand"))
        assert float(reported[name]["Days of cover"]) == pytest.approx(held[-1] / mean(sold))
        assert float(reported[name]["Turnover"]) == pytest.approx(sum(sold) / mean(held))
    assert agency("audit", "out")["passed"]
    assert len(Path("team.py").read_text().splitlines()) < 200
