"""Yesterday's new users, from SQL through a third party's API to an audited report.

The built-in agents do the audit, the mail and the archive. examples/README.md shows how to run it.
"""

from datetime import date, timedelta
from itertools import islice
from typing import Annotated

from pydantic import BaseModel

from agency import Context, Database, File, InputError, Kind, agent
from agency_kit.facts import MAIN, Condition, Dataset, Dates, FactSheet, Ledger, Measure, Span
from agency_kit.reports import (
    AnyReport,
    Block,
    Chart,
    Document,
    Point,
    Section,
    Trace,
    publish,
)
from agency_kit.tables import clean_table, csv_text, read_files, session
from agency_kit.tools import http, sql


class NewUsers(BaseModel):
    day: date
    ids: list[int]


Segmented = Annotated[File, Kind("users.segmented")]


@agent(tools=sql.TOOLS)
def find_new_users(database: File | Database, ctx: Context, as_of: date | None = None) -> NewUsers:
    """Find the users who signed up yesterday."""
    today = as_of or ctx.now.date()
    yesterday = today - timedelta(days=1)
    found = sql.open_source(database).query(
        "SELECT id FROM users WHERE signed_up >= :start AND signed_up < :end ORDER BY id",
        {"start": yesterday, "end": today},
    )
    if not found.rows:
        raise InputError(f"Nobody signed up on {yesterday}. Check that the database is up to date.")
    return NewUsers(day=yesterday, ids=[user for (user,) in found.rows])


@agent(tools=http.TOOLS)
def segment_users(users: NewUsers) -> Segmented:
    """Ask the segmentation service about each user."""
    waiting, rows = iter(users.ids), []
    while batch := list(islice(waiting, 100)):
        segments = http.lookup("@segments/classify", {"ids": batch}).json()
        rows += [(user, users.day, segments[str(user)]) for user in batch]
    return File.from_bytes("new_users.csv", csv_text(["User", "Day", "Segment"], rows))


@agent(
    examples=["report yesterday's new users by segment", "昨天的新用户分群报告"],
    review="audit_report",
    deliverables=["report.html", "report.md"],
)
def report_new_users(segmented: Segmented, ctx: Context) -> AnyReport:
    """Write a report on new users and their segments."""
    raw = read_files([segmented], ctx.scratch)
    table = clean_table(raw, ctx.scratch)
    counted = {MAIN: Measure(columns=(), label="New users")}
    dataset = Dataset(measures=counted, dates=Dates(column="Day"))
    sheet = FactSheet(collected=raw, rules=table.rules, dataset=dataset)
    with session() as db:
        ledger = Ledger(db, table, sheet)
        day = Span(ledger.days[0], ledger.days[0])
        ledger.split({"Segment": [day]})
    sizes = ledger.members("Segment", day)
    largest_first = sorted(sizes, key=lambda segment: (-sizes[segment], segment))
    total = ledger.sum(day)
    parts = [ledger.sum(day, Condition(column="Segment", values=(s,))) for s in largest_first]

    # The text holds placeholders and no digits, so the auditor can recompute every number.
    chart = Chart(
        name="segments",
        shape="bars",
        title="New users by segment",
        labels=[f"{{{part}:member}}" for part in parts],
        traces=[Trace(points=[Point(fact=part) for part in parts])],
    )
    blocks = [
        Block(text=f"{{{total}}}."),
        Block(bullets=[f"{{{part}:member}}: {{{part}:value}}" for part in parts]),
        Block(chart=chart),
    ]
    document = Document(
        language="en",
        title=f"New users, {{{total}:period}}",
        sections=[Section(heading="Summary", blocks=blocks)],
    )
    report = publish(document, sheet)
    for file in report.files:
        ctx.deliver(file.name, file)
    return report
