import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.teams.sales.team import days, write

ROWS = [(day, 100 + day.month) for day in days("2024-01-01", "2024-06-30")]


@pytest.fixture
def report(agency):
    done = agency(
        "run", "Write a sales report", "-i", write(["Date", "Sales"], ROWS), "--out", "out"
    )
    assert done.status == 0, done.err
    return Path("out/report.md")


def test_an_honest_report_passes_and_an_edited_one_gets_each_wrong_claim(agency, report):
    assert agency("audit", "out").out.startswith("Audit passed")
    report.write_text(report.read_text().replace("came to 3,180", "came to 3,780"))
    failed = agency("audit", "out")
    assert failed.status == 1
    assert 'line 7: wrong figure: it says "3,780", but the data gives "3,180"' in failed.out
    (problem,) = agency("audit", "out", "--json").json["problems"]
    assert (problem["kind"], problem["expected"]) == ("wrong figure", "3,180")


def test_elsewhere_the_data_must_be_given_and_is_read_afresh(agency, report, monkeypatch):
    shutil.copytree("out", "sent")
    monkeypatch.setenv("AGENCY_HOME", str(Path("elsewhere").absolute()))
    refused = agency("audit", "sent")
    assert refused.status == 2
    assert "-i sales.csv" in refused.err
    assert agency("audit", "sent", "-i", "sales.csv").status == 0
    respelt = write(["Date", "Sales"], [(f"{day:%d.%m.%Y}", n) for day, n in ROWS], "other.csv")
    assert agency("audit", "sent", "-i", respelt).status == 0
    changed = agency(
        "audit", "sent", "-i", write(["Date", "Sales"], [*ROWS[:-1], (ROWS[-1][0], 7)])
    )
    assert changed.status == 1
    assert 'it says "3,180", but the data gives "3,081"' in changed.out


def test_a_copy_in_another_layout_passes_in_whichever_way_it_reads(agency):
    rows = [(f"{year}-{m:02}-01", 1000 + m) for year in (2023, 2024) for m in range(1, 13)]
    original = write(["Order Date", "Net Sales"], rows)
    assert agency("run", "Write a sales report", "-i", original, "--out", "out").status == 0
    lines = "".join(f"{n:,}.00;{day[5:7]}/01/{day[:4]}\n" for day, n in rows)
    Path("copy.csv").write_text(f"Export\nNET_SALES;order_date\n{lines};\n", "utf-16")
    passed = agency("audit", "out", "-i", "copy.csv")
    assert passed.status == 0, passed.out + passed.err
    assert "read with date_order=month-first" in passed.out
    Path("copy.csv").write_text(f"NET_SALES;order_date\n{lines.replace('1,012', '1,112')}")
    assert agency("audit", "out", "-i", "copy.csv").status == 1


def test_what_cannot_be_rechecked_is_refused(agency, report):
    def refusal(source):
        refused = agency("audit", "out", "-i", source)
        assert refused.status == 2
        return refused.err

    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE sales (day, amount)")
    assert "a database cannot recheck it" in refusal("shop.db")
    assert "a database cannot recheck it" in refusal("sqlite:///shop.db")
    assert 'no column "Sales"' in refusal(write(["Date", "Cost"], ROWS, "costs.csv"))
    facts = Path("out/facts.json")
    dossier = json.loads(facts.read_text())
    dossier["sheet"]["dataset"] = {"measures": {}, "queries": ["SELECT 1"]}
    facts.write_text(json.dumps(dossier))
    assert "rests on the results of database queries" in refusal("sales.csv")


def test_a_folder_without_a_readable_report_is_refused(agency):
    assert "There is no" in agency("audit", ".").err
    Path("report.md").write_text("# Report")
    Path("facts.json").write_text("{")
    damaged = agency("audit", ".")
    assert damaged.status == 2
    assert "is damaged" in damaged.err
