"""What the analyzer hands to the reporter. Every figure is the id of a fact in the sheet."""

# These are pydantic models, which copy their defaults.
# ruff: noqa: RUF012

from typing import Annotated, Literal

from agency import File, Kind
from agency_kit.causes import Bridge, Cause
from agency_kit.dataset import Dataset
from agency_kit.phrases import Language
from agency_kit.reports import Block
from agency_kit.series import Finding, Id, Judged, Move
from agency_kit.spans import Cadence, Grain
from agency_teams.sales.request import Brief


class Comparison(Move):
    against: Literal["previous", "year", "named", "metric"]
    shortened: bool = False
    """It covers only the part of the period that has data on both sides."""
    uneven: bool = False
    """The two sides hold different numbers of weekly rows."""


class Standing(Finding):
    """One period, against the one before and the year before."""

    total: Id
    partial: bool = False
    judged: Judged | None = None
    comparisons: list[Comparison] = []

    def against(self, kind: str) -> Comparison | None:
        return next((c for c in self.comparisons if c.against == kind), None)


class Breakdown(Finding):
    """The members that moved most, largest first. With `others` they add up to the whole."""

    movers: list[Move]
    others: Id = ""


class Explanation(Finding):
    """Why one comparison came out as it did."""

    whole: Comparison
    searched: bool = False
    even: bool = False
    """The large members all changed about as the whole did."""
    asked_by: bool = False
    """The goal names the first breakdown's dimension."""
    good_if_up: bool = True
    causes: list[Cause] = []
    bridges: list[Bridge] = []
    breakdowns: list[Breakdown] = []
    odd_bases: list[Judged] = []
    """Periods of the base that were far from their own expected level."""
    related: list[Move] = []
    """Other metrics, such as units and profit."""
    profit: list[Move] = []
    """Of those, the profit and the margin."""
    focus: Id = ""
    """The difference of the member that moved most within the first cause or mover."""
    members_are: Literal["customers", "products"] = "customers"
    largest_lost: Id = ""
    volume_is: Literal["units", "orders", "revenue"] = "units"

    def bridge(self, kind: str) -> Bridge | None:
        return next((bridge for bridge in self.bridges if bridge.kind == kind), None)


class Unusual(Finding):
    period: Judged
    causes: list[Cause] = []


class Swing(Finding):
    move: Move
    verdict: Id
    drivers: list[Id] = []
    """The difference of the member that moved most in the swing's direction, by dimension."""
    odd_base: Judged | None = None


class Entry(Finding):
    """One period of a series."""

    total: Id
    partial: bool
    empty: bool = False
    previous: Id = ""
    year: Id = ""
    judged: Judged | None = None


class Share(Finding):
    total: Id
    share: Id = ""


class Answer(Finding):
    """What a model asked to have measured. Without a comparison, a move has only a total."""

    whole: Move
    by: Id = ""
    members: list[Move] = []
    shown: Literal["all", "highest", "lowest"] = "all"


class Findings(Finding):
    language: Language
    detailed: bool = False
    direction: int = 0
    """The goal asks about a fall or a rise."""
    ranking: bool = False
    headline: Standing
    """The period that was asked for, or else the latest one."""
    asked: Id
    """A fact about that whole period, of which the headline may have only a part."""
    period_basis: Literal["none", "stated", "as_of", "data"] = "none"
    grain: Grain = "month"
    cadence: Cadence = "day"
    series: dict[Grain, list[Entry]] = {}
    to_date: Standing | None = None
    unfinished: Standing | None = None
    also_asked: list[Standing] = []
    """The goal's other metrics."""
    explained: list[Explanation] = []
    mix: list[list[Share]] = []
    """By dimension, the largest members."""
    loss: tuple[Id, Id] | None = None
    """The profit of the member that loses most, and the whole's."""
    unusual: list[Unusual] = []
    segments: list[Judged] = []
    """Unusual segments in periods whose total is ordinary."""
    swings: dict[Literal["previous", "year"], list[Swing]] = {}
    judged: bool = False
    seasonal: bool = False
    typical_move: Id = ""
    gaps: list[Id] = []
    strays: list[Id] = []
    """The total of each day that lies far after the rest."""
    inventory: dict[str, Id] = {}
    sources: list[str] = []
    dates: list[str] = []
    columns: list[str] = []
    table: list[Block] = []
    """The goal's own table, where it asks for one that the report does not have."""
    checks: list[Block] = []
    answers: list[Answer] = []
    model_failed: bool = False


class Analysis(Finding):
    """`findings` and `sheet` hold a `Findings` and a `FactSheet` as JSON."""

    metric: str = ""
    dates: list[str]
    measure: list[str]
    """The columns that the metric reads."""
    dimensions: list[str]
    period: str
    unusual: list[str]
    findings: File
    sheet: File
    brief: Brief
    dataset: Dataset | None = None
    """What the sheet's facts are about. It stands here so that its files travel with it."""


SalesAnalysis = Annotated[Analysis, Kind("sales.analysis")]
