"""Cells of a few dimensions, and the segments that they make up."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from agency_kit.series.labels import coded

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]
Mask = NDArray[np.bool_]
Segment = tuple[tuple[str, Hashable], ...]
"""Dimensions, each with one of its members."""

_DENSE = 4


@dataclass(frozen=True)
class Found:
    segment: Segment
    strength: float
    """How far it moved, in standard deviations of its own noise."""


@dataclass(frozen=True)
class Grouping:
    """The segments of one combination of dimensions."""

    dimensions: tuple[str, ...]
    of_cell: Codes
    size: int

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.of_cell, values, self.size).astype(float, copy=False)


class Cube:
    """Each cell has a member of every dimension, given as its place in that dimension's list."""

    def __init__(self, codes: Mapping[str, Codes], members: Mapping[str, Sequence[Hashable]]):
        self.codes, self.members = codes, members
        self.grouping = cache(self._grouping)

    @classmethod
    def of(cls, columns: Mapping[str, Collection[Hashable]]) -> Cube:
        found = {name: coded(column) for name, column in columns.items()}
        return cls(
            {n: each[0] for n, each in found.items()}, {n: each[1] for n, each in found.items()}
        )

    def only(self, cells: Mask | Codes) -> Cube:
        return Cube({name: codes[cells] for name, codes in self.codes.items()}, self.members)

    def groupings(self, depth: int) -> Iterator[Grouping]:
        """The shortest first."""
        for length in range(1, depth + 1):
            yield from map(self.grouping, combinations(self.codes, length))

    def _grouping(self, dimensions: tuple[str, ...]) -> Grouping:
        *first, last = dimensions
        codes, size = self.codes[last], len(self.members[last])
        if first:
            outer = self.grouping(tuple(first))
            codes, size = outer.of_cell * size + codes, outer.size * size
        if size > _DENSE * len(codes):
            used, codes = np.unique(codes, return_inverse=True)
            size = len(used)
        return Grouping(dimensions, codes, size)

    def segment(self, dimensions: Sequence[str], cells: Mask) -> Segment:
        cell = int(cells.argmax())
        return tuple((name, self.members[name][self.codes[name][cell]]) for name in dimensions)

    def cells(self, segment: Segment) -> Mask:
        tests = [self.codes[name] == self.members[name].index(member) for name, member in segment]
        return np.asarray(np.all(tests, axis=0))
