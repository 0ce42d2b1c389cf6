"""What the analyzer hands to the reporter. Each `Id` names a fact in the sheet; "" is none."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from agency import File
from agency_kit.facts import Grain
from agency_kit.tables import Doubt, Duplicates
from agency_teams.sales.brief import Brief

Id = str


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Move(_Model):
    """A total against its base, for the whole or for one member of a dimension."""

    total: Id
    base: Id
    difference: Id
    change: Id
    new: bool = False


class Breakdown(_Model):
    """The members that moved most, largest first. With `others` they add up to the whole."""

    movers: list[Move]
    others: Move | None = None
    top_fall: Id = ""
    top_rise: Id = ""


class Comparison(Move):
    against: Literal["previous", "year", "named"]
    shortened: bool = False
    """It covers only the part of the period that has data on both sides."""
    uneven: bool = False
    """The two sides hold different numbers of weekly rows."""
    volume: Id = ""
    base_outlier: Id = ""
    """Set when the base is itself unusual."""
    breakdowns: list[Breakdown] = []


class Standing(_Model):
    """One period, against the one before and the year before."""

    total: Id
    partial: bool = False
    outlier: Id = ""
    comparisons: list[Comparison] = []

    def against(self, kind: str) -> Comparison | None:
        return next((c for c in self.comparisons if c.against == kind), None)


class Swing(_Model):
    move: Move
    outlier: Id
    drivers: list[Id] = []
    """The difference of the member that moved most in the swing's direction, by dimension."""
    base_swing: Id = ""
    """The base's own sharp change, where that explains a part of this one."""


class Entry(_Model):
    """One period of a series."""

    total: Id
    partial: bool
    previous: Id = ""
    year: Id = ""
    outlier: Id = ""


class Share(_Model):
    total: Id
    share: Id


class Answer(_Model):
    """What a model asked to have measured. Without a comparison, a move has only a total."""

    whole: Move
    by: Id = ""
    members: list[Move] = []
    shown: Literal["all", "highest", "lowest"] = "all"


class Findings(_Model):
    grain: Grain
    series: dict[Grain, list[Entry]]
    headline: Standing
    """The period that was asked for, or else the latest complete one."""
    asked: Id
    """A fact about that whole period, of which the headline may have only a part."""
    period_basis: Literal["none", "stated", "as_of", "data"] = "none"
    to_date: Standing | None = None
    unfinished: Standing | None = None
    glance: list[Standing] = []
    explained: list[Comparison] = []
    mix: list[list[Share]] = []
    """By dimension, when there is nothing to compare with."""
    unusual: list[Entry] = []
    swings: dict[Literal["previous", "year"], list[Swing]] = {}
    judged: bool = False
    seasonal: bool = False
    typical_move: Id = ""
    wide_move: Id = ""
    inventory: dict[str, Id] = {}
    gaps: list[Id] = []
    unlabelled: list[Id] = []
    deducted: tuple[Id, Id] | None = None
    """The count and the sum of unsigned credit notes, which the measure subtracts."""
    voided: list[tuple[Id, Id]] = []
    """The count and the sum of rows whose status suggests that they are no sales."""
    much_undated: bool = False
    without_voided: Id = ""
    """The headline's total without the first of those groups."""
    strays: list[Id] = []
    """The total of each day that lies far after the rest."""
    passed_over: list[str] = []
    answers: list[Answer] = []
    chosen_by_model: list[str] = []
    model_failed: bool = False
    accounting: dict[str, Id] = {}
    doubts: list[Doubt] = []
    duplicates: Duplicates | None = None


class Analysis(_Model):
    """`findings` and `sheet` hold a `Findings` and a `FactSheet` as JSON."""

    dates: list[str]
    measure: list[str]
    dimensions: list[str]
    period: str
    unusual: list[str]
    brief: Brief
    findings: File
    sheet: File
