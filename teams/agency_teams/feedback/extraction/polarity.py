"""How far each clause and comment leans to praise (above zero) or complaint (below).

The remarks in tones.toml give a first reading. The file's own comments then teach two more, one
from their vectors and one from their words, with ratings as the teacher where there are any.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agency_kit.embeddings import Vectors
from agency_teams.feedback.extraction.batches import Batch
from agency_teams.feedback.extraction.tones import Likeness, Ridge, Tones
from agency_teams.feedback.records import MIDDLING

_TOKEN = re.compile(r"[\u3040-\u9fff!]|[^\W\u3040-\u9fff]+(?:['’]\w+)?")
_CLEAR, _BARELY = 0.1, 0.05
_FEWEST_OF_EACH = 30
_NEUTRAL_MARGIN, _NEUTRAL_IS_COMMON = 0.6, 0.12
_LONG = 5
_LOWEST = 0.12
_CONTEXT = 0.15
_RATING = 0.2


@dataclass(frozen=True)
class Polarity:
    """`comments` has an entry for each comment, and the others one for each clause."""

    comments: Vectors
    clauses: Vectors
    signs: NDArray[np.int_]
    """1 for praise, -1 for a complaint, and 0 for a clause that only tells or asks."""
    blame: Vectors
    """How much more like a complaint it is than like anything else, read by itself."""


class PolarityReader:
    def __init__(self, tones: Tones, sample: Batch, verdicts: Vectors) -> None:
        """`verdicts` are the comments' ratings, from -1 to 1, or NaN."""
        self._first = _by_remarks(tones)
        self._learnt: tuple[Ridge, _Words] | None = None
        praise, complaint, neither = self._first(sample.vectors).T
        toned = sample.means((neither < np.maximum(praise, complaint)).astype(np.float32))
        self._margin = _NEUTRAL_MARGIN * max(0, 1 - np.mean(toned == 0) / _NEUTRAL_IS_COMMON)
        first = sample.means(praise - complaint)
        taught = np.where(np.isnan(verdicts), np.clip(4 * first, -1, 1), verdicts)
        clear = np.abs(taught) > 4 * _CLEAR
        praised = taught[clear] > 0
        if min(praised.sum(), (~praised).sum()) >= _FEWEST_OF_EACH:
            even = np.where(praised, 0.5 / praised.mean(), 0.5 / (1 - praised.mean()))
            means = sample.means(sample.vectors)[clear]
            ridge = Ridge(means, np.sign(taught[clear]), 40.0, even.astype(np.float32))
            self._learnt = ridge, _Words(sample, taught, float(first.std()))

    def read(self, batch: Batch, verdicts: Vectors) -> Polarity:
        praise, complaint, neither = self._first(batch.vectors).T
        clauses = praise - complaint
        # A long comment gives its verdict at its start and its end.
        weights = np.ones(len(clauses), np.float32)
        long = np.diff(batch.starts) >= _LONG
        weights[np.concatenate([batch.starts[:-1][long], batch.starts[1:][long] - 1])] = 2
        weights /= batch.means(weights)[batch.owners]
        # One grave complaint outweighs several compliments.
        lowest = np.minimum.reduceat(clauses, batch.starts[:-1]) - batch.means(clauses)
        comments = batch.means(weights * clauses) + _LOWEST * lowest
        if self._learnt:
            ridge, words = self._learnt
            second = ridge(batch.vectors)
            by_words = np.array([words.lean(text, text) for text in batch.texts])
            comments = (comments + 1.5 * batch.means(weights * second) + by_words) / 3.5
            owners = (batch.texts[owner] for owner in batch.owners)
            clauses = (3 * clauses + second + list(map(words.lean, batch.clauses, owners))) / 5
        context = _CONTEXT * comments + _RATING * np.nan_to_num(verdicts)
        clauses = (1 - _CONTEXT) * clauses + context[batch.owners]
        # The worst clause of an unhappy comment is its complaint, however mildly it is put.
        worst = np.minimum.reduceat(clauses, batch.starts[:-1])[batch.owners] == clauses
        unhappy = np.where(np.abs(verdicts) > MIDDLING, verdicts, comments)[batch.owners] < 0
        # Friendly company does not quite turn a complaint into praise.
        blame = complaint - np.maximum(praise, neither)
        signs = np.where((clauses < _BARELY * (blame > 0)) | (worst & unhappy), -1, 1)
        lead = neither - np.maximum(praise, complaint)
        asks = np.array([clause.endswith(("?", "？")) for clause in batch.clauses])
        # A comment is rarely neutral throughout, except in files such as a help desk's.
        telling = lead == np.minimum.reduceat(lead, batch.starts[:-1])[batch.owners]
        signs[lead > np.where(telling & ~asks, self._margin, 0)] = 0
        signs[worst & (verdicts < -MIDDLING)[batch.owners]] = -1
        return Polarity(comments, clauses, signs, blame)


def first_reading(tones: Tones, batch: Batch) -> Vectors:
    """Each comment's lean by the remarks alone."""
    praise, complaint, _ = _by_remarks(tones)(batch.vectors).T
    return batch.means(praise - complaint)


def _by_remarks(tones: Tones) -> Likeness:
    return Likeness(tones["positive"], tones["negative"], tones["neutral"])


class _Words:
    """Naive Bayes on words and pairs of words."""

    def __init__(self, sample: Batch, taught: Vectors, spread: float) -> None:
        self._taught = dict(zip(sample.texts, taught.tolist(), strict=True))
        self._counts: tuple[dict[str, float], ...] = defaultdict(float), defaultdict(float)
        for text, verdict in self._taught.items():
            for token in _tokens(text):
                self._counts[verdict < 0][token] += abs(verdict)
        self._totals = [sum(counts.values()) + 1 for counts in self._counts]
        self._scale = 1.0
        self._scale = spread / (float(np.std([self.lean(t, t) for t in sample.texts])) or 1)

    def lean(self, text: str, comment: str) -> float:
        """What `comment` itself taught is left out, or it would only confirm its first reading."""
        own, tokens = self._taught.get(comment, 0), sorted(_tokens(text))
        praise, complaint = (
            np.maximum(np.array([counts.get(token, 0) for token in tokens]) - max(part, 0), 0)
            / total
            + 2 / sum(self._totals)
            for counts, total, part in zip(self._counts, self._totals, (own, -own), strict=True)
        )
        return self._scale * float(np.log(praise / complaint).sum()) / (len(tokens) + 5)


def _tokens(text: str) -> set[str]:
    words = _TOKEN.findall(text.lower())
    return {*words, *map(" ".join, pairwise(words))}
