"""Comments with their clauses embedded. The team learns from a sample and labels batch by batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_teams.feedback.extraction.clauses import clauses_of
from agency_teams.feedback.records import same_text

Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Batch:
    """`clauses`, `owners` and `vectors` have an entry for each clause, comment by comment."""

    texts: Sequence[str]
    clauses: list[str]
    owners: Labels
    vectors: Vectors

    @cached_property
    def starts(self) -> Labels:
        """Each comment's first clause, and then the number of clauses."""
        return np.searchsorted(self.owners, np.arange(len(self.texts) + 1))

    def means(self, values: Vectors) -> Vectors:
        """For each comment, the mean of its clauses' values."""
        sums = np.add.reduceat(values, self.starts[:-1])
        return np.asarray((sums.T / np.diff(self.starts)).T, np.float32)


def embed_batch(texts: Sequence[str], embedder: Embedder) -> Batch:
    parts = list(map(clauses_of, texts))
    clauses = [clause for some in parts for clause in some]
    owners = np.repeat(np.arange(len(texts)), list(map(len, parts)))
    return Batch(texts, clauses, owners, embed(clauses, embedder))


def embed(texts: Sequence[str], embedder: Embedder) -> Vectors:
    """Each different text is embedded once."""
    places: dict[str, int] = {}
    rows = [places.setdefault(same_text(text), len(places)) for text in texts]
    return unit(embedder.encode(list(places)))[rows]


@dataclass(frozen=True)
class Placement:
    """Each clause's chance of being about each of `names`, of which the last is `other`."""

    names: list[str]
    chances: Vectors
    typical: Vectors
    """How well each clause shows its likeliest module."""
    whole: Labels | None = None
    """The module of each comment that was also read in one piece, or -1."""
    vague: NDArray[np.bool_] | None = None
    """Whether each clause is a bare verdict, such as "Terrible!"."""
