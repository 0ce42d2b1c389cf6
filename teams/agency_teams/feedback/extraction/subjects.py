"""What a clause is about, apart from its tone and from the product's name."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from agency.extras import needs
from agency_kit.embeddings import Vectors, unit
from agency_kit.texts import texts
from agency_teams.feedback.extraction.batches import Batch, Labels
from agency_teams.feedback.extraction.tones import Ridge, Tones, without_tone

_RUN = re.compile(r"([\u3400-\u9fff]+)|([^\W\d_\u3400-\u9fff]+(?:['’-][a-z]+)?)")
_ENDING = re.compile(r"(?<=[a-z]{2}[^sui])s$|['’]s$|-")
_SUBJECT_TAGS, _QUALITY_TAGS = "nvsl", "azbi"
_VAGUE, _SHARED_IF_VAGUE = 0.68, 0.75
_NAME_REACH, _NAME_COUNT, _CAPITALISED, _POINTED_AT = 0.04, 10, 0.3, 0.075


class Subjects:
    """Learns from a sample what the product is called."""

    def __init__(self, sample: Batch, tones: Tones) -> None:
        self._tones = tones
        self._general = without_tone(np.vstack([tones["general"], tones["verdicts"]]), tones)
        self._product = _product_names(sample, list(map(subject_words, sample.clauses)))
        self._last: tuple[Batch, Vectors, list[list[str]]] | None = None
        plain = without_tone(sample.vectors, tones)
        self._expected = Ridge(self._parse(sample)[0], plain, 1.0)

    def read(self, batch: Batch) -> tuple[Vectors, list[list[str]]]:
        """Each clause's vector without the tone, the mean, or what naming the product adds; and
        its words."""
        naming, words = self._parse(batch)
        return unit(without_tone(batch.vectors, self._tones) - self._expected(naming)), words

    def words(self, batch: Batch) -> list[list[str]]:
        """For each clause, those that tell its subject or what is said of it."""
        return self._parse(batch)[1]

    def is_shared(self, batch: Batch, clauses: Labels, least: float) -> bool:
        """Whether three words cover that share of the clauses. Ones that sound like a bare verdict
        need more."""
        words = self.words(batch)
        left = [words[row] for row in clauses]
        for _ in range(3):
            for word, count in Counter(word for some in left for word in some).most_common(1):
                if count > 1 or len(clauses) <= 2:
                    left = [some for some in left if word not in some]
        vague = self.are_vague(batch.vectors[clauses].sum(axis=0, keepdims=True))[0]
        return 1 - len(left) / len(clauses) >= (_SHARED_IF_VAGUE if vague else least)

    def are_vague(self, vectors: Vectors) -> NDArray[np.bool_]:
        """Whether each is like a bare verdict, such as "Terrible!"."""
        likeness = without_tone(vectors, self._tones) @ self._general.T
        return np.asarray(likeness.max(axis=1) > _VAGUE)

    def _parse(self, batch: Batch) -> tuple[Vectors, list[list[str]]]:
        """Which of the product's names each clause has, and its other words."""
        if not (self._last and self._last[0] is batch):
            words = [_words(clause, _SUBJECT_TAGS + _QUALITY_TAGS) for clause in batch.clauses]
            named = np.array([[name in some for name in self._product] for some in words])
            telling = [_telling([w for w in some if w not in self._product]) for some in words]
            self._last = batch, named.astype(np.float32), telling
        return self._last[1:]


def subject_words(clause: str) -> list[str]:
    """Each once, in the singular. Of Chinese, the nouns and verbs."""
    return [word for word in _words(clause, _SUBJECT_TAGS) if len(word) > 1]


def _words(clause: str, tags: str) -> list[str]:
    found: list[str] = []
    for chinese, word in _RUN.findall(clause.lower()):
        if chinese:
            with needs("feedback"):
                import rjieba
            found += (word for word, part in rjieba.tag(chinese) if part[0] in tags)
        elif len(word) > 1 and word not in _listed("general"):
            found.append(_ENDING.sub("", word))
    general = _listed("general")
    return [w for w in dict.fromkeys(found) if w not in general and not {*"'’"} & {*w}]


def _telling(words: list[str]) -> list[str]:
    """Chinese words with a character in common are akin, so each character is a word too."""
    words = [word for word in words if word not in _listed("verdicts")]
    signs = (sign for word in words for sign in word if sign >= "\u3400")
    return list(dict.fromkeys([*words, *(s for s in signs if s not in _listed("general"))]))


def subject_pattern(subject: str) -> str:
    """Matches, in lower case text, each of the subject's words in any order."""
    words = subject_words(subject) or [subject.casefold()]
    starts = (r"\b" * word.isascii() + "-?".join(map(re.escape, word)) for word in words)
    return "(?m)^" + "".join(f"(?=.*{start})" for start in starts)


def _product_names(sample: Batch, words: Sequence[list[str]]) -> list[str]:
    """Frequent words that are written as names, as "Echo" is, or pointed at: "this hotel"."""
    owned = {(owner, w) for owner, some in zip(sample.owners, words, strict=True) for w in some}
    reach, text = Counter(word for _, word in owned), "\n".join(sample.clauses)
    pointers, lower = texts(__file__, "words.toml")["pointers"], text.lower()
    names = []
    for word in sorted(reach.keys() - _listed("never_the_product")):
        if reach[word] < max(_NAME_REACH * len(sample.texts), _NAME_COUNT):
            continue
        uses = lower.count(word) or 1
        capitalised = len(re.findall(f"(?<=[a-z,] ){re.escape(word.title())}", text))
        pointed_at = sum(weight * lower.count(p + word) for p, weight in pointers.items())
        if capitalised > _CAPITALISED * uses or pointed_at > _POINTED_AT * uses:
            names.append(word)
    return names


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(texts(__file__, "words.toml")[name].split())
