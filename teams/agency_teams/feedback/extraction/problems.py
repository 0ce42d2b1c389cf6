"""Single problems: the complaints that several customers put in nearly the same way.

A module or theme says where to look, and holds whatever is loosely related. A problem says what is
wrong, and holds only clear complaints.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from agency_kit.embeddings import Vectors
from agency_teams.feedback.extraction.batches import Batch, Labels, Placement
from agency_teams.feedback.extraction.clustering import NEARER, centre, dense_groups, joined
from agency_teams.feedback.extraction.naming import typical_clause
from agency_teams.feedback.extraction.polarity import Polarity
from agency_teams.feedback.extraction.subjects import Subjects
from agency_teams.feedback.extraction.wording import Wording

Stated = Mapping[int, tuple[str, float]]
"""The clauses that state a problem, with its name and how typical of it they are."""

_MOST_CLAUSES = 4000
_CLEAR, _CLEAR_IN_PRAISE = 0.05, 0.15
_COMPANY = 0.4
_NEAR, _SAME, _FEWEST = 0.45, 0.6, 3
_SHARED = 0.6


class Problems:
    """Severe complaints of one kind are one problem, though they are put in many ways."""

    def __init__(
        self, sample: Batch, polarity: Polarity, subjects: Subjects, harms: Mapping[int, str]
    ) -> None:
        self._subjects, self._names = subjects, list[str]()
        every, rows = subjects.words(sample), self._complaints(sample, polarity, harms)
        rows = rows[:: len(rows) // _MOST_CLAUSES + 1]
        words, kinds = [every[row] for row in rows], np.array([harms.get(row, "") for row in rows])
        self._wording = Wording(sample.vectors[rows], words, _COMPANY, _blamed(every, polarity))
        vectors, mild = self._wording(sample.vectors[rows], words), np.flatnonzero(kinds == "")
        clear = np.clip(polarity.blame[rows] - polarity.clauses[rows], 0.3, 1)
        tries = [
            mild[group]
            for group in dense_groups(vectors[mild], clear[mild], _NEAR, _FEWEST)
            if subjects.is_shared(sample, rows[mild[group]], _SHARED)
        ]
        severe = [kind for kind, count in Counter(kinds).items() if kind and count >= _FEWEST]
        self._of_kind = {kind: place for place, kind in enumerate(severe)}
        groups = [np.flatnonzero(kinds == kind) for kind in severe]
        centres = [centre(vectors[group]) for group in groups]
        for group in joined(vectors, tries, _SAME):
            # "It is not working" belongs with "It stopped working".
            middle = centre(vectors[group])
            if all(middle @ own < _SAME for own in centres[: len(severe)]):
                groups.append(group)
                centres.append(middle)
        self._centres = np.array(centres)
        for group in groups:
            self._names.append(
                typical_clause(
                    [sample.clauses[row] for row in rows[group]],
                    vectors[group],
                    [words[place] for place in group],
                    -polarity.clauses[rows[group]],
                )
            )

    def read(self, batch: Batch, polarity: Polarity, harms: Mapping[int, str]) -> Stated:
        if not self._names:
            return {}
        every, rows = self._subjects.words(batch), self._complaints(batch, polarity, harms)
        vectors, found = self._wording(batch.vectors[rows], [every[row] for row in rows]), {}
        for row, likeness in zip(rows.tolist(), vectors @ self._centres.T, strict=True):
            place = self._of_kind.get(harms.get(row, ""), likeness.argmax())
            if likeness[place] >= _NEAR + NEARER or harms.get(row) in self._of_kind:
                found[row] = self._names[place], float(likeness[place])
        return found

    def _complaints(self, batch: Batch, polarity: Polarity, harms: Mapping[int, str]) -> Labels:
        """A faint one in a friendly comment is more often misread."""
        least = np.where(polarity.comments[batch.owners] > 0, _CLEAR_IN_PRAISE, _CLEAR)
        worded = np.array(list(map(bool, self._subjects.words(batch))))
        clear = (polarity.signs < 0) & (polarity.clauses < -least) & (polarity.blame > 0)
        return np.union1d(np.flatnonzero(clear & worded), np.array(list(harms), np.intp))


def homes_of(problems: Stated, placement: Placement) -> dict[str, Vectors]:
    """Each problem's chances of being in each theme, so that it can lie whole in one."""
    chances = defaultdict(list)
    for clause, (problem, _) in problems.items():
        chances[problem].append(placement.chances[clause])
    return {problem: np.mean(own, axis=0) for problem, own in chances.items()}


def _blamed(words: list[list[str]], polarity: Polarity) -> dict[str, float]:
    """The share of each word's uses that complain: most for "dirty", and few for "room"."""
    uses = Counter(word for some in words for word in some)
    blamed = Counter(word for row in np.flatnonzero(polarity.signs < 0) for word in words[row])
    return {word: count / (uses[word] + 1) for word, count in blamed.items()}
