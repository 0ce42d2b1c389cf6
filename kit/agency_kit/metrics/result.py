"""What a query gives."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from agency_kit.metrics.query import Figure, Query, Show
from agency_kit.spans import Span

Label = str | Span | None
"""A member or a part as the text that a `Condition` takes, or a whole period. None is empty."""


class Row(NamedTuple):
    """`figures` are in the order of `Query.figures`. None means that there is no such figure."""

    labels: tuple[Label, ...]
    figures: tuple[Decimal | None, ...]


@dataclass(frozen=True)
class Result:
    query: Query
    rows: list[Row]
    sql: list[str] = field(default_factory=list)
    """The statements that ran, in the source's dialect."""
    groups: int = 0
    """How many groups passed `having`, before the limit."""
    overlapping: tuple[str, ...] = ()
    """Metrics whose rows count in each group that they touch, so the groups do not add up."""

    def figure(self, row: Row, metric: str = "", show: Show = "value") -> Decimal | None:
        wanted = Figure(metric=metric or self.query.metrics[0], show=show)
        return row.figures[self.query.figures.index(wanted)]
