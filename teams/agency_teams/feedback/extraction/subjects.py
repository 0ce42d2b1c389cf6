"""What a clause is about, apart from its tone and from the product's name."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from agency.extras import needs
from agency_kit.embeddings import Embedder, Vectors, unit
from agency_kit.texts import texts
from agency_teams.feedback.extraction.batches import Batch, embed
from agency_teams.feedback.extraction.tones import Ridge, Tones, praise_axis, without_tone

_RUN = re.compile(r"([\u3400-\u9fff]+)|([^\W\d_\u3400-\u9fff]+(?:['’-][a-z]+)?)")
_ENDING = re.compile(r"(?<=[a-z]{2}[^sui])s$|['’]s$|-")
_SUBJECT_TAGS = "nvsl"
_MOST_WORDS = 3000
_WORD_WEIGHT = 0.7
_TONED = 0.35
_NAME_REACH, _NAME_COUNT, _CAPITALISED, _POINTED_AT = 0.04, 10, 0.3, 0.075


class Subjects:
    """Learns from a sample which words name a subject: those whose clauses are alike."""

    def __init__(self, sample: Batch, embedder: Embedder, tones: Tones) -> None:
        self._tones = tones
        words = list(map(subject_words, sample.clauses))
        counts = Counter(word for some in words for word in some)
        least = 3 if len(words) > 300 else 2
        common = [word for word, count in counts.most_common(_MOST_WORDS) if count >= least]
        self.product = _product_names(sample, words)
        self._places = {w: n for n, w in enumerate(w for w in common if w not in self.product)}
        plain = without_tone(sample.vectors, tones)
        self._expected = Ridge(self._naming(words), plain, 1.0)
        meanings = embed(list(self._places), embedder)
        sums, sizes = np.zeros_like(meanings), np.zeros(len(meanings))
        for some, vector in zip(words, self._bare(sample, words), strict=True):
            rows = self._rows(some)
            sums[rows] += vector
            sizes[rows] += 1
        alike = np.maximum(((sums**2).sum(axis=1) - sizes) / (sizes * (sizes - 1)), 0)
        # The remarks stand in for the mean of all words where the file has few.
        centre = np.vstack([meanings, tones["general"]]).mean(axis=0)
        toned = np.abs((meanings - centre) @ praise_axis(tones))
        self._weights = (alike * np.log1p(sizes) * np.clip(1 - toned / _TONED, 0, 1)) ** 2
        self._meanings = without_tone(meanings - centre, tones)
        self._usual = float(np.median(self._weights)) if len(meanings) else 1.0

    def read(self, batch: Batch) -> tuple[Vectors, list[list[str]]]:
        """Each clause's subject as a vector, and its words that are not the product's name."""
        words = list(map(subject_words, batch.clauses))
        vectors = self._bare(batch, words)
        for vector, some in zip(vectors, words, strict=True):
            weights = self._weights[rows := self._rows(some)]
            size = max(float(np.linalg.norm(weights)), 2 * self._usual, 1e-9)
            vector += _WORD_WEIGHT * weights @ self._meanings[rows] / size
        return unit(vectors), [[w for w in some if w not in self.product] for some in words]

    def _rows(self, words: Sequence[str]) -> list[int]:
        return [self._places[word] for word in words if word in self._places]

    def _naming(self, words: Sequence[list[str]]) -> Vectors:
        named = [[name in some for name in self.product] for some in words]
        return np.array(named, np.float32).reshape(len(words), -1 if self.product else 0)

    def _bare(self, batch: Batch, words: Sequence[list[str]]) -> Vectors:
        """Without the tone, the mean, or what naming the product adds."""
        return unit(without_tone(batch.vectors, self._tones) - self._expected(self._naming(words)))


def subject_words(clause: str) -> list[str]:
    """Each once, in the singular. Of Chinese, the nouns and verbs."""
    found: list[str] = []
    for chinese, word in _RUN.findall(clause.lower()):
        if chinese:
            with needs("feedback"):
                import rjieba
            found += (
                w for w, part in rjieba.tag(chinese) if len(w) > 1 and part[0] in _SUBJECT_TAGS
            )
        elif len(word) > 1 and word not in _general():
            found.append(_ENDING.sub("", word))
    return [w for w in dict.fromkeys(found) if w not in _general() and not {*"'’"} & {*w}]


def subject_pattern(subject: str) -> str:
    """Matches, in lower case text, each of the subject's words in any order."""
    words = subject_words(subject) or [subject.casefold()]
    starts = (r"\b" * word.isascii() + "-?".join(map(re.escape, word)) for word in words)
    return "(?m)^" + "".join(f"(?=.*{start})" for start in starts)


def _product_names(sample: Batch, words: Sequence[list[str]]) -> list[str]:
    """Frequent words that are written as names, as "Echo" is, or pointed at: "this hotel"."""
    owned = {(owner, w) for owner, some in zip(sample.owners, words, strict=True) for w in some}
    reach, text = Counter(word for _, word in owned), "\n".join(sample.clauses)
    pointers = "|".join(texts(__file__, "words.toml")["pointers"])
    names = []
    for word in sorted(reach):
        if reach[word] < max(_NAME_REACH * len(sample.texts), _NAME_COUNT):
            continue
        uses = text.lower().count(word) or 1
        capitalised = len(re.findall(f"(?<=[a-z,] ){re.escape(word.title())}", text))
        pointed_at = len(re.findall(f"(?:{pointers}) ?{re.escape(word)}", text.lower()))
        if capitalised > _CAPITALISED * uses or pointed_at > _POINTED_AT * uses:
            names.append(word)
    return names


@cache
def _general() -> frozenset[str]:
    return frozenset(texts(__file__, "words.toml")["general"].split())
