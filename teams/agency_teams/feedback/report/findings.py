"""The three analyses joined: a row for each comment, and the modules in order of urgency."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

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
_CANDIDATES, _SAMPLE = 60, 2000
_SAME_POINT = 0.5
_LEAST_GAP = 0.05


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


@dataclass
class Topic:
    """A module's points. It is `tentative` if most fall short of the floor for attribution."""

    name: str
    tentative: bool
    severe: int
    complaints: list[Mention]
    praise: list[Mention]
    questions: list[Mention]
    urgency: float = 0
    words: list[str] = field(default_factory=list)
    advice: str = ""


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
                2 * tally.sure < tally.count,
                tally.severe,
                complaints=said[tally.module, "negative"],
                praise=said[tally.module, "positive"],
                questions=said[tally.module, "neutral"],
            )
            for tally in attribution.modules
        ]
        self.complaints = [mention for topic in self.topics for mention in topic.complaints]
        verdicts = [row.verdict for row in self.written if row.verdict is not None]
        self.by_rating = 2 * len(verdicts) > len(self.written)
        """Whether urgency is what a problem costs in ratings."""
        usual = fmean(verdicts) if self.by_rating else None
        for topic in self.topics:
            topic.urgency = _urgency(topic, usual)
        self.topics.sort(key=lambda topic: (topic.name == OTHER, -topic.urgency))
        named, most = [t for t in self.topics if t.name != OTHER], extraction.comments.scope.most
        self.problems = [topic for topic in named if topic.complaints]
        self.actions = self.problems[:most]
        liked = [t for t in named if len(t.praise) > len(t.complaints) + len(t.questions)]
        self.liked = sorted(liked, key=lambda topic: -len(topic.praise))[:most]
        asked = [topic for topic in named if len(topic.questions) > 1]
        self.asked = sorted(asked, key=lambda topic: -len(topic.questions))[:most]
        self.unplaced = [t for t in self.topics if t.name == OTHER and t.complaints]
        self._find_words()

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
        if point.module == OTHER:
            return point.severe, min(len(point.quote.encode()), 120)
        agrees = mention.row.sentiment == point.sentiment
        names = self.extraction.themes_found and point.module in same_text(point.quote)
        merit = point.typical + 0.2 * agrees + 0.05 * point.severe + names
        return names or point.confidence >= self._floor, merit

    def _find_words(self) -> None:
        """Those that recur in an action item's complaints, and in few others."""
        step = len(self.complaints) // _SAMPLE + 1
        everywhere = _word_counts(self.complaints[::step])
        for topic in self.actions:
            some = topic.complaints[::step]
            counts, least = _word_counts(some), max(3, len(some) / 12)
            for word, count in counts.most_common():
                telling = count >= max(least, 0.4 * everywhere[word])
                written = any(word in point.quote for _, point in some)
                if telling and written and word not in topic.name.lower():
                    topic.words.append(word)
            del topic.words[_SHOWN + 1 :]


def _word_counts(mentions: list[Mention]) -> Counter[str]:
    quotes = dict.fromkeys(point.quote for _, point in mentions)
    return Counter(word for quote in quotes for word in subject_words(quote))


def _urgency(topic: Topic, usual: float | None) -> float:
    if usual is None:
        return len(topic.complaints) + topic.severe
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
