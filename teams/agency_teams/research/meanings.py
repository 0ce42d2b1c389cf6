"""Statements and questions as vectors, so that they can be matched whatever their wording."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_teams.research.question import Question
from agency_teams.research.reading.statements import Statement

MOST_STATEMENTS = 4000
_NEAREST = 6


class Meanings:
    """Of more statements than the limit, it holds those with most of the questions' words."""

    def __init__(
        self, statements: Sequence[Statement], questions: Sequence[Question], embedder: Embedder
    ) -> None:
        asked = frozenset[str]().union(*(question.words for question in questions))
        worded = [each for each in statements if each.asserted and each.gist]
        worded.sort(key=lambda each: (each.in_table, -len(asked & each.words)))
        self.statements, self.questions = worded[:MOST_STATEMENTS], questions
        self._embedder = embedder
        gists = self.embed([each.gist for each in self.statements])
        settings = self.embed([each.setting for each in self.statements])
        # The product of two of these is the mean of the gists' and the settings' cosines.
        self._vectors = np.hstack([gists, settings]) / 2**0.5

    def embed(self, texts: Sequence[str]) -> Vectors:
        places: dict[str, int] = {}
        rows = [places.setdefault(text, len(places)) for text in texts]
        return unit(self._embedder.encode(list(places)))[rows]

    def likeness(self, one: int, other: int) -> float:
        return float(self._vectors[one] @ self._vectors[other])

    def nearest(self, some: list[int], others: list[int]) -> list[list[tuple[int, float]]]:
        """For each of `some`, the likeliest of `others` with their likeness, the best first."""
        likeness = self._vectors[some] @ self._vectors[others].T
        best = np.argsort(-likeness, axis=1, kind="stable")[:, :_NEAREST].tolist()
        return [
            [(others[n], float(row[n])) for n in places]
            for row, places in zip(likeness, best, strict=True)
        ]

    @cached_property
    def answering(self) -> list[list[tuple[int, float]]]:
        """For each question, the statements that could answer it with their fit, the best first."""
        found = []
        for question in self.questions:
            vector = np.tile(self.embed([question.text])[0], 2) / 2**0.5
            fits = zip(self.statements, (self._vectors @ vector).tolist(), strict=True)
            scored = [
                (place, likeness + question.bonus(statement))
                for place, (statement, likeness) in enumerate(fits)
                if question.admits(statement)
            ]
            found.append(sorted(scored, key=lambda each: -each[1]))
        return found
