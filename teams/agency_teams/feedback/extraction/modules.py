"""Places clauses in the user's modules, learnt from their names and from examples."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from agency_kit.embeddings import Embedder, Vectors
from agency_teams.feedback.columns import heading_key
from agency_teams.feedback.extraction.batches import Batch, Placement, embed
from agency_teams.feedback.extraction.classifier import (
    Classifier,
    Lessons,
    held_out_scores,
    softmax,
    temperature,
)
from agency_teams.feedback.extraction.polarity import Polarity
from agency_teams.feedback.extraction.tones import Tones, without_tone
from agency_teams.feedback.labels import in_words
from agency_teams.feedback.records import OTHER, Trial

_SAMPLE = 4000
_MOST_EXAMPLES = 2000
_SHORT = 300
"""In bytes, by which Chinese says about as much as English."""
_OWN_POINT = 0.9
_STAND_INS, _SURE = 5, 0.7
_FEWEST_TRIALS, _TRIED_MODULES = 20, 0.75


class Modules:
    def __init__(
        self,
        sample: Batch,
        modules: Sequence[str],
        examples: Mapping[str, str],
        embedder: Embedder,
        tones: Tones,
    ) -> None:
        self._embedder, self._tones, self.names = embedder, tones, [*modules, OTHER]
        self._examples = spread_evenly(examples)
        self._wholes: tuple[Batch, Vectors] | None = None
        short = _are_short(sample)
        long = sample.vectors[~short[sample.owners]]
        texts = [t for t, fits in zip(sample.texts, short, strict=True) if fits]
        texts += [
            c for c, owner in zip(sample.clauses, sample.owners, strict=True) if not short[owner]
        ]
        some = np.sort(np.random.default_rng(0).permutation(len(texts))[:_SAMPLE])
        units = without_tone(np.vstack([self._whole(sample), long])[some], tones)
        general = without_tone(tones["general"], tones)
        given = np.vstack([self._embed([in_words(module) for module in modules]), general])
        labels = np.minimum(np.arange(len(given)), len(modules))
        lessons = Lessons(given, labels, np.zeros(len(given), np.bool_), len(self.names))
        if self._examples:
            lessons = self._taught(lessons, units, _named([texts[n] for n in some], self.names))
        self._held = held_out_scores(lessons, _named(list(self._examples), self.names), units)
        self._warmth = temperature(self._held, lessons.labels[lessons.tested])
        self._classifier = Classifier(lessons, units)

    def trials(self, floor: float) -> list[Trial]:
        """None if the examples are too few or too one-sided to say anything of the other rows."""
        tried = len(set(self._examples.values()) - {OTHER}) / max(len(self.names) - 1, 2)
        if len(self._examples) < _FEWEST_TRIALS or tried < _TRIED_MODULES:
            return []
        chances = softmax(self._held, self._warmth)
        return [
            Trial(text, expected, self.names[own.argmax()], round(float(own.max()), 3) < floor)
            for (text, expected), own in zip(self._examples.items(), chances, strict=True)
        ]

    def place(self, batch: Batch, polarity: Polarity) -> Placement:
        """A clause of a short comment goes with the whole, unless it is surely about another."""
        scores, named = self._scores(batch.vectors, batch.clauses)
        chances, short = softmax(scores, self._warmth), _are_short(batch)
        whole = np.zeros((len(batch.texts), len(self.names)), np.float32)
        texts = [text for text, fits in zip(batch.texts, short, strict=True) if fits]
        whole[short] = softmax(self._scores(self._whole(batch), texts)[0], self._warmth)
        own, overall, every = chances.argmax(axis=1), whole.argmax(axis=1), np.arange(len(scores))
        sure = (chances.max(axis=1) >= _OWN_POINT) | named[every, own]
        # With one toned clause or none, the comment makes one point, which the whole shows best.
        sure &= (np.add.reduceat(polarity.signs != 0, batch.starts[:-1], dtype=int) > 1)[
            batch.owners
        ]
        unsure = np.where(own == overall[batch.owners], ~named[every, own], ~sure)
        follows = short[batch.owners] & (unsure | (own == len(self.names) - 1))
        chances[follows] = whole[batch.owners[follows]]
        typical = scores[every, chances.argmax(axis=1)]
        return Placement(self.names, chances, typical, np.where(short, overall, -1))

    def _scores(self, vectors: Vectors, texts: Sequence[str]) -> tuple[Vectors, NDArray[np.bool_]]:
        named = _named(texts, self.names)
        return self._classifier.scores(without_tone(vectors, self._tones), named), named

    def _embed(self, texts: Sequence[str]) -> Vectors:
        return without_tone(embed(texts, self._embedder), self._tones)

    def _whole(self, batch: Batch) -> Vectors:
        """The vectors of the short comments. One of a single clause has its vector already."""
        if not (self._wholes and self._wholes[0] is batch):
            vectors, short = batch.vectors[batch.starts[:-1]], _are_short(batch)
            rows = np.flatnonzero(short & (np.diff(batch.starts) > 1))
            vectors[rows] = embed([batch.texts[row] for row in rows.tolist()], self._embedder)
            self._wholes = batch, vectors[short]
        return self._wholes[1]

    def _taught(self, names: Lessons, units: Vectors, named: NDArray[np.bool_]) -> Lessons:
        """A comment is more like any example than like a bare name, so a module with examples
        would draw the comments of those without. These get their surest comments as stand-ins."""
        labels = list(map(self.names.index, self._examples.values()))
        counts = np.bincount(labels, minlength=len(self.names))[:-1]
        wanted = np.maximum(min(_STAND_INS, counts.max() + 1) - counts, 0)
        vectors, rows = self._embed(list(self._examples)), list[int]()
        chances = softmax(Classifier(names, units).scores(units, named))
        # A comment that is nearly an example may have been labelled otherwise there.
        chances[(units @ vectors.T).max(axis=1) > 0.95] = 0
        for module, count in enumerate(wanted):
            surest = np.argsort(-chances[:, module], kind="stable")[:count]
            surest = surest[chances[surest, module] >= _SURE]
            rows += surest.tolist()
            labels += [module] * len(surest)
        tested = np.arange(len(labels)) < len(self._examples)
        return Lessons(
            np.vstack([names.vectors, vectors, units[rows]]),
            np.concatenate([names.labels, labels]),
            np.concatenate([names.tested, tested]),
            names.classes,
        )


def spread_evenly(labels: Mapping[str, str]) -> dict[str, str]:
    """As many texts as can be learnt from quickly, taken from each label in turn."""
    groups = defaultdict(list)
    for text, label in labels.items():
        groups[label].append(text)
    in_turn = [text for text in chain(*zip_longest(*groups.values())) if text]
    return {text: labels[text] for text in in_turn[:_MOST_EXAMPLES]}


def _are_short(batch: Batch) -> NDArray[np.bool_]:
    return np.array([len(text.encode()) <= _SHORT for text in batch.texts])


def _named(texts: Sequence[str], names: list[str]) -> NDArray[np.bool_]:
    """Whether each text mentions each module: as whole words, or anywhere if it is Chinese."""
    spaced = [f" {heading_key(text[:2000])} " for text in texts]
    found = np.zeros((len(texts), len(names)), np.bool_)
    for place, words in enumerate(map(in_words, names[:-1])):
        wanted = words if words[0] >= "\u3400" and len(words) > 1 else f" {words} "
        found[:, place] = [wanted in text for text in spaced]
    return found
