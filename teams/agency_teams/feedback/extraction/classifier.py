"""Which module a comment is about, learnt from names, examples and the comments themselves.

Kernel ridge regression on the names and examples gives first guesses. These show where each
module's comments lie and in which directions they vary, and a discriminant built on that corrects
the guesses. The last class is always `other`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agency_kit.embeddings import Vectors, unit
from agency_teams.feedback.extraction.batches import Labels

_ROUNDS = 3
_SHRINKAGE, _SHRINKAGE_WITH_EXAMPLES = 2.0, 1.0
_FIRST_GUESS_WEIGHT = 0.5
_TEMPERATURE = 0.075
_LEAST_LIKENESS, _CHANCE_LIKENESS = 0.25, 0.15
_NAMED, _NAMED_IS_NOT_OTHER = 0.05, 0.4
_FOLDS = 5


@dataclass(frozen=True)
class Lessons:
    """Vectors whose class is known. `tested` marks the user's examples among them."""

    vectors: Vectors
    labels: Labels
    tested: NDArray[np.bool_]
    classes: int

    def without(self, rows: Labels) -> "Lessons":
        keep = np.delete(np.arange(len(self.labels)), rows)
        return Lessons(self.vectors[keep], self.labels[keep], self.tested[keep], self.classes)


class Classifier:
    def __init__(self, lessons: Lessons, comments: Vectors) -> None:
        """`comments` is a sample of those to be classified."""
        self._lessons = lessons
        self._centre = np.vstack([comments, lessons.vectors]).mean(axis=0)
        self._taught = unit(lessons.vectors - self._centre)
        wanted = np.eye(lessons.classes, dtype=np.float32)[lessons.labels]
        gram = self._kernel(self._taught) + 0.1 * np.eye(len(wanted), dtype=np.float32)
        self._weights = np.linalg.solve(gram, wanted)
        points = unit(comments - self._centre)
        scores = first = self._kernel(points) @ self._weights
        for _ in range(_ROUNDS):
            self._adapt(points, softmax(scores, 0.04), wanted)
            scores = self._corrected(points, first)

    def _kernel(self, points: Vectors) -> Vectors:
        return np.exp(2 * (points @ self._taught.T - 1))

    def _adapt(self, points: Vectors, guesses: Vectors, wanted: Vectors) -> None:
        sizes = guesses.sum(axis=0) + 2 * wanted.sum(axis=0)
        means = (guesses.T @ points + 2 * wanted.T @ self._taught) / sizes[:, None]
        rest, width = points - guesses @ means, points.shape[1]
        spread = rest.T @ rest
        # Few comments say little about their spread, so it then counts for less.
        shrinkage = _SHRINKAGE_WITH_EXAMPLES if self._lessons.tested.any() else _SHRINKAGE
        even = (shrinkage + width / len(points)) * max(np.trace(spread), 1e-3) / width
        root = np.linalg.cholesky(spread + even * np.eye(width, dtype=np.float32))
        self._whiten = np.linalg.inv(root).T
        self._means = unit(means @ self._whiten)

    def _corrected(self, points: Vectors, first: Vectors) -> Vectors:
        second = unit(points @ self._whiten) @ self._means.T
        return (second + _FIRST_GUESS_WEIGHT * first) / (1 + _FIRST_GUESS_WEIGHT)

    def scores(self, vectors: Vectors, named: NDArray[np.bool_]) -> Vectors:
        """`named` says which classes each comment mentions by name."""
        points = unit(vectors - self._centre)
        scores = self._corrected(points, self._kernel(points) @ self._weights)
        alike = vectors @ self._lessons.vectors.T
        others = self._lessons.labels == self._lessons.classes - 1
        likeness = alike[:, ~others].max(axis=1, initial=0)
        # The best of some modules is still wrong for a comment that is unlike them all.
        stranger = scores[:, :-1].max(axis=1, initial=0) + 2 * (_LEAST_LIKENESS - likeness)
        scores[:, -1] = np.maximum(scores[:, -1], stranger)
        scores[:, -1] -= _NAMED_IS_NOT_OTHER * named.any(axis=1)
        scores += _NAMED * named
        # Similar comments draw each other into `other`, so only the lessons say how far it leads.
        lead = alike[:, others].max(axis=1, initial=_CHANCE_LIKENESS) - likeness
        most = scores[:, :-1].max(axis=1, initial=0) + np.maximum(lead, 1e-3)
        scores[:, -1] = np.minimum(scores[:, -1], most)
        return scores


def held_out_scores(lessons: Lessons, named: NDArray[np.bool_], comments: Vectors) -> Vectors:
    """Each example's scores from a classifier that was not taught it."""
    rows = np.flatnonzero(lessons.tested)
    scores = np.zeros((len(rows), lessons.classes), np.float32)
    by_class = np.argsort(lessons.labels[rows], kind="stable")
    for fold in range(min(_FOLDS, len(rows))):
        held = by_class[fold::_FOLDS]
        classifier = Classifier(lessons.without(rows[held]), comments)
        scores[held] = classifier.scores(lessons.vectors[rows[held]], named[held])
    return scores


def temperature(scores: Vectors, labels: Labels) -> float:
    """The one that makes held-out examples likeliest; with few of them, near the default."""

    def cost(candidate: float) -> float:
        right = softmax(scores, candidate)[np.arange(len(labels)), labels]
        return float(10 * np.log(candidate / _TEMPERATURE) ** 2 - np.log(right + 1e-3).sum())

    return min((_TEMPERATURE * 1.1**step for step in range(-10, 11)), key=cost)


def softmax(scores: Vectors, temperature: float = _TEMPERATURE) -> Vectors:
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
