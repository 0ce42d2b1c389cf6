"""A group of clauses is named by one of them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from agency_kit.embeddings import Vectors
from agency_kit.texts import texts
from agency_teams.feedback.extraction.clauses import length
from agency_teams.feedback.extraction.clustering import centre
from agency_teams.feedback.extraction.wording import Words
from agency_teams.feedback.records import same_text

_NAME = re.compile(r"[a-z] [A-Z][a-z]")
_LONGEST = 100
_PLAIN = 0.7


def typical_clause(clauses: Sequence[str], vectors: Vectors, words: Words, leans: Vectors) -> str:
    """A short one near the middle, with the group's words. `leans` are their tones' strength."""
    counts = Counter(word for some in words for word in some)
    commonest = max(counts.values(), default=1)
    scores = vectors @ centre(vectors) + 0.6 * np.minimum(leans, _PLAIN)
    for place, (clause, own) in enumerate(zip(clauses, words, strict=True)):
        size = length(clause)
        scores[place] += 0.25 * max((counts[word] for word in own), default=0) / commonest
        scores[place] -= 0.15 * max(3 + clause.isascii() - size, 0) + 0.05 * max(size - 7, 0)
        # Other subjects, figures and names make it one customer's story.
        scores[place] -= 0.06 * sum(len(word) > 1 and 4 * counts[word] < commonest for word in own)
        scores[place] -= 0.2 * any(map(str.isdigit, clause)) + 0.1 * bool(_NAME.search(clause))
        scores[place] -= 0.15 * bool(_fragment().search(clause))
    name = same_text(clauses[int(scores.argmax())]).strip(".!。！*•->) ")
    return name if len(name) <= _LONGEST else name[:_LONGEST].rsplit(maxsplit=1)[0]


@cache
def _fragment() -> re.Pattern[str]:
    return re.compile(texts(__file__, "words.toml")["fragment"], re.IGNORECASE)
