"""What a file's own words add to the vectors of its clauses.

To the embedding model, short clauses such as "a bit dry" and "a bit small" are much alike. Here a
word stands for all the clauses that use it, and counts for as much as those are alike.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from agency_kit.embeddings import Vectors, unit

Words = Sequence[Sequence[str]]
"""Of each clause."""

_MOST_WORDS = 3000
_FEW = 50
"""A few clauses on one subject must not be centred on that subject."""
_ITSELF = 0.7


class Wording:
    def __init__(
        self, vectors: Vectors, words: Words, company: float, stress: Mapping[str, float] = {}
    ) -> None:
        """`company` is the weight of a word's clauses against the word itself. `stress` weighs
        some words more than others."""
        counts = Counter(word for some in words for word in some)
        common = (word for word, count in counts.most_common(_MOST_WORDS) if count > 1)
        self._places = {word: place for place, word in enumerate(common)}
        self._mean = vectors.sum(axis=0) / (len(vectors) + _FEW)
        sums = np.zeros((len(self._places), vectors.shape[1]), np.float32)
        for some, vector in zip(words, unit(vectors - self._mean), strict=True):
            sums[self._rows(some)] += vector
        sizes = np.array([counts[word] for word in self._places], np.float32)
        alike = np.maximum(((sums**2).sum(axis=1) - sizes) / (sizes * (sizes - 1)), 0)
        self._weights = alike * np.log1p(sizes) * [stress.get(word, 1) for word in self._places]
        self._telling = float(np.quantile(self._weights, 0.75)) if len(sizes) else 1.0
        # Random directions are nearly at right angles, so each is like its own word alone.
        itself = unit(np.random.default_rng(0).standard_normal(sums.shape))
        self._meanings = company * unit(sums) + _ITSELF * itself
        self._worded_mean = self._worded(vectors, words).sum(axis=0) / (len(vectors) + _FEW)

    def __call__(self, vectors: Vectors, words: Words) -> Vectors:
        return unit(self._worded(vectors, words) - self._worded_mean)

    def _worded(self, vectors: Vectors, words: Words) -> Vectors:
        vectors = unit(vectors - self._mean)
        for vector, some in zip(vectors, words, strict=True):
            weights = self._weights[rows := self._rows(some)]
            size = max(float(np.linalg.norm(weights)), self._telling, 1e-9)
            vector += weights @ self._meanings[rows] / size
        return unit(vectors)

    def _rows(self, words: Sequence[str]) -> list[int]:
        return [self._places[word] for word in words if word in self._places]
