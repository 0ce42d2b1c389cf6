"""Labels that a person gave to comments. They reach only comments with the same mistake."""

from collections.abc import Mapping, Sequence

import numpy as np

from agency_kit.embeddings import Vectors, unit
from agency_teams.feedback.extraction.batches import Batch
from agency_teams.feedback.extraction.points import Reading, moved

_NEARLY_THE_SAME = 0.85


class Corrections:
    def __init__(
        self, labels: Mapping[str, str], batch: Batch, readings: Sequence[Reading]
    ) -> None:
        """`readings` are what the labelled comments, in `batch`, would get uncorrected."""
        self._vectors = _meanings(batch)
        self._wanted = [labels[text] for text in batch.texts]
        self._found = np.array([reading.points[0].module for reading in readings])

    def apply(self, batch: Batch, readings: list[Reading]) -> None:
        likeness = _meanings(batch) @ self._vectors.T
        for row, reading in enumerate(readings):
            main, nearest = reading.points[0], int(likeness[row].argmax())
            alike = round(float(likeness[row, nearest]), 3)
            same_mistake = self._found[nearest] == main.module
            if same_mistake and alike >= max(_NEARLY_THE_SAME, main.confidence):
                readings[row] = moved(reading, self._wanted[nearest], alike)


def _meanings(batch: Batch) -> Vectors:
    return unit(batch.means(batch.vectors))
