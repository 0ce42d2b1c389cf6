"""How a comment sounds, whatever it is about: a linear reading of its vector."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_kit.texts import texts
from agency_teams.feedback.records import Extraction

Tones = Mapping[str, Vectors]
"""The vectors of each group of remarks in tones.toml."""

_RIDGE = 2.0
_ROWS_AT_ONCE = 4096


def embed_tones(embedder: Embedder) -> dict[str, Vectors]:
    groups = texts(__file__, "tones.toml")
    return {name: unit(embedder.encode(remarks)) for name, remarks in groups.items()}


def closest_tones(
    extraction: Extraction, choices: Mapping[str, Sequence[str]], blank: str
) -> list[str]:
    """One of `choices` for each comment. Each choice lists the groups of remarks that teach it."""
    with np.load(extraction.tones.path) as tones:
        groups = [np.vstack([tones[name] for name in names]) for names in choices.values()]
    found, names = _closest(np.load(extraction.vectors.path, mmap_mode="r"), groups), list(choices)
    items = extraction.read_items()
    return [blank if item.vector is None else names[found[item.vector]] for item in items]


def _closest(vectors: Vectors, groups: Sequence[Vectors]) -> NDArray[np.intp]:
    """For each vector, the index of the group that a ridge regression puts it in."""
    taught = np.vstack(groups)
    wanted = np.repeat(np.eye(len(groups)), list(map(len, groups)), axis=0)
    centre, base = taught.mean(axis=0), wanted.mean(axis=0)
    spread = taught - centre
    gram = spread @ spread.T + _RIDGE * np.eye(len(taught))
    weights = spread.T @ np.linalg.solve(gram, wanted - base)
    scores = [(unit(some) - centre) @ weights + base for some in in_batches(vectors)]
    return np.asarray(np.vstack(scores).argmax(axis=1))


def praise_axis(tones: Tones) -> Vectors:
    """The direction from complaint to praise."""
    return unit(tones["positive"].mean(axis=0) - tones["negative"].mean(axis=0))


def without_tone(vectors: Vectors, tones: Tones) -> Vectors:
    """So that praise and complaints about one subject lie together."""
    vectors, axis = unit(vectors), praise_axis(tones)
    return unit(vectors - np.outer(vectors @ axis, axis))


def in_batches(vectors: Vectors) -> list[Vectors]:
    return np.split(vectors, range(_ROWS_AT_ONCE, len(vectors), _ROWS_AT_ONCE))
