"""What the team's agents hand on. Whatever grows with the comments travels as a file."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from agency import File, Kind, payloads
from agency_kit.tables import RawTable

OTHER = "other"

Sentiment = Literal["positive", "negative", "neutral"]
MIDDLING = 0.2
"""A verdict no further from zero leaves a comment's sentiment to its text."""
SENTIMENTS: dict[int, Sentiment] = {1: "positive", -1: "negative", 0: "neutral"}


class Example(NamedTuple):
    """Either label may be empty."""

    text: str
    module: str
    sentiment: str


class Point(NamedTuple):
    """What one comment says of one module. `typical` ranks the quotes of a module.

    A complaint may have a `harm`, if it is severe, and a `problem`, if others say nearly the same.
    """

    module: str
    sentiment: str
    quote: str
    confidence: float
    harm: str
    typical: float
    problem: str


class Item(NamedTuple):
    """One comment. Its main point comes first, and a blank one has none.

    `sentiment` is that of its whole text, and `verdict` its rating from -1 to 1.
    """

    row: int
    sentiment: str
    verdict: float | None
    points: list[Point]


class Trial(NamedTuple):
    """An example, and the module that it got while it was held out."""

    text: str
    expected: str
    found: str
    needs_review: bool


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Scope(_Model):
    """What the goal asks for."""

    rows: File
    """For each row that it takes: its number from one, its day, and its `splits` and `groups`."""
    ratings: dict[str, bool]
    """Columns that may hold a rating, and whether their name says so."""
    splits: list[str]
    groups: list[str]
    """Other columns, such as a variant or a channel."""
    limits: list[str]
    """Its period and filters, in words."""
    focus: Sentiment
    most: int
    """The number of action items."""
    growth: bool
    subjects: list[str]
    """Its words that occur in the comments."""
    unused: list[str]


class Comments(_Model):
    """`column` holds the text. `examples` and `corrections` are lists of `Example`."""

    collected: RawTable
    column: str
    modules: list[str]
    examples: File
    corrections: File
    scope: Scope


class Extraction(_Model):
    """`items` is a list of `Item`, one for each of `Scope.rows`, and `trials` one of `Trial`."""

    comments: Comments
    themes_found: bool
    by_model: bool
    items: File
    trials: File
    floor: float
    """A comment whose main point has less confidence needs review."""
    rating: str = ""
    """The column of ratings, if one goes with the comments' tone."""
    suggestions: dict[str, str] = {}
    """A language model's module for doubtful rows that it was not allowed to move, by row."""

    def read_items(self) -> list[Item]:
        return [
            Item(row, sentiment, verdict, [Point(*point) for point in points])
            for row, sentiment, verdict, points in unpack(self.items)
        ]


class ModuleTally(_Model):
    """A module's points. `sure` counts those that reach the confidence floor for attribution."""

    module: str
    count: int = 0
    sure: int = 0
    complaints: int = 0
    severe: int = 0


class Attribution(_Model):
    modules: list[ModuleTally]


class Sentiments(_Model):
    """`labels` is a list with a `Sentiment` for each comment."""

    counts: dict[str, int]
    labels: File


CollectedComments = Annotated[Comments, Kind("feedback.comments")]
FeedbackItems = Annotated[Extraction, Kind("feedback.items")]
FeedbackAttribution = Annotated[Attribution, Kind("feedback.attribution")]
FeedbackSentiments = Annotated[Sentiments, Kind("feedback.sentiments")]


def pack(name: str, rows: Sequence[object]) -> File:
    return File.from_bytes(f"{name}.json", payloads.dumps(list(map(_plain, rows))))


def _plain(value: object) -> object:
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value


def unpack(file: File) -> list[Any]:
    return list(payloads.loads(file.read_bytes()))


def same_text(text: str) -> str:
    """Equal for comments that differ only in spacing."""
    return " ".join(text.split())
