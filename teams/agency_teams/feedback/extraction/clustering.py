"""Groups of unit vectors, when their number is not known."""

import numpy as np

from agency_kit.embeddings import Vectors, unit
from agency_teams.feedback.extraction.batches import Labels

_USUAL, _MOST = 30, 50
_TRIES, _AGREEING = 15, 10
_ROUNDS = 8


def clusterings(points: Vectors, weights: Vectors) -> list[list[Labels]]:
    """Several runs of spherical k-means, with more clusters than there are likely to be themes."""
    root = len(points) ** 0.5
    count = round(min(len(points), 1.5 * root, max(_USUAL, 0.75 * root), _MOST))
    random, tries = np.random.default_rng(0), []
    for _ in range(_TRIES):
        centres = _seeds(points, weights, count, random)
        for _ in range(_ROUNDS):
            nearest = (points @ centres.T).argmax(axis=1)
            centres = unit((np.eye(count, dtype=np.float32)[nearest].T * weights) @ points)
        tries.append([np.flatnonzero(nearest == cluster) for cluster in np.unique(nearest)])
    return tries


def consensus(points: Vectors, groups: list[Labels], least: float) -> list[Labels]:
    """Joins the runs' groups whose members have a mean cosine of `least`, and keeps those that
    several runs found. A member stands in its group once for each run that put it there."""
    means = np.array([points[group].mean(axis=0) for group in groups])
    joined = [[group] for group in groups]
    likeness = means.reshape(len(groups), points.shape[1]) @ means.reshape(-1, points.shape[1]).T
    np.fill_diagonal(likeness, -np.inf)
    while likeness.max(initial=-1) >= least:
        first, second = divmod(int(likeness.argmax()), len(joined))
        ours, theirs = (sum(map(len, joined[place])) for place in (first, second))
        mixed = (ours * likeness[first] + theirs * likeness[second]) / (ours + theirs)
        likeness[first] = likeness[:, first] = mixed
        likeness[second] = likeness[:, second] = -np.inf
        joined[first], joined[second] = joined[first] + joined[second], []
    return [np.concatenate(some) for some in joined if len(some) >= _AGREEING]


def fewer(points: Vectors, groups: list[Labels], most: int, least: float) -> list[Labels]:
    """Joins the nearest groups while there are over `most`, if their centres' cosine is `least`."""
    groups = list(groups)
    while len(groups) > most:
        centres = unit(np.array([points[group].mean(axis=0) for group in groups]))
        likeness = np.triu(centres @ centres.T, 1)
        if likeness.max() < least:
            break
        first, second = divmod(int(likeness.argmax()), len(groups))
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
    return groups


def _seeds(points: Vectors, weights: Vectors, count: int, random: np.random.Generator) -> Vectors:
    chosen, distance = [], np.full(len(points), 2.0)
    for _ in range(count):
        chances = weights * distance**2
        chosen.append(points[random.choice(len(points), p=chances / chances.sum())])
        distance = np.clip(1 - points @ chosen[-1], 1e-6, distance)
    return np.array(chosen)
