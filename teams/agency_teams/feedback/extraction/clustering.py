"""Groups of unit vectors, when their number is not known."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from agency_kit.embeddings import Vectors, unit
from agency_teams.feedback.extraction.batches import Labels

_TRIES, _AGREEING, _DRAWN = 10, 5, 0.85
_MOST_GROUPS = 120
"""In one try, the densest first. Joining them takes cubic time."""
_ROUNDS = 2
NEARER = 0.08
"""A group's members are nearer to its centre than to each other by about this much."""


def dense_groups(points: Vectors, weights: Vectors, near: float, fewest: float) -> list[Labels]:
    """Groups of neighbours, which have a cosine of `near`. A point with few of them is in none.

    One try depends on chance, so there are several on a part of the points, and a group comes once
    from each try that found it.
    """
    likeness = points @ points.T
    likeness[likeness < near] = 0
    random, groups = np.random.default_rng(0), list[Labels]()
    for _ in range(_TRIES):
        drawn = random.random(len(points)) < _DRAWN
        groups += islice(_peel(points, likeness, weights * drawn, near, fewest), _MOST_GROUPS)
    return groups


def _peel(
    points: Vectors, likeness: Vectors, weights: Vectors, near: float, fewest: float
) -> Iterator[Labels]:
    """Takes the point with the most neighbours and those around it, again and again."""
    density, free = likeness @ weights, np.ones(len(points), np.bool_)
    while free.any():
        peak = int(np.where(free, density, -1).argmax())
        members = (likeness[peak] > 0) & free
        if members.sum() < fewest:
            return
        for _ in range(_ROUNDS):
            middle = unit((weights[members] + 1e-3) @ points[members])
            members = (points @ middle >= near + NEARER) & free
        if members.sum() >= fewest:
            yield np.flatnonzero(members)
        members[peak] = True
        free &= ~members
        density -= weights[members] @ likeness[members]


def joined(
    points: Vectors, groups: list[Labels], same: float, most: int = 0, related: float = 1
) -> list[Labels]:
    """Joins groups whose centres have a mean cosine of `same`, or while there are over `most`,
    of `related`. A group that few tries found is dropped."""
    if not groups:
        return []
    centres = np.array([centre(points[group]) for group in groups])
    likeness, parts = centres @ centres.T, [[group] for group in groups]
    np.fill_diagonal(likeness, -np.inf)
    sizes, found = np.array(list(map(len, groups))), np.ones(len(groups), int)
    while True:
        first, second = pair = list(divmod(int(likeness.argmax()), len(groups)))
        crowded = (found >= _AGREEING).sum() > most
        if likeness[first, second] < (min(related, same) if crowded else same):
            return [np.concatenate(some) for some in parts if len(some) >= _AGREEING]
        likeness[first] = likeness[:, first] = np.average(likeness[pair], 0, sizes[pair])
        likeness[second] = likeness[:, second] = -np.inf
        sizes[pair], found[pair] = (sizes[pair].sum(), 0), (found[pair].sum(), 0)
        parts[first], parts[second] = parts[first] + parts[second], []


def centre(points: Vectors) -> Vectors:
    return unit(points.sum(axis=0))
