"""The judge: one day's orders become a route, with its figures and reason."""

import datetime
from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, ConfigDict

from agency import Kind, agent
from agency_kit.facts import Claims
from agency_kit.metrics import Engine
from agency_teams.orders.baseline import Reason, Route
from agency_teams.orders.counts import Definition, OrderCounts
from agency_teams.orders.figures import Figures
from agency_teams.orders.verdict import counted, normal_range, verdict


class Judgement(BaseModel):
    """`value` and the figures after it are in the measure, which by default is `orders`."""

    model_config = ConfigDict(defer_build=True)

    route: Route
    reason: Reason
    summary: str
    day: datetime.date
    orders: int
    value: float
    usual: float | None
    change_pct: float | None
    normal_low: float | None
    normal_high: float | None
    compared_with: list[datetime.date]
    counted: Definition


OrderJudgement = Annotated[Judgement, Kind("orders.judgement")]


@agent(role="analyzer", reads_in_place=True)
def judge_orders(counts: OrderCounts) -> OrderJudgement:
    """Judge a day's orders against the normal range for its weekday."""
    figures = Figures(counts, Engine(counts.dataset))
    found, value = figures.assessment, counts.totals.get(counts.day, Decimal(0))
    lines = [verdict(figures), normal_range(figures), counted(figures)]
    usual = figures.history.usual(list(found.peers)) if found.peers else None
    return Judgement(
        route=found.route,
        reason=found.reason,
        summary="\n".join(map(Claims(figures.sheet, counts.language).fill, filter(None, lines))),
        day=counts.day,
        orders=figures.history.orders.get(counts.day, 0),
        value=float(value),
        usual=None if usual is None else float(usual),
        change_pct=round(float(value / usual - 1) * 100, 2) if usual and usual > 0 else None,
        normal_low=float(usual * found.low) if usual and found.low else None,
        normal_high=float(usual * found.high) if usual and found.high else None,
        compared_with=list(found.peers),
        counted=counts.definition,
    )
