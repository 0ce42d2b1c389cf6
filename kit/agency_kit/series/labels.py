"""A column of labels as numbers, for arithmetic on many groups."""

from collections.abc import Collection, Hashable

import numpy as np
from numpy.typing import NDArray


def coded(labels: Collection[Hashable]) -> tuple[NDArray[np.int64], list[Hashable]]:
    """Each label's place among the distinct ones, and those."""
    places = {label: place for place, label in enumerate(sorted(set(labels), key=str))}
    return np.fromiter(map(places.__getitem__, labels), np.int64, len(labels)), list(places)
