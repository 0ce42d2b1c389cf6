"""What the goal and the parameters ask of the data. Every word of the goal is accounted for."""

import re
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agency import InputError
from agency.periods import resolve_period
from agency_kit.metrics import Engine, Query, Split
from agency_kit.metrics.names import dimension_named, metric_named
from agency_kit.phrases import Language
from agency_kit.questions import Job, Reading
from agency_kit.spans import Grain, Span

Audience = Literal["management", "operations"]
AskedGrain = Literal["week", "month", "quarter"]
Basis = Literal["none", "stated", "as_of", "data"]

_GRAINS: tuple[Grain, ...] = ("week", "month", "quarter")


class Brief(BaseModel):
    """The parameters that shape the report."""

    model_config = ConfigDict(defer_build=True)

    language: Language = "en"
    audience: Audience = "management"
    grain: Grain | None = None
    by: list[str] = []


@dataclass
class Request:
    metric: str
    language: Language
    others: list[str] = field(default_factory=list)
    """Further metrics that the goal names."""
    against: str = ""
    """The metric to compare with, in place of an earlier period."""
    period: Span | None = None
    base: Span | None = None
    period_basis: Basis = "none"
    grain: Grain | None = None
    """As a parameter gave it, in which case the data must allow it."""
    grains: list[Grain] = field(default_factory=list)
    """As the goal's words suggest."""
    by: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    """The dimensions that the goal speaks of."""
    direction: int = 0
    """The goal asks about a fall or a rise."""
    year_first: bool = False
    ranking: bool = False
    detailed: bool = False

    def date_period(self, words: str, as_of: date, extent: Span) -> None:
        found = resolve_period(words, as_of=as_of, first=extent.start, last=extent.end)
        self.period, self.period_basis = Span(found.start, found.end), found.basis
        self.base = Span(found.against.start, found.against.end) if found.against else None


@cache
def job() -> Job:
    return Job.load(Path(__file__).with_name("words.toml"))


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in re.split("[,，、]", names or "") if name.strip()]


def request_of(reading: Reading, engine: Engine, brief: Brief, against: str | None) -> Request:
    query, tags, description = reading.query, reading.tags, engine.dataset.description
    metrics = list(query.metrics) if reading.named_metrics else []
    if engine.dataset.options.measure or engine.dataset.options.metric or not metrics:
        metrics.insert(0, next(iter(description.metrics)))
    other = metric_named(engine, against, "against") if against else ""
    other = other or (query.compare.metric if query.compare else "")
    budgets = [m for m in metrics if description.metrics[m].role == "budget"]
    if not other and len(metrics) > 1 and (budgets or "against" in tags):
        other = (budgets or metrics)[-1]
    metric, *others = dict.fromkeys(name for name in metrics if name != other) or [
        next(iter(description.metrics))
    ]
    if metric == other:
        raise InputError(
            f'"{other}" cannot be compared with itself. Name another with -p measure=.'
        )
    falls, rises = "fall" in tags, "rise" in tags
    by = [",".join(brief.by)] if ",".join(brief.by) in description.dimensions else brief.by
    return Request(
        metric=metric,
        language=brief.language,
        others=others,
        against=other,
        grain=brief.grain,
        grains=[grain for grain in _GRAINS if grain in tags or grain == query.grain],
        by=list(dict.fromkeys(dimension_named(engine, name, "by") for name in by)),
        named=[split.column for split in query.splits if split.column and not split.part],
        direction=0 if falls == rises or "why" not in tags else -1 if falls else 1,
        year_first="year" in tags and not tags & set(_GRAINS),
        ranking=bool(query.order) and not (falls or rises),
        detailed=brief.audience == "operations",
    )


def beside_the_rest(query: Query) -> Query:
    """ "The West against the rest" is about all regions, one by one."""
    named = [Split(column=test.column) for test in query.filters[-1:] if test.column]
    return query.but(
        filters=query.filters[:-1], splits=tuple(dict.fromkeys([*named, *query.splits]))
    )


def own_table(query: Query, request: Request) -> Query | None:
    """The query, if it asks for more than the report shows anyway."""
    odd = [s for s in query.splits if s.part or s.grain in ("day", "year")]
    ranked = request.ranking and query.splits and (query.limit or not query.ordering[0].descending)
    if odd or ranked or query.having or query.share or query.running or query.across:
        return query.but(period=request.period, metrics=(request.metric, *request.others))
    return None
