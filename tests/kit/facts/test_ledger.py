from datetime import date
from pathlib import Path

import pytest

from agency_kit.facts import Condition, Dataset, Dates, FactSheet, Ledger, Measure, period_of
from agency_kit.reports import Block, Document, Section, publish
from agency_kit.tables import clean_table, read_paths, session
from agency_teams.audit import audit_report
from tests.teams.sales.team import write

MAY = period_of(date(2024, 5, 1), "month")
ROWS = [
    ("2024-04-01", 2024, "Apr", "W14", "Oslo", "sale", 2, 10),
    ("2024-05-06", 2024, "May", "W19", "Oslo", "sale", 3, 10),
    ("2024-05-06", 2024, "May", "W19", "Oslo", "credit", 1, 5),
    ("2024-05-06", 2024, "May", "W19", "Rome", "sale", 5, 15),
    ("2024-05-06", 2024, "May", "W19", "Test", "sale", 9, 99),
]


@pytest.mark.parametrize(
    "dates",
    [
        Dates(column="Day"),
        Dates(year="Year", month="Month", month_names=(("Apr", 4), ("May", 5))),
        Dates(year="Year", week="Week"),
    ],
)
def test_facts_about_one_table_with_no_description_pass_the_audit(dates):
    path = write(["Day", "Year", "Month", "Week", "City", "Type", "Units", "Price"], ROWS)
    table = clean_table(read_paths([path], Path.cwd()), Path.cwd())
    credit, oslo = (
        Condition(column="Type", values=["credit"]),
        Condition(column="City", values=["Oslo"]),
    )
    dataset = Dataset(
        measures={"main": Measure(columns=("Units", "Price"), label="Sales", deducted=credit)},
        dates=dates,
        where=(Condition(column="City", operator="not in", values=["test"], compare="text"),),
    )
    sheet = FactSheet(collected=table.raw, rules=table.rules, dataset=dataset)
    with session() as db:
        ledger = Ledger(db, table, sheet)
    april = MAY.previous()
    ids = [ledger.sum(MAY), ledger.change(MAY, april, oslo), ledger.share(MAY, oslo)]
    ids += [ledger.rank(MAY, april, oslo), ledger.difference(april, april.previous())]
    assert [sheet.facts[name].number for name in ids] == [100, 25, 25, 2, None]
    assert (len(ledger.days), ledger.members("City", MAY)) == (2, {"Oslo": 25, "Rome": 75})
    section = Section(heading="Summary", blocks=[Block(text=f"{{{name}}}") for name in ids])
    verdict = audit_report(publish(Document(language="en", title="May", sections=[section]), sheet))
    assert verdict.approved, verdict.feedback
