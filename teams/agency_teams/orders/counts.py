"""What the collector hands on: daily totals from the database, and what they count."""

import datetime
from collections import defaultdict
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, ConfigDict

from agency import Kind
from agency_kit.facts import MAIN, Dataset, Language
from agency_kit.tables import RawTable, Rules, clean_sql, session
from agency_teams.orders.baseline import History

ORDERS, VALUE, HOUR = "orders", "value", "hour"
Totals = dict[datetime.date, dict[str | None, Decimal]]


class Definition(BaseModel):
    """What counts as an order, in the database's own names."""

    model_config = ConfigDict(defer_build=True)

    database: str
    table: str
    date: str
    timezone: str = ""
    """Empty if the times name no zone, and are taken as written."""
    order_id: str = ""
    """Empty if each row is an order."""
    measure: str = ""
    """Empty if orders are counted."""
    where: str = ""
    left_out: list[str] = []
    marked: list[str] = []
    """Columns, such as `deleted_at`, that leave a row out if they are set."""
    coded: list[str] = []
    """Statuses that are bare numbers, and so leave nothing out."""


class Counts(BaseModel):
    """`collected` has a row for each day, and for each day and member of each dimension.

    Each dimension has a measure of its own in `dataset`, so that no row is counted twice.
    """

    model_config = ConfigDict(defer_build=True)

    day: datetime.date
    finished: bool
    first: datetime.date
    last: datetime.date
    language: Language
    definition: Definition
    collected: RawTable
    rules: Rules
    dataset: Dataset
    dimensions: dict[str, str]
    """The column in `collected` that holds the members, by measure."""


OrderCounts = Annotated[Counts, Kind("orders.counts")]


def read_totals(counts: Counts) -> dict[str, Totals]:
    """By measure, day and member. A measure without a dimension has the one member None."""
    with session() as db:
        rows = db.execute(clean_sql(counts.rules, counts.collected.table)).fetchall()
    places = {rule.name: place for place, rule in enumerate(counts.rules.columns)}
    totals: dict[str, Totals] = {}
    for name, measure in counts.dataset.measures.items():
        totals[name], value = defaultdict(dict), places[measure.columns[0]]
        member = places[counts.dimensions[name]] if name in counts.dimensions else None
        for row in rows:
            if row[value] is not None:
                totals[name][row[0]][row[member] if member else None] = Decimal(row[value])
    return totals


def history_of(counts: Counts, totals: dict[str, Totals]) -> History:
    return History(
        orders={day: int(row[None]) for day, row in totals.get(ORDERS, totals[MAIN]).items()},
        totals={day: row[None] for day, row in totals[MAIN].items()},
        first=counts.first,
        last=counts.last,
        hours={
            day: {int(hour[:2]): int(orders) for hour, orders in row.items() if hour}
            for day, row in totals.get(HOUR, {}).items()
        },
    )
