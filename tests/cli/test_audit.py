import shutil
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


def test_a_folder_without_a_readable_report_is_refused(agency):
    assert "There is no" in agency("audit", ".").err
    Path("report.md").write_text("# Report")
    Path("facts.json").write_text("{")
    damaged = agency("audit", ".")
    assert damaged.status == 2
    assert "is damaged" in damaged.err
