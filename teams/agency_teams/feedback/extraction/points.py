"""A comment's clauses become its points: one for each module, sentiment and problem."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from agency_kit.embeddings import Vectors
from agency_teams.feedback.extraction.batches import Batch, Placement
from agency_teams.feedback.extraction.polarity import Polarity
from agency_teams.feedback.extraction.problems import Stated
from agency_teams.feedback.records import MIDDLING, OTHER, SENTIMENTS, Point

_CLEAR = 0.7
_FAINT = 0.3
"""Several clauses as faint as this add up to nothing against one that is clear."""
_CHOICES = 3
_STATED = 0.3
"""A clause that states a problem is quoted before a vaguer one."""


class Reading(NamedTuple):
    """`choices` are the likeliest modules of the main point, which comes first."""

    sentiment: str
    points: list[Point]
    choices: list[str]


def read_points(
    batch: Batch,
    polarity: Polarity,
    placement: Placement,
    verdicts: Vectors,
    problems: Stated,
    harms: Mapping[int, str],
) -> Iterator[Reading]:
    """`problems` and `harms` are those of the clauses that have one."""
    names, chances = placement.names, placement.chances
    labels, signs = chances.argmax(axis=1).tolist(), polarity.signs.tolist()
    confidences = chances.max(axis=1).tolist()
    vague = set() if placement.vague is None else {*np.flatnonzero(placement.vague).tolist()}
    vague -= problems.keys() | harms.keys()
    clear = np.minimum(np.abs(polarity.clauses), _CLEAR)
    weights = (placement.typical + np.abs(polarity.clauses) - _FAINT).tolist()
    # A few words are typical of anything, but tell a reader little.
    sizes = np.array([len(clause.encode()) for clause in batch.clauses])
    typical = (
        placement.typical + clear + np.minimum(sizes, 140 - sizes).clip(0, 50) / 300
    ).tolist()
    for clause, (_, likeness) in problems.items():
        typical[clause] += _STATED + likeness - float(placement.typical[clause])
    for comment, verdict in enumerate(verdicts.tolist()):
        own = range(batch.starts[comment], batch.starts[comment + 1])
        toned = [clause for clause in own if signs[clause]]
        lean = verdict if abs(verdict) > MIDDLING else polarity.comments[comment] * bool(toned)
        overall = int(np.sign(lean))
        whole = -1 if placement.whole is None else placement.whole[comment]
        groups: dict[tuple[int, int], list[int]] = {}
        for clause in toned or own:
            groups.setdefault((labels[clause], signs[clause]), []).append(clause)
        # "Useless! The lid leaks." is one complaint, and not a second that fits no module.
        for (label, sign), clauses in list(groups.items()):
            named = any(tone == sign and names[other] != OTHER for other, tone in groups)
            if named and names[label] == OTHER and vague.issuperset(clauses):
                del groups[label, sign]
        ranks = {
            (label, sign): (
                sign == overall,
                label == whole,
                names[label] != OTHER,
                sum(weights[clause] for clause in clauses),
            )
            for (label, sign), clauses in groups.items()
        }
        order = sorted(groups, key=ranks.__getitem__, reverse=True)
        points, quoted, stated = [], [], set[str]()
        for label, sign in order:
            confidence = round(max(confidences[clause] for clause in groups[label, sign]), 3)
            for problem, clauses in _apart(groups[label, sign], problems, harms, stated).items():
                best = max(clauses, key=lambda clause: (clause in harms, typical[clause]))
                quoted.append(best)
                points.append(
                    Point(
                        names[label],
                        SENTIMENTS[sign],
                        batch.clauses[best],
                        confidence,
                        harms.get(best, ""),
                        round(typical[best], 3),
                        problem,
                    )
                )
        likeliest = np.argsort(-chances[quoted[0]], kind="stable")[:_CHOICES]
        choices = [names[label] for label in likeliest if chances[quoted[0], label] > 1e-6]
        yield Reading(SENTIMENTS[overall], points, choices)


def _apart(
    clauses: list[int],
    problems: Stated,
    harms: Mapping[int, str],
    stated: set[str],
) -> dict[str, list[int]]:
    """One module's clauses by their problem. The rest only add detail, unless they are severe.

    A comment counts once for a problem, so `stated` gathers those that it has.
    """
    found: dict[str, list[int]] = {}
    for clause in clauses:
        if clause in problems or clause in harms:
            found.setdefault(problems[clause][0] if clause in problems else "", []).append(clause)
    new = {problem: own for problem, own in found.items() if problem not in stated}
    stated.update(filter(None, found))
    return new if found else {"": clauses}


def moved(reading: Reading, module: str, confidence: float) -> Reading:
    """With its main point in another module, which another of its points may be about already."""
    main = reading.points[0]._replace(module=module, confidence=confidence)
    return _led_by(main, reading)


def judged(reading: Reading, sentiment: str) -> Reading:
    """With the sentiment that a person gave it."""
    if reading.points[0].sentiment != sentiment:
        main = reading.points[0]._replace(sentiment=sentiment, harm="", problem="")
        reading = _led_by(main, reading)
    return reading._replace(sentiment=sentiment)


def _led_by(main: Point, reading: Reading) -> Reading:
    rest = [point for point in reading.points[1:] if point[:2] != main[:2] or point.problem]
    return reading._replace(points=[main, *rest])
