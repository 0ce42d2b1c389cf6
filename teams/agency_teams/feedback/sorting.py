"""Gives each different comment a module, a calibrated confidence and a quote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from agency_kit.embeddings import Embedder, Vectors, unit
from agency_teams.feedback.classifier import (
    Classifier,
    Labels,
    Lessons,
    held_out_scores,
    softmax,
    temperature,
)
from agency_teams.feedback.columns import heading_key
from agency_teams.feedback.labels import in_words
from agency_teams.feedback.quotes import choose_quotes
from agency_teams.feedback.records import OTHER, Example, Trial, same_text
from agency_teams.feedback.themes import find_themes
from agency_teams.feedback.tones import Tones, in_batches, without_tone

_SAMPLE = 4000
_MOST_EXAMPLES = 2000


@dataclass(frozen=True)
class Sorted:
    """The first three have an entry for each comment."""

    modules: list[str]
    confidences: list[float]
    quotes: list[str]
    trials: list[Trial]


class Sorter:
    def __init__(
        self, texts: Sequence[str], vectors: Vectors, embedder: Embedder, tones: Tones
    ) -> None:
        self._texts, self._vectors, self._embedder, self._tones = texts, vectors, embedder, tones
        self._sampled = np.sort(np.random.default_rng(0).permutation(len(texts))[:_SAMPLE])
        self._sample = without_tone(vectors[self._sampled], tones)

    def sort(self, modules: Sequence[str], examples: Sequence[Example], floor: float) -> Sorted:
        """With no `modules` it finds themes. A comment that is an example gets that label."""
        known = {example.text: example.module for example in examples if example.module}
        taught = spread_evenly(known) if modules else {}
        if modules:
            anchors = self._embed([in_words(module) for module in modules])
        else:
            modules, anchors = self._themes()
        names = [*modules, OTHER]
        lessons = self._lessons(names, anchors, taught)
        held = held_out_scores(lessons, _named(list(taught), names), self._sample)
        warmth = temperature(held, lessons.labels[lessons.tested])
        trials = [
            Trial(text, expected, names[found], sure < floor)
            for (text, expected), found, sure in zip(
                taught.items(), *_best(held, warmth), strict=True
            )
        ]
        classifier = Classifier(lessons, self._sample)
        labels: list[int] = []
        confidences: list[float] = []
        for some in in_batches(self._vectors):
            named = _named(self._texts[len(labels) : len(labels) + len(some)], names)
            found, sure = _best(classifier.scores(without_tone(some, self._tones), named), warmth)
            labels += found
            confidences += sure
        for row, text in enumerate(self._texts):
            if module := known.get(same_text(text)):
                labels[row], confidences[row] = names.index(module), 1.0

        def aim(row: int) -> Vectors:
            """A quote should say what the comment says, about its module."""
            own = unit(self._vectors[row])
            return own + anchors[labels[row]] if labels[row] < len(anchors) else own

        quotes = choose_quotes(self._texts, aim, self._embedder)
        return Sorted([names[label] for label in labels], confidences, quotes, trials)

    def _embed(self, texts: Sequence[str]) -> Vectors:
        return without_tone(self._embedder.encode(texts), self._tones)

    def _themes(self) -> tuple[list[str], Vectors]:
        texts = [self._texts[row] for row in self._sampled]
        themes = find_themes(texts, self._sample, self._embedder, self._tones)
        centres = np.array([self._sample[rows].mean(axis=0) for rows in themes.values()])
        return list(themes), unit(centres.reshape(-1, self._embedder.width))

    def _lessons(self, names: list[str], anchors: Vectors, examples: dict[str, str]) -> Lessons:
        general = without_tone(self._tones["general"], self._tones)
        given = [*range(len(anchors)), *[len(anchors)] * len(general)]
        labels: Labels = np.array([*given, *map(names.index, examples.values())])
        vectors = np.vstack([anchors, general, self._embed(list(examples))])
        return Lessons(vectors, labels, np.arange(len(labels)) >= len(given), len(names))


def spread_evenly(labels: dict[str, str]) -> dict[str, str]:
    """As many texts as can be learnt from quickly, taken from each label in turn."""
    groups = defaultdict(list)
    for text, label in labels.items():
        groups[label].append(text)
    in_turn = [text for text in chain(*zip_longest(*groups.values())) if text]
    return {text: labels[text] for text in in_turn[:_MOST_EXAMPLES]}


def _named(texts: Sequence[str], names: list[str]) -> NDArray[np.bool_]:
    """Whether each text mentions each module: as whole words, or anywhere if it is Chinese."""
    spaced = [f" {heading_key(text[:2000])} " for text in texts]
    found = np.zeros((len(texts), len(names)), np.bool_)
    for place, words in enumerate(map(in_words, names[:-1])):
        wanted = words if words[0] >= "\u3400" and len(words) > 1 else f" {words} "
        found[:, place] = [wanted in text for text in spaced]
    return found


def _best(scores: Vectors, warmth: float) -> tuple[list[int], list[float]]:
    chances = softmax(scores, warmth)
    return chances.argmax(axis=1).tolist(), [round(p, 3) for p in chances.max(axis=1).tolist()]
