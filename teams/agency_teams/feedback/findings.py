"""The three analyses joined: a row for each comment, and the modules in order of urgency."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from agency_teams.feedback.columns import cells
from agency_teams.feedback.phrases import phrases_in, telling_phrases, written_as
from agency_teams.feedback.records import OTHER, Attribution, Extraction, Sentiments, Trial, unpack

MOST_ACTIONS = 5

_QUOTES = 3
_SAMPLE = 2000
_SAME_POINT = 0.85
_SIGNS = {"positive": 1, "negative": -1, "neutral": 0}


class Row(NamedTuple):
    """`severity` is empty unless the comment is negative, and `quote` only if it is blank."""

    row: int
    text: str
    module: str
    sentiment: str
    quote: str
    confidence: float
    needs_review: bool
    severity: str
    vector: int | None


@dataclass
class Topic:
    """A module's comments. It is `tentative` if most fall short of the floor for attribution."""

    name: str
    tentative: bool
    rows: list[Row]
    complaints: list[Row]
    quotes: list[Row] = field(default_factory=list)
    praise: list[Row] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    advice: str = ""

    @property
    def severe(self) -> int:
        return sum(row.severity == "severe" for row in self.complaints)

    @property
    def positive(self) -> list[Row]:
        return [row for row in self.rows if row.sentiment == "positive"]

    @property
    def urgency(self) -> int:
        return len(self.complaints) + self.severe


class Findings:
    def __init__(
        self, extraction: Extraction, attribution: Attribution, sentiments: Sentiments, floor: float
    ) -> None:
        """Comments whose confidence reaches `floor` are quoted before any others."""
        self.extraction, self._floor = extraction, floor
        self.trials = [Trial(*row) for row in unpack(extraction.trials)]
        self.rows = _joined(extraction, attribution, sentiments)
        self.suggestions: dict[int, str] = {}
        """A language model's module for some doubtful rows, by row number."""
        grouped = defaultdict(list)
        for row in self.rows:
            if row.quote:
                grouped[row.module].append(row)
        self.topics = [
            Topic(t.module, 2 * t.sure < t.count, rows, [row for row in rows if row.severity])
            for t in attribution.modules
            for rows in [grouped[t.module]]
        ]
        self.topics.sort(key=lambda topic: (topic.name == OTHER, -topic.urgency))
        named = [topic for topic in self.topics if topic.name != OTHER]
        self.actions = [topic for topic in named if topic.complaints][:MOST_ACTIONS]
        liked = [topic for topic in named if 2 * len(topic.positive) > len(topic.rows)]
        self.liked = sorted(liked, key=lambda topic: -len(topic.positive))[:_QUOTES]
        self.unplaced = [t for t in self.topics if t.name == OTHER and t.complaints]
        for topic in self.actions:
            topic.quotes = self.typical(topic.complaints, _QUOTES)
        for topic in self.unplaced:
            # The typical one says only that all is bad. Grave and long ones may show a new problem.
            telling = sorted(
                topic.complaints, key=lambda r: (r.severity != "severe", -len(r.quote))
            )
            topic.quotes = self.typical(telling[: 4 * _QUOTES], _QUOTES)
        for topic in self.liked:
            topic.praise = self.typical(topic.positive, 1)
        self._find_mentions()

    def typical(self, rows: list[Row], most: int) -> list[Row]:
        """Rows near the middle of these, which each make another point."""
        import numpy as np

        from agency_kit.embeddings import unit
        from agency_teams.feedback.tones import praise_axis

        sure = [row for row in rows if row.confidence >= self._floor]
        rows = _some(sure or [max(rows, key=lambda row: row.confidence)])
        stored = np.load(self.extraction.vectors.path, mmap_mode="r")
        vectors = unit(stored[[row.vector for row in rows]])
        # A few words are typical of anything, but tell a reader little.
        bonus = [
            min(len(r.quote.encode()), 70) / 300 + 0.05 * (r.severity == "severe") for r in rows
        ]
        # And one whose tone is plain is the least likely to have been misread.
        with np.load(self.extraction.tones.path) as tones:
            plainness = vectors @ praise_axis(tones) * [_SIGNS[row.sentiment] for row in rows]
        scores = vectors @ unit(vectors.mean(axis=0)) + bonus + np.minimum(plainness, 0.25)
        chosen: list[Row] = []
        while len(chosen) < most and np.isfinite(scores.max()):
            chosen.append(rows[best := int(scores.argmax())])
            likeness = vectors @ vectors[best]
            same = (likeness > _SAME_POINT) | [row.quote == chosen[-1].quote for row in rows]
            scores = np.where(same, -np.inf, scores - 0.3 * likeness)
        return chosen

    def rename(self, names: dict[str, str]) -> None:
        self.rows = [row._replace(module=names.get(row.module, row.module)) for row in self.rows]
        for topic in self.topics:
            topic.name = names.get(topic.name, topic.name)

    def _find_mentions(self) -> None:
        complaints = [row for row in self.rows if row.severity]
        everywhere = Counter(p for row in _some(complaints) for p in phrases_in(row.text))
        for topic in self.actions:
            texts = list(dict.fromkeys(row.text for row in _some(topic.complaints)))
            inside = [phrases_in(text) for text in texts]
            own, taken = Counter(p for found in inside for p in found), [topic.name.lower()]
            for phrase in telling_phrases(inside, everywhere, 0.1):
                fresh = not any(phrase in old or old in phrase for old in taken)
                telling = own[phrase] >= max(3, 0.4 * everywhere[phrase])
                if fresh and telling and (written := written_as(phrase, texts)):
                    taken.append(phrase)
                    topic.mentions.append(written)
            del topic.mentions[_QUOTES:]


def _some(rows: list[Row]) -> list[Row]:
    return rows[:: len(rows) // _SAMPLE + 1]


def _joined(extraction: Extraction, attribution: Attribution, sentiments: Sentiments) -> list[Row]:
    columns = zip(
        cells(extraction.comments.collected, extraction.comments.column),
        extraction.read_items(),
        unpack(sentiments.labels),
        unpack(attribution.severities),
        strict=True,
    )
    return [
        Row(
            row=number,
            text=text,
            sentiment=sentiment,
            severity=severity if sentiment == "negative" else "",
            **item._asdict(),
        )
        for number, (text, item, sentiment, severity) in enumerate(columns, 1)
    ]
