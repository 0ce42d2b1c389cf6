"""What the collector hands on: daily totals from the source, and what they count."""

import datetime
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, ConfigDict, WithJsonSchema

from agency import Kind
from agency_kit.dataset import Dataset
from agency_kit.facts import Question
from agency_kit.metrics import Query
from agency_kit.phrases import Language
from agency_teams.orders.baseline import History


class Definition(BaseModel):
    """What counts as an order, in the source's own names."""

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

    @property
    def names(self) -> tuple[str, ...]:
        """Those that a report cites."""
        return self.database, self.table, self.date, self.timezone, self.order_id, self.measure


class Counts(BaseModel):
    """`query` has the judged metric first, and the goal's filters."""

    model_config = ConfigDict(defer_build=True)

    day: datetime.date
    finished: bool
    first: datetime.date
    last: datetime.date
    language: Language
    definition: Definition
    dataset: Dataset
    question: Question
    query: Query
    counting: str
    """The metric that counts orders."""
    orders: dict[datetime.date, int]
    totals: dict[datetime.date, Decimal]
    hours: dict[datetime.date, dict[int, int]]

    @property
    def history(self) -> History:
        return History(self.orders, self.totals, self.first, self.last, self.hours)


OrderCounts = Annotated[Counts, WithJsonSchema({"type": "object"}), Kind("orders.counts")]
"""Its fields are no contract, so that a run which another version planned can use these agents."""
