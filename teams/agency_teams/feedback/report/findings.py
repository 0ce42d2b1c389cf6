"""The three analyses joined: a row for each comment, and what to fix in order of urgency."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, NamedTuple

from agency_teams.feedback.columns import cells
from agency_teams.feedback.extraction.ratings import rating_of
from agency_teams.feedback.extraction.subjects import subject_pattern, subject_words
from agency_teams.feedback.records import (
    OTHER,
    Attribution,
    Extraction,
    Point,
    Sentiments,
    Trial,
    same_text,
    unpack,
)

_SHOWN = 3
_CANDIDATES = 60
_FEWEST_PROBLEMS, _FEWEST_VOICES = 5, 3
_SAME_POINT = 0.5
_LEAST_GAP = 0.05
_UNHAPPY, _SEVERE = 5, 5


class Row(NamedTuple):
    """A comment. `groups` are its members of `Scope.splits` and `Scope.groups`."""

    number: int
    text: str
    sentiment: str
    points: list[Point]
    verdict: float | None
    rating: float | None
    day: str
    groups: tuple[str, ...]


class Mention(NamedTuple):
    row: Row
    point: Point

    @property
    def weight(self) -> int:
        """Of a complaint. One that a content customer makes in passing weighs least."""
        return (_UNHAPPY if self.row.sentiment == "negative" else 1) + _SEVERE * bool(
            self.point.harm
        )


@dataclass(eq=False)
class Topic:
    """The points of a module, a problem or a kind of harm, as `column` says.

    It is `tentative` if most fall short of the floor for attribution.
    """

    name: str
    complaints: list[Mention]
    praise: list[Mention] = field(default_factory=list)
    questions: list[Mention] = field(default_factory=list)
    column: Literal["module", "problem", "harm"] = "module"
    tentative: bool = False
    urgency: float = 0
    advice: str = ""

    @property
    def where(self) -> dict[str, str]:
        return {self.column: self.name}

    @property
    def harm(self) -> str:
        """The kind of severe complaint that a problem is gathered around, if any."""
        kinds = _grouped(self.complaints, "harm") if self.column == "problem" else {}
        fewest = max(_FEWEST_VOICES, len(self.complaints) / 3)
        return next((kind for kind, own in kinds.items() if len(own) >= fewest), "")


class Findings:
    def __init__(
        self, extraction: Extraction, attribution: Attribution, sentiments: Sentiments, floor: float
    ) -> None:
        """Points whose confidence reaches `floor` are quoted before any others."""
        self.extraction, self._floor = extraction, floor
        self.trials = [Trial(*row) for row in unpack(extraction.trials)]
        self.rows = _joined(extraction, sentiments)
        self.written = [row for row in self.rows if row.points]
        self.doubtful = [r for r in self.written if r.points[0].confidence < extraction.floor]
        said = defaultdict(list)
        for row in self.written:
            for point in row.points:
                said[point.module, point.sentiment].append(Mention(row, point))
        self.topics = [
            Topic(
                tally.module,
                complaints=said[tally.module, "negative"],
                praise=said[tally.module, "positive"],
                questions=said[tally.module, "neutral"],
                tentative=2 * tally.sure < tally.count,
            )
            for tally in attribution.modules
        ]
        self.complaints = [mention for topic in self.topics for mention in topic.complaints]
        verdicts = [row.verdict for row in self.written if row.verdict is not None]
        self.by_rating = 2 * len(verdicts) > len(self.written)
        """Whether urgency is what a problem costs in ratings."""
        usual = fmean(verdicts) if self.by_rating else None
        self.harms = _grouped(self.complaints, "harm")
        problems = [
            Topic(name, own, column="problem")
            for name, own in _grouped(self.complaints, "problem").items()
            if len(own) >= _FEWEST_VOICES
        ]
        for topics in (self.topics, problems):
            for topic in topics:
                topic.urgency = _urgency(topic, usual)
            topics.sort(key=lambda topic: (topic.name == OTHER, -topic.urgency))
        named, most = [t for t in self.topics if t.name != OTHER], extraction.comments.scope.most
        self.kind = _kind(extraction, len(problems))
        self.ranked = problems if self.kind == "problems" else [t for t in named if t.complaints]
        self.actions = self.ranked[:most]
        liked = [t for t in named if len(t.praise) > len(t.complaints) + len(t.questions)]
        self.liked = sorted(liked, key=lambda topic: -len(topic.praise))[:most]
        asked = [topic for topic in named if len(topic.questions) > 1]
        self.asked = sorted(asked, key=lambda topic: -len(topic.questions))[:most]
        others = [t for t in self.topics if t.name == OTHER and t.complaints]
        self.unplaced = [] if self.kind == "problems" else others

    def about(self, subject: str) -> list[Mention]:
        """The points whose quote has the subject's words, or whose module does."""
        found = re.compile(subject_pattern(subject))
        named = {topic.name for topic in self.topics if found.search(topic.name.casefold())}
        return [
            Mention(row, point)
            for row in self.written
            for point in row.points
            if point.module in named or found.search(point.quote.casefold())
        ]

    def quotes(self, mentions: list[Mention], most: int = _SHOWN) -> list[str]:
        """Typical ones, which each say something else than the others."""
        ranked = sorted(mentions, key=self._quotable, reverse=True)[:_CANDIDATES]
        chosen, heard = list[str](), list[set[str]]()
        for _, point in ranked:
            words = set(subject_words(point.quote)) or {point.quote.casefold()}
            repeats = any(len(words & old) > _SAME_POINT * len(words | old) for old in heard)
            if not repeats:
                chosen.append(point.quote)
                heard.append(words)
            if len(chosen) == most:
                break
        return chosen

    def _quotable(self, mention: Mention) -> tuple[bool, float]:
        """Of a complaint that fits no theme, a grave and long one may show a new problem."""
        point = mention.point
        merit = point.typical + 0.2 * (mention.row.sentiment == point.sentiment)
        if point.problem and self.kind == "problems":
            return True, merit + (point.problem in same_text(point.quote))
        if point.module == OTHER:
            return bool(point.harm), min(len(point.quote.encode()), 120)
        names = self.extraction.themes_found and point.module in same_text(point.quote)
        return names or point.confidence >= self._floor, merit + 0.05 * bool(point.harm) + names


