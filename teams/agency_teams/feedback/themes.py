"""Themes for comments that come with no module list: found by clustering, named by a phrase."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_teams.feedback.classifier import Labels
from agency_teams.feedback.phrases import phrases_in, telling_phrases
from agency_teams.feedback.records import OTHER
from agency_teams.feedback.tones import Tones, praise_axis, without_tone

_MOST_THEMES = 30
_TRIES = 5
_ROUNDS = 20
_SAME_THEME = 0.45
_GENERAL = 0.65
_FITTING = 0.5
_GENERAL_IF_BROAD = 0.25


def find_themes(
    texts: Sequence[str], vectors: Vectors, embedder: Embedder, tones: Tones
) -> dict[str, Labels]:
    """Each theme's name and comments. `vectors` are without their tone."""
    general = without_tone(tones["general"], tones)
    rows = np.flatnonzero((vectors @ general.T).max(axis=1) < _GENERAL)
    if not len(rows):
        return {}
    points = unit(vectors[rows] - np.vstack([vectors, general]).mean(axis=0))
    phrases = [phrases_in(text) for text in texts]
    everywhere = Counter(phrase for found in phrases for phrase in found)
    groups = [rows[members] for members in _merged(points, _clusters(points))]
    # A word that most themes share, such as the product's name, describes none of them.
    reach = Counter(p for group in groups for p in set().union(*(phrases[row] for row in group)))
    shared = {
        phrase
        for phrase, count in reach.items()
        if count > max(len(groups) / 3, 5) and everywhere[phrase] > len(texts) / 10
    }
    themes: dict[str, Labels] = {}
    for group in groups:
        centre = unit(vectors[group].mean(axis=0))
        if len(group) < min(2, len(rows) / 8) or centre @ unit(general.mean(axis=0)) > _GENERAL:
            continue
        inside = [phrases[row] for row in group]
        # A group held together by such a word is named by it only as a last resort.
        broad = 2 * sum(bool(found & shared) for found in inside) > len(group)
        own = [found - shared - {OTHER} for found in inside]
        candidates = telling_phrases(own, everywhere, 0.25 if broad else 0.15)
        if broad and not candidates and centre @ unit(general.mean(axis=0)) < _GENERAL_IF_BROAD:
            candidates = telling_phrases(inside, everywhere, 0.5)
        if candidates and (name := _best_name(candidates, centre, embedder, tones)):
            themes[name] = np.concatenate([themes.get(name, group[:0]), group])
    return themes


def _clusters(points: Vectors) -> list[Labels]:
    """Spherical k-means, with more clusters than there are likely to be themes."""
    count = min(_MOST_THEMES, len(points), round(1.5 * len(points) ** 0.5))
    random, tries = np.random.default_rng(0), []
    for _ in range(_TRIES):
        centres = _seeds(points, count, random)
        for _ in range(_ROUNDS):
            nearest = (points @ centres.T).argmax(axis=1)
            centres = unit(np.eye(count, dtype=np.float32)[nearest].T @ points)
        tries.append(((points * centres[nearest]).sum(), nearest))
    _, nearest = max(tries, key=lambda attempt: attempt[0])
    return [np.flatnonzero(nearest == cluster) for cluster in np.unique(nearest)]


def _seeds(points: Vectors, count: int, random: np.random.Generator) -> Vectors:
    chosen, distance = [], np.full(len(points), 2.0)
    for _ in range(count):
        chosen.append(points[random.choice(len(points), p=distance**2 / (distance**2).sum())])
        distance = np.clip(1 - points @ chosen[-1], 1e-6, distance)
    return np.array(chosen)


def _merged(points: Vectors, groups: list[Labels]) -> list[Labels]:
    while len(groups) > 1:
        centres = unit(np.array([points[group].mean(axis=0) for group in groups]))
        likeness = np.triu(centres @ centres.T, 1)
        if likeness.max() < _SAME_THEME:
            break
        first, second = divmod(int(likeness.argmax()), len(groups))
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
    return groups


def _best_name(
    candidates: dict[str, float], centre: Vectors, embedder: Embedder, tones: Tones
) -> str | None:
    """Common in the theme, close to its meaning, and no verdict on it; or None if it is vague."""
    names, commonness = list(candidates), np.array(list(candidates.values()))
    vectors = unit(embedder.encode(names))
    verdict = np.abs(vectors @ praise_axis(tones))
    meanings = without_tone(vectors, tones)
    best = int((meanings @ centre + 0.35 * commonness / commonness.max() - verdict / 2).argmax())
    vague = (without_tone(tones["general"], tones) @ meanings[best]).max() > _GENERAL
    fits = meanings[best] @ centre + 0.3 * commonness[best] >= _FITTING
    return names[best] if fits and not vague else None
