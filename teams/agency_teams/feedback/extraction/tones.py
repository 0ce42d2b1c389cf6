"""How a clause sounds, whatever it is about: a linear reading of its vector."""

from collections.abc import Mapping

import numpy as np

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_kit.texts import texts

Tones = Mapping[str, Vectors]
"""The vectors of each group of remarks in tones.toml."""

_NEARLY = 0.9


def embed_tones(embedder: Embedder) -> dict[str, Vectors]:
    groups = texts(__file__, "tones.toml")
    return {name: unit(embedder.encode(remarks)) for name, remarks in groups.items()}


class Ridge:
    """A weighted ridge regression."""

    def __init__(
        self, given: Vectors, wanted: Vectors, penalty: float, weights: Vectors | None = None
    ) -> None:
        weights = np.ones(len(given), np.float32) if weights is None else weights
        self._centre, self._base = (weights @ each / weights.sum() for each in (given, wanted))
        spread = given - self._centre
        weighted = spread.T * weights
        gram = weighted @ spread + penalty * np.eye(given.shape[1], dtype=np.float32)
        self._slopes = np.linalg.solve(gram, weighted @ (wanted - self._base))

    def __call__(self, vectors: Vectors) -> Vectors:
        return np.asarray((vectors - self._centre) @ self._slopes + self._base)


class Likeness:
    """Gives a score for each group of remarks.

    No straight line parts "还没用" (not used yet) from "没用" (useless), so a clause that is nearly
    one of the remarks leans to that remark's group.
    """

    def __init__(self, *groups: Vectors) -> None:
        self._remarks = np.vstack(groups)
        self._groups = np.repeat(np.eye(len(groups), dtype=np.float32), list(map(len, groups)), 0)
        self._linear = Ridge(self._remarks, self._groups, 2.0)

    def __call__(self, vectors: Vectors) -> Vectors:
        scores, cosines = self._linear(vectors), vectors @ self._remarks.T
        pull = np.clip((cosines.max(axis=1, keepdims=True) - _NEARLY) / (1 - _NEARLY), 0, 1)
        return np.asarray(scores + pull * (self._groups[cosines.argmax(axis=1)] - scores))


def praise_axis(tones: Tones) -> Vectors:
    """The direction from complaint to praise."""
    return unit(tones["positive"].mean(axis=0) - tones["negative"].mean(axis=0))


def without_tone(vectors: Vectors, tones: Tones) -> Vectors:
    """So that praise and complaints about one subject lie together."""
    vectors, axis = unit(vectors), praise_axis(tones)
    return unit(vectors - np.outer(vectors @ axis, axis))