def _kind(extraction: Extraction, problems: int) -> Literal["modules", "themes", "problems"]:
    """What is ranked. Found themes are broad, unless a person or a language model shaped them."""
    if not extraction.themes_found:
        return "modules"
    corrected = any(module for _, module, _ in unpack(extraction.comments.corrections))
    shaped = extraction.by_model or corrected
    return "themes" if shaped or problems < _FEWEST_PROBLEMS else "problems"


def _grouped(mentions: list[Mention], by: str) -> dict[str, list[Mention]]:
    """By a field of their points, the commonest first."""
    groups = defaultdict(list)
    for mention in mentions:
        if value := getattr(mention.point, by):
            groups[value].append(mention)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def _urgency(topic: Topic, usual: float | None) -> float:
    if usual is None:
        return sum(mention.weight for mention in topic.complaints)
    own = [row.verdict for row, _ in topic.complaints if row.verdict is not None]
    return len(topic.complaints) * max(usual - fmean(own or [usual]), _LEAST_GAP)


def _joined(extraction: Extraction, sentiments: Sentiments) -> list[Row]:
    comments = extraction.comments
    texts = cells(comments.collected, comments.column)
    ratings = cells(comments.collected, extraction.rating) if extraction.rating else []
    columns = unpack(comments.scope.rows), extraction.read_items(), unpack(sentiments.labels)
    return [
        Row(
            row,
            texts[row - 1],
            sentiment,
            item.points,
            item.verdict,
            None if item.verdict is None else rating_of(ratings[row - 1]),
            day,
            tuple(groups),
        )
        for (row, day, groups), item, sentiment in zip(*columns, strict=True)
    ]
