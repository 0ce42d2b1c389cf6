"""Themes for comments that come with no module list. Each is named by a typical clause.

Complaints, praise and questions each have themes of their own, so a theme says something.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agency_kit.embeddings import Vectors, unit
from agency_teams.feedback.extraction.batches import Batch, Labels, Placement
from agency_teams.feedback.extraction.classifier import softmax
from agency_teams.feedback.extraction.clustering import centre, dense_groups, joined
from agency_teams.feedback.extraction.naming import typical_clause
from agency_teams.feedback.extraction.polarity import Polarity
from agency_teams.feedback.extraction.subjects import Subjects
from agency_teams.feedback.extraction.wording import Wording
from agency_teams.feedback.records import OTHER

Proposer = Callable[[Sequence[str]], Mapping[str, Sequence[int]]]
"""From complaints to themes, each with the places of some of its complaints."""

_MOST_CLAUSES = 4000
_SHOWN_TO_A_MODEL = 150
_COMPANY = 1.0
_NEAR, _SMALLEST = 0.42, 0.008
_SAME_THEME = 0.45
_FEW_THEMES, _RELATED = 12, 0.08
_SHARED = 0.5
_LEAST_LIKENESS, _VAGUE_HANDICAP = 0.26, 0.2
_TEMPERATURE = 0.07
_CLEAR = 0.4


@dataclass(frozen=True)
class _Theme:
    """One that is named `other` gathers clauses with no subject in common."""

    name: str
    sign: int
    centre: Vectors


class Themes:
    def __init__(self, sample: Batch, polarity: Polarity, subjects: Subjects) -> None:
        self._sample, self._polarity, self._subjects = sample, polarity, subjects
        self._vectors, self._words = subjects.read(sample)
        silent = (sample.means(np.abs(polarity.signs).astype(np.float32)) == 0)[sample.owners]
        self._wordings: dict[int, Wording] = {}
        self._themes: list[_Theme] = []
        for sign in (1, 0, -1):
            rows = np.flatnonzero(polarity.signs == sign if sign else silent)
            rows = rows[:: len(rows) // _MOST_CLAUSES + 1]
            if len(rows):
                given = self._vectors[rows], [self._words[row] for row in rows]
                self._wordings[sign] = Wording(*given, _COMPANY)
                self._vectors[rows] = self._wordings[sign](*given)
                self._find(sign, rows)
        self._complaints = rows

    def adopt(self, propose: Proposer) -> bool:
        """Replaces the complaints' themes by proposed ones, if there are any."""
        shown = self._complaints[:: len(self._complaints) // _SHOWN_TO_A_MODEL + 1]
        proposed = propose([self._sample.clauses[row] for row in shown]) if len(shown) else {}
        if not proposed:
            return False
        others = [theme for theme in self._themes if theme.sign != -1 or theme.name == OTHER]
        centres = np.array([centre(self._vectors[shown[list(s)]]) for s in proposed.values()])
        # The few complaints that were shown draw the like ones, which then mark the theme better.
        points = self._vectors[self._complaints]
        likeness = points @ centres.T
        members = (likeness == likeness.max(axis=1, keepdims=True)) & (likeness > _LEAST_LIKENESS)
        centres = unit(centres + unit(members.T.astype(np.float32) @ points))
        self._themes = [_Theme(n, -1, c) for n, c in zip(proposed, centres, strict=True)] + others
        return True

    def place(self, batch: Batch, polarity: Polarity) -> Placement:
        vectors, words = self._subjects.read(batch)
        for sign, wording in self._wordings.items():
            rows = np.flatnonzero(polarity.signs == sign)
            vectors[rows] = wording(vectors[rows], [words[row] for row in rows])
        names = [*dict.fromkeys(t.name for t in self._themes if t.name != OTHER), OTHER]
        scores = np.full((len(vectors), len(names)), -1, np.float32)
        scores[:, -1] = _LEAST_LIKENESS
        for theme in self._themes:
            likeness = vectors @ theme.centre - _VAGUE_HANDICAP * (theme.name == OTHER)
            column = scores[:, names.index(theme.name)]
            np.maximum(column, likeness, out=column, where=polarity.signs == theme.sign)
        # "Terrible!" is about nothing, though it may lie near some theme.
        vague = self._subjects.are_vague(batch.vectors)
        scores[vague & [not some for some in words], :-1] = -1
        return Placement(names, softmax(scores, _TEMPERATURE), scores.max(axis=1), vague=vague)

    def _find(self, sign: int, rows: Labels) -> None:
        clear = np.minimum(np.abs(self._polarity.clauses[rows]) / _CLEAR, 1)
        fewest = max(_SMALLEST * len(rows), 1)
        real = []
        for some in dense_groups(self._vectors[rows], 0.5 + 0.5 * clear, _NEAR, fewest):
            if self._subjects.is_shared(self._sample, group := rows[some], _SHARED):
                real.append(group)
            else:
                self._themes.append(_Theme(OTHER, sign, centre(self._vectors[group])))
        for group in joined(self._vectors, real, _SAME_THEME, _FEW_THEMES, _RELATED):
            name = typical_clause(
                [self._sample.clauses[row] for row in group],
                self._vectors[group],
                [self._words[row] for row in group],
                sign * self._polarity.clauses[group],
            )
            self._themes.append(_Theme(name, sign, centre(self._vectors[group])))
