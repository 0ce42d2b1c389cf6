"""Summaries made of a text's own sentences, so they cost no tokens and invent nothing."""

import math
import re
from collections import Counter

GAP = " […] "
_SENTENCE = re.compile(r"\S.{0,300}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,299}", re.MULTILINE)
_TERM = re.compile(r"[a-z\u00c0-\u052f]{4,}|[\u3040-\u9fff\uac00-\ud7af]{2}")
_MOST_SENTENCES = 20_000


def summarize(text: str, most: int, focus: str = "") -> str:
    """At most `most` characters: the opening, then the sentences that add most, in their order.

    A sentence gains by terms that recur without being everywhere, by figures and by `focus`.
    """
    if len(text) <= most:
        return text
    sentences = list(dict.fromkeys(found[0].strip() for found in _SENTENCE.finditer(text)))
    sentences = sentences[:: len(sentences) // _MOST_SENTENCES + 1]
    terms = [set(_TERM.findall(sentence.lower())) for sentence in sentences]
    spread = Counter(term for found in terms for term in found)
    wanted = set(_TERM.findall(focus.lower()))
    weights = {
        term: math.log(len(terms) / count) * (20 if term in wanted else math.log1p(count))
        for term, count in spread.items()
    }

    def worth(index: int) -> float:
        figures = 1.5 if re.search(r"\d", sentences[index]) else 1
        total = math.fsum(map(weights.__getitem__, terms[index]))
        return figures * total / math.sqrt(len(terms[index]) + 4)

    chosen, covered, room = [], set[str](), most
    for index in sorted(range(len(sentences)), key=lambda n: (n > 0, -worth(n))):
        repeats = len(terms[index] & covered) > 0.7 * len(terms[index])
        if len(sentences[index]) + len(GAP) <= room and not repeats:
            chosen.append(index)
            covered |= terms[index]
            room -= len(sentences[index]) + len(GAP)
    summary, last = "", -1
    for index in sorted(chosen):
        summary += (" " if index == last + 1 else GAP) + sentences[index]
        last = index
    return summary.strip() or text[: most - 1] + "…"
