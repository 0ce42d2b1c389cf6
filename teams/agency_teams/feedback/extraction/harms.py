"""Which complaints are severe, and of what kind.

A clause's vector mostly shows its subject, so "burn marks" lies near "it caught fire". A complaint
is severe if it has a kind's words and is somewhat like its remarks, or is very like them.
"""

import re
from collections.abc import Sequence

import numpy as np

from agency_kit.embeddings import Embedder
from agency_kit.texts import texts
from agency_teams.feedback.extraction.batches import Batch, embed
from agency_teams.feedback.extraction.polarity import Polarity
from agency_teams.feedback.extraction.tones import Tones

_SOMEWHAT = 0.3
_VERY, _MORE_THAN_LESSER = 0.8, 0.2


class Harms:
    def __init__(self, embedder: Embedder, tones: Tones) -> None:
        self._kinds = {
            name: (_any_of(kind["cues"]), embed(kind["remarks"], embedder))
            for name, kind in texts(__file__, "harms.toml").items()
        }
        self._lesser = np.vstack([tones[n] for n in ("mild", "neutral", "general", "verdicts")])

    def read(self, batch: Batch, polarity: Polarity) -> dict[int, str]:
        """The kind of each severe clause."""
        rows = np.flatnonzero(polarity.signs < 0)
        clauses = [batch.clauses[row].lower().replace("’", "'") for row in rows]
        vectors, found = batch.vectors[rows], dict[int, str]()
        best, lesser = np.zeros(len(rows)), (vectors @ self._lesser.T).max(axis=1)
        very = np.maximum(_VERY, lesser + _MORE_THAN_LESSER)
        for name, (cues, remarks) in self._kinds.items():
            likeness = (vectors @ remarks.T).max(axis=1)
            cued = np.array([bool(cues.search(clause)) for clause in clauses], np.bool_)
            fits = likeness > np.maximum(np.where(cued, _SOMEWHAT, very), best)
            best[fits] = likeness[fits]
            found |= dict.fromkeys(rows[fits].tolist(), name)
        return found


def _any_of(cues: Sequence[str]) -> re.Pattern[str]:
    """Chinese has no edges between its words, and "n't" is the end of one."""
    return re.compile(rf"(?:(?<![a-z])|(?=n't))(?:{'|'.join(cues)})(?![a-z])")
