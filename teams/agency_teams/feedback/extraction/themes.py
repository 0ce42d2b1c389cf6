"""Themes for comments that come with no module list. Each is named by a typical clause.

Complaints, praise and questions each have themes of their own, so a theme says something.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_teams.feedback.extraction.batches import Batch, Labels, Placement
from agency_teams.feedback.extraction.classifier import softmax
from agency_teams.feedback.extraction.clauses import length
from agency_teams.feedback.extraction.clustering import clusterings, consensus, fewer
from agency_teams.feedback.extraction.polarity import Polarity
from agency_teams.feedback.extraction.subjects import Subjects
from agency_teams.feedback.extraction.tones import Tones, without_tone
from agency_teams.feedback.records import OTHER, same_text

Proposer = Callable[[Sequence[str]], Mapping[str, Sequence[int]]]
"""From complaints to themes, each with the places of some of its complaints."""

_MOST_CLAUSES = 6000
_SHOWN_TO_A_MODEL = 150
_SAME_THEME = 0.22
_FEW_THEMES, _RELATED = 12, 0.3
_ROUNDS = 2
_SHARED = 0.2
_VAGUE = 0.68
_LEAST_LIKENESS, _VAGUE_HANDICAP = 0.22, 0.3
_TEMPERATURE = 0.07
_LONGEST_NAME = 100
_CLEAR, _PLAIN, _FAINT = 0.4, 0.7, 0.7


@dataclass(frozen=True)
class _Theme:
    """One that is named `other` gathers clauses with no subject in common."""

    name: str
    sign: int
    centre: Vectors


class Themes:
    def __init__(self, sample: Batch, polarity: Polarity, embedder: Embedder, tones: Tones) -> None:
        self._subjects = Subjects(sample, embedder, tones)
        self._clauses, self._polarity, self._tones = sample.clauses, polarity, tones
        self._vectors, self._words = self._subjects.read(sample)
        self._plain = without_tone(sample.vectors, tones)
        self._general = without_tone(np.vstack([tones["general"], tones["verdicts"]]), tones)
        silent = (sample.means(np.abs(polarity.signs).astype(np.float32)) == 0)[sample.owners]
        self._means: dict[int, Vectors] = {}
        self._groups: dict[int, list[Labels]] = {}
        self._themes: list[_Theme] = []
        for sign in (-1, 1, 0):
            rows = np.flatnonzero(polarity.signs == sign if sign else silent)
            rows = rows[:: len(rows) // _MOST_CLAUSES + 1]
            # A few clauses on one subject must not be centred on that subject.
            self._means[sign] = self._vectors[rows].sum(axis=0) / (len(rows) + 50)
            self._vectors[rows] = unit(self._vectors[rows] - self._means[sign])
            if len(rows):
                self._find(sign, rows)

    def adopt(self, propose: Proposer) -> bool:
        """Replaces the complaints' themes by proposed ones, if there are any."""
        groups = self._groups.get(-1, [])
        step = sum(map(len, groups)) // _SHOWN_TO_A_MODEL + 1
        shown = np.array([row for group in groups for row in group][::step], np.intp)
        proposed = propose([self._clauses[row] for row in shown]) if len(shown) else {}
        if not proposed:
            return False
        others = [theme for theme in self._themes if theme.sign != -1 or theme.name == OTHER]
        centres = unit(np.array([self._centre(shown[list(s)]) for s in proposed.values()]))
        # The few complaints that were shown draw the like ones, which then mark the theme better.
        points = self._vectors[np.concatenate(groups)]
        likeness = points @ centres.T
        members = (likeness == likeness.max(axis=1, keepdims=True)) & (likeness > _LEAST_LIKENESS)
        centres = unit(centres + unit(members.T.astype(np.float32) @ points))
        self._themes = [_Theme(n, -1, c) for n, c in zip(proposed, centres, strict=True)] + others
        return True

    def place(self, batch: Batch, polarity: Polarity) -> Placement:
        vectors, words = self._subjects.read(batch)
        for sign, mean in self._means.items():
            vectors[polarity.signs == sign] -= mean
        names = [*dict.fromkeys(t.name for t in self._themes if t.name != OTHER), OTHER]
        scores, vectors = np.full((len(vectors), len(names)), -1, np.float32), unit(vectors)
        scores[:, -1] = _LEAST_LIKENESS
        for theme in self._themes:
            likeness = vectors @ theme.centre - _VAGUE_HANDICAP * (theme.name == OTHER)
            column = scores[:, names.index(theme.name)]
            np.maximum(column, likeness, out=column, where=polarity.signs == theme.sign)
        # "Terrible!" is about nothing, though it may lie near some theme.
        general = (without_tone(batch.vectors, self._tones) @ self._general.T).max(axis=1)
        vague = general > _VAGUE
        scores[vague & [not some for some in words], :-1] = -1
        return Placement(names, softmax(scores, _TEMPERATURE), scores.max(axis=1), vague=vague)

    def _find(self, sign: int, rows: Labels) -> None:
        clear = np.minimum(np.abs(self._polarity.clauses[rows]) / _CLEAR, 1) if sign else 1
        weights = (0.5 + 0.5 * clear) * np.array([1 if self._words[r] else 0.3 for r in rows])
        tries = clusterings(self._vectors[rows], weights.astype(np.float32))
        groups = [rows[some] for found in tries for some in found]
        self._groups[sign] = groups[: len(tries[0])]
        real, tone = [], np.abs(self._polarity.clauses)
        for group in groups:
            # Clauses that only tell what happened, such as "when we checked out", sound faint.
            faint = sign < 0 and tone[group].mean() < min(_FAINT * tone[rows].mean(), _CLEAR / 2)
            if self._has_subject(group) and not faint:
                real.append(group)
            else:
                self._themes.append(_Theme(OTHER, sign, self._centre(group)))
        found = fewer(
            self._vectors, consensus(self._vectors, real, _SAME_THEME), _FEW_THEMES, _RELATED
        )
        for _ in range(_ROUNDS):
            found = self._nearest(rows, found, sign)
        for group in found:
            if len(group) >= min(2, len(rows) / 8):
                name = self._name(group, sign) if self._has_subject(group) else OTHER
                self._themes.append(_Theme(name, sign, self._centre(group)))

    def _nearest(self, rows: Labels, groups: list[Labels], sign: int) -> list[Labels]:
        """The groups again, as the clauses that each one's centre draws."""
        if not groups:
            return groups
        vague = [t.centre for t in self._themes if t.sign == sign and t.name == OTHER]
        likeness = self._vectors[rows] @ np.array([*map(self._centre, groups), *vague]).T
        likeness[:, len(groups) :] -= _VAGUE_HANDICAP
        nearest = np.where(likeness.max(axis=1) >= _LEAST_LIKENESS, likeness.argmax(axis=1), -1)
        return [rows[nearest == place] for place in range(len(groups)) if place in nearest]

    def _centre(self, group: Labels) -> Vectors:
        return unit(self._vectors[group].mean(axis=0))

    def _shares(self, group: Labels) -> dict[str, float]:
        """Its commonest subject words, each with the share of its clauses that have it."""
        counts = Counter(word for row in group for word in self._words[row])
        return {word: count / len(group) for word, count in counts.most_common(3)}

    def _has_subject(self, group: Labels) -> bool:
        top = self._shares(group).keys()
        shared = np.mean([bool(top & self._words[row]) for row in group])
        vague = (self._general @ unit(self._plain[group].mean(axis=0))).max()
        return bool(shared >= _SHARED and vague < _VAGUE)

    def _name(self, group: Labels, sign: int) -> str:
        """A short clause near the middle, with the theme's words and a clear tone."""
        shares, centre = self._shares(group), self._centre(group)
        leans = np.minimum(sign * self._polarity.clauses[group], _PLAIN)
        scores, commonest = (
            self._vectors[group] @ centre + 0.6 * leans,
            max(shares.values(), default=1),
        )
        for place, row in enumerate(group):
            clause, words = self._clauses[row], self._words[row]
            size = length(clause)
            scores[place] += 0.25 * max(shares.get(word, 0) for word in ["", *words]) / commonest
            scores[place] -= 0.15 * max(3 + clause.isascii() - size, 0) + 0.05 * max(size - 7, 0)
            # Other subjects and figures make it one customer's story.
            scores[place] -= 0.06 * sum(word not in shares for word in words)
            scores[place] -= 0.2 * any(map(str.isdigit, clause))
        name = same_text(self._clauses[group[scores.argmax()]]).strip(".!。！*•- ")
        return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME].rsplit(maxsplit=1)[0]
