"""What words stand for, from one word up to a whole phrase."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple, Self

from agency_kit.metrics.query import Condition, Part
from agency_kit.spans import Cadence

NUMERIC = ("integer", "decimal")
DATED = ("date", "timestamp")


@dataclass(frozen=True)
class Term:
    """Something in the data that a question can name."""

    name: str
    table: str
    column: str = ""
    """What a split or a condition calls it."""
    sql: str = ""
    """Its value in one row. A metric such as a ratio has none."""
    metric: str = ""
    """The described metric that is its figure, or that counts it."""
    type: str = "text"
    additive: bool = False
    level: bool = False
    unit: str = ""
    key: str = ""
    """For a thing with an identity, the column that tells one from another."""
    is_row: bool = False
    """Each is one row of its table."""
    missing: float = 0
    concepts: frozenset[str] = frozenset()


class Member(NamedTuple):
    term: Term
    values: tuple[str, ...]


class Number(NamedTuple):
    value: Decimal
    unit: str = ""
    """`%`, `money`, a length of time such as `hour`, or the word that a column's name ends in."""
    maybe_year: bool = False


class Event(NamedTuple):
    """A word such as "closed": a date and, if a status has that name, its member."""

    date: Term
    status: Member | None = None


class Time(NamedTuple):
    """Canonical words for `resolve_period`, and how the question uses them."""

    first: str
    last: str = ""
    use: str = ""
    """`range`, `since`, `after`, `before`, `to` or `asof`."""


@dataclass(frozen=True)
class Measure:
    term: Term
    aggregate: str = ""
    """`count`, `sum`, `avg`, `median`, `min` or `max`; empty for the term's usual one."""
    each: Term | None = None
    """The thing that it is a figure of, as in "order total"."""
    over: "Measure | None" = None
    """What it is divided by."""
    percent: bool = False
    distinct: bool = field(default=False, compare=False)
    asked: bool = field(default=False, compare=False)
    """The question asks for this count, as "how many" does."""


@dataclass(frozen=True)
class Filter:
    condition: Condition
    term: Term | None = None
    joined: str = ""
    """The kind of word that stood between its members: `and`, `or`, `vs` or `comma`."""
    negated: str = ""
    """`list` after a word such as "excluding", which reaches over "and"; else `one`."""
    is_rate: bool = False
    place: int = -1
    """Where in the question it stands."""

    def also(self, other: Condition) -> Self:
        values = tuple(dict.fromkeys(other.values + self.condition.values))
        return replace(self, condition=self.condition.model_copy(update={"values": values}))


@dataclass(frozen=True)
class Grouping:
    term: Term | None = None
    grain: Cadence | None = None
    part: Part | None = None
    via: str = "by"
    """The kind of word that asked for it."""

    @property
    def name(self) -> str:
        return self.term.column if self.term else str(self.grain or self.part)


@dataclass(frozen=True)
class Test:
    """`measure` is None where only the thing is named, as in "orders over 500"."""

    measure: Measure | None
    bounds: tuple[tuple[str, Number], ...] = ()
    operator: str = ""
    other: Measure | None = None


@dataclass(frozen=True)
class Token:
    kind: str
    value: Any
    start: int
    end: int
    plural: bool = False

    def to(self, kind: str, value: Any) -> Self:
        return replace(self, kind=kind, value=value)


class UnreadError(Exception):
    """These tokens give no query. `final` says that no other sense of the words should be tried."""

    def __init__(self, reason: str, *tokens: Token, final: bool = False, **slots: str) -> None:
        super().__init__(reason)
        self.reason, self.tokens, self.final, self.slots = reason, tokens, final, slots
