"""Learns from a sample of the comments, and then reads them all, a batch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agency_kit.embeddings import Embedder, Vectors
from agency_teams.feedback.extraction.batches import Batch, embed, embed_batch
from agency_teams.feedback.extraction.corrections import Corrections
from agency_teams.feedback.extraction.harms import Harms
from agency_teams.feedback.extraction.modules import Modules, spread_evenly
from agency_teams.feedback.extraction.points import Reading, judged, moved, read_points
from agency_teams.feedback.extraction.polarity import Polarity, PolarityReader, first_reading
from agency_teams.feedback.extraction.problems import Problems, Stated, homes_of
from agency_teams.feedback.extraction.ratings import choose_rating
from agency_teams.feedback.extraction.subjects import Subjects
from agency_teams.feedback.extraction.themes import Proposer, Themes
from agency_teams.feedback.extraction.tones import embed_tones
from agency_teams.feedback.records import Example, Trial, same_text

_SAMPLE_BYTES, _BATCH_BYTES = 1_000_000, 200_000
_BYTES_PER_COMMENT = 100
"""Counted on top of its text, so that a batch of very short ones is no larger in memory."""
_VERDICTS = {"positive": 1, "negative": -1}


class _Said(NamedTuple):
    """What a batch's clauses say, whichever module they are about."""

    polarity: Polarity
    harms: dict[int, str]
    problems: Stated


class Labeller:
    """`texts` are the different comments."""

    def __init__(
        self, texts: Sequence[str], embedder: Embedder, labelled: Sequence[Example]
    ) -> None:
        self._texts, self._embedder, self._tones = texts, embedder, embed_tones(embedder)
        self._sentiments = {e.text: e.sentiment for e in labelled if e.sentiment}
        self._known = {e.text: e.module for e in labelled if e.module}
        toned = spread_evenly(self._sentiments)
        for text, vector in zip(toned, embed(list(toned), embedder), strict=True):
            self._tones[toned[text]] = np.vstack([self._tones[toned[text]], vector])
        shuffled = np.random.default_rng(0).permutation(len(texts)).tolist()
        self._sampled = sorted(next(self._batches(shuffled, _SAMPLE_BYTES)))
        self._sample = self._embed(self._sampled)
        self._subjects = Subjects(self._sample, self._tones)
        self._harms = Harms(embedder, self._tones)
        self._verdicts = np.full(len(texts), np.nan)
        self._corrections: Corrections | None = None
        self._sorter: Modules | Themes
        self._homes: dict[str, Vectors] = {}

    def learn_tone(
        self, ratings: Mapping[str, Vectors], named: Mapping[str, bool]
    ) -> tuple[str, int]:
        """`ratings` has each text's verdict by each likely column. Gives the chosen one."""
        sampled = {column: verdicts[self._sampled] for column, verdicts in ratings.items()}
        column, direction = choose_rating(sampled, named, first_reading(self._tones, self._sample))
        if column:
            self._verdicts = direction * ratings[column]
        for row, text in enumerate(self._texts if self._sentiments else ()):
            if given := self._sentiments.get(same_text(text)):
                self._verdicts[row] = _VERDICTS.get(given, 0)
        self._polarity = PolarityReader(self._tones, self._sample, self._verdicts[self._sampled])
        polarity = self._polarity.read(self._sample, self._verdicts[self._sampled])
        harms = self._harms.read(self._sample, polarity)
        self._problems = Problems(self._sample, polarity, self._subjects, harms)
        self._in_sample = _Said(polarity, harms, self._problems.read(self._sample, polarity, harms))
        return column, direction

    def learn_modules(
        self, modules: Sequence[str], examples: Sequence[Example], floor: float
    ) -> list[Trial]:
        labels = {example.text: example.module for example in examples if example.module}
        self._sorter = Modules(self._sample, modules, labels, self._embedder, self._tones)
        return self._sorter.trials(floor)

    def learn_themes(self, propose: Proposer | None) -> bool:
        """Whether they are the proposed ones."""
        polarity, _, problems = self._in_sample
        self._sorter = Themes(self._sample, polarity, self._subjects)
        if propose and self._sorter.adopt(propose):
            return True
        self._homes = homes_of(problems, self._sorter.place(self._sample, polarity))
        return False

    def learn_corrections(self, corrections: Sequence[Example]) -> None:
        if labels := spread_evenly({e.text: e.module for e in corrections if e.module}):
            batch = embed_batch(list(labels), self._embedder)
            found = self._read(batch, np.full(len(labels), np.nan))
            self._corrections = Corrections(labels, batch, found)

    def read_all(self, done: Callable[[int], None]) -> dict[str, Reading]:
        readings = dict(self._finished(self._sample, self._sampled))
        rest = sorted(set(range(len(self._texts))) - set(self._sampled))
        for rows in self._batches(rest, _BATCH_BYTES):
            done(len(readings))
            readings.update(self._finished(self._embed(rows), rows))
        return readings

    def _finished(self, batch: Batch, rows: list[int]) -> Iterator[tuple[str, Reading]]:
        readings = self._read(batch, self._verdicts[rows])
        if self._corrections:
            self._corrections.apply(batch, readings)
        for text, reading in zip(batch.texts, readings, strict=True):
            if module := self._known.get(same_text(text)):
                reading = moved(reading, module, 1.0)
            if sentiment := self._sentiments.get(same_text(text)):
                reading = judged(reading, sentiment)
            yield text, reading

    def _read(self, batch: Batch, verdicts: Vectors) -> list[Reading]:
        polarity, harms, problems = self._said(batch, verdicts)
        placement = self._sorter.place(batch, polarity)
        for clause, (problem, _) in problems.items():
            if problem in self._homes:
                placement.chances[clause] = self._homes[problem]
        return list(read_points(batch, polarity, placement, verdicts, problems, harms))

    def _said(self, batch: Batch, verdicts: Vectors) -> _Said:
        if batch is self._sample:
            return self._in_sample
        polarity = self._polarity.read(batch, verdicts)
        harms = self._harms.read(batch, polarity)
        return _Said(polarity, harms, self._problems.read(batch, polarity, harms))

    def _embed(self, rows: list[int]) -> Batch:
        return embed_batch([self._texts[row] for row in rows], self._embedder)

    def _batches(self, rows: list[int], most: int) -> Iterator[list[int]]:
        batch, size = list[int](), 0
        for row in rows:
            batch.append(row)
            size += len(self._texts[row].encode()) + _BYTES_PER_COMMENT
            if size >= most:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch
