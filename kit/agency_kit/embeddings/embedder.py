"""The models that suit some texts, working as one."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from agency import InputError
from agency.settings import Section, Settings
from agency_kit.embeddings.encoder import Encoder, Vectors
from agency_kit.embeddings.hub import Progress, model_folder

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_ENGLISH_WORD = re.compile(r"the|and|it|is|i|to|my|of|not|this|for|with|you|but|very|that|have|are")
_SAMPLE = 2000
_TEXTS_AT_ONCE = 1024
_MOST_UNKNOWN = 0.2


class _FeedbackSettings(Section):
    model_folders: tuple[Path, ...] | Path = ()


def model_folders(settings: Settings) -> list[Path]:
    """The folders that hold models to use instead of downloading any."""
    given = settings.section("feedback", _FeedbackSettings).model_folders
    return [path.expanduser() for path in (given if isinstance(given, tuple) else [given])]


class Embedder:
    """The cosine of two of its vectors is the mean of its encoders' cosines."""

    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self.encoders = encoders
        self.width = sum(encoder.width for encoder in encoders)

    def encode(self, texts: Sequence[str], done: Callable[[int], None] | None = None) -> Vectors:
        """Unit vectors, in half precision to save memory. `done` gets the count so far."""
        vectors = np.empty((len(texts), self.width), np.float16)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            parts = [encoder.encode(some) for encoder in self.encoders]
            vectors[start : start + len(some)] = np.hstack(parts) / len(parts) ** 0.5
            if done:
                done(start + len(some))
        return vectors


def load_embedder(
    texts: Sequence[str],
    labels: Sequence[str] = (),
    *,
    folders: Sequence[Path] = (),
    progress: Progress = lambda message, fraction: None,
) -> Embedder:
    """For texts and the short labels that they will be compared with. `folders` replace the hub."""
    sample = [text[:300] for text in texts[:: len(texts) // _SAMPLE + 1]]
    folders = folders or [model_folder(name, progress) for name in models_for(sample, labels)]
    encoders = [Encoder(folder) for folder in folders]
    able = [encoder for encoder in encoders if encoder.unknown_share(sample) <= _MOST_UNKNOWN]
    if not able:
        raise InputError(
            f"The model in {folders[-1]} cannot read the language of these texts. "
            f"Use one that can, such as {MULTILINGUAL}."
        )
    return Embedder(able)


def models_for(texts: Sequence[str], labels: Sequence[str] = ()) -> list[str]:
    """English gets both: one is the better at subjects, and the other at tone."""
    words = re.findall(r"[^\W\d_]+", " ".join(texts).lower())
    common = sum(bool(_ENGLISH_WORD.fullmatch(word)) for word in words)
    foreign = sum(map(_is_foreign, texts))
    english = common >= 0.08 * len(words) and foreign <= 0.05 * len(texts)
    if english and not any(map(_is_foreign, labels)):
        return [ENGLISH, MULTILINGUAL]
    return [MULTILINGUAL]


def _is_foreign(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return sum(not letter.isascii() for letter in letters) > 0.2 * len(letters)
