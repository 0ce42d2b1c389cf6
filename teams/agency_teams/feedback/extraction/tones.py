"""How a clause sounds, whatever it is about: a linear reading of its vector."""

from collections.abc import Mapping

import numpy as np

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_kit.texts import texts

Tones = Mapping[str, Vectors]
"""The vectors of each group of remarks in tones.toml."""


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


def likeness_to(*groups: Vectors) -> Ridge:
    """Gives a score for each group of remarks."""
    wanted = np.repeat(np.eye(len(groups), dtype=np.float32), list(map(len, groups)), axis=0)
    return Ridge(np.vstack(groups), wanted, 2.0)


def praise_axis(tones: Tones) -> Vectors:
    """The direction from complaint to praise."""
    return unit(tones["positive"].mean(axis=0) - tones["negative"].mean(axis=0))


def without_tone(vectors: Vectors, tones: Tones) -> Vectors:
    """So that praise and complaints about one subject lie together."""
    vectors, axis = unit(vectors), praise_axis(tones)
    return unit(vectors - np.outer(vectors @ axis, axis))
