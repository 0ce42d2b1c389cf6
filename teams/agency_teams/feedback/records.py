"""What the team's agents hand on. Whatever grows with the comments travels as a file."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from agency import File, Kind, payloads
from agency_kit.tables import RawTable

OTHER = "other"

Sentiment = Literal["positive", "negative", "neutral"]
Severity = Literal["severe", "mild"]


class Example(NamedTuple):
    """Either label may be empty."""

    text: str
    module: str
    sentiment: str


class Item(NamedTuple):
    """One comment. `vector` is its row in `Extraction.vectors`, and None if it is blank."""

    module: str
    confidence: float
    needs_review: bool
    quote: str
    vector: int | None


class Trial(NamedTuple):
    """An example, and the module that it got while it was held out."""

    text: str
    expected: str
    found: str
    needs_review: bool


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Comments(_Model):
    """`column` holds the text. `examples` and `corrections` are lists of `Example`."""

    collected: RawTable
    column: str
    modules: list[str]
    examples: File
    corrections: File


class Extraction(_Model):
    """`items` is a list of `Item`, one for each comment in order, and `trials` one of `Trial`.

    `vectors` (.npy) has a row for each different comment. `tones` (.npz) has the remarks that they
    are compared with, so that only the extractor needs the embedding model.
    """

    comments: Comments
    themes_found: bool
    items: File
    trials: File
    vectors: File
    tones: File

    def read_items(self) -> list[Item]:
        return [Item(*row) for row in unpack(self.items)]


class ModuleTally(_Model):
    """`sure` counts the comments whose confidence reaches the floor for attribution."""

    module: str
    count: int
    sure: int
    severe: int


class Attribution(_Model):
    """`severities` is a list with a `Severity` for each comment, were it a complaint."""

    modules: list[ModuleTally]
    severities: File


class Sentiments(_Model):
    """`labels` is a list with a `Sentiment` for each comment."""

    counts: dict[str, int]
    labels: File


CollectedComments = Annotated[Comments, Kind("feedback.comments")]
FeedbackItems = Annotated[Extraction, Kind("feedback.items")]
FeedbackAttribution = Annotated[Attribution, Kind("feedback.attribution")]
FeedbackSentiments = Annotated[Sentiments, Kind("feedback.sentiments")]


def pack(name: str, rows: Sequence[object]) -> File:
    plain = [list(row) if isinstance(row, tuple) else row for row in rows]
    return File.from_bytes(f"{name}.json", payloads.dumps(plain))


def unpack(file: File) -> list[Any]:
    return list(payloads.loads(file.read_bytes()))


def same_text(text: str) -> str:
    """Equal for comments that differ only in spacing."""
    return " ".join(text.split())
