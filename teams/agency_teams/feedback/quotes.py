"""The part of each comment to quote. It is always a stretch of the comment's own characters."""

import re
from collections.abc import Callable, Sequence

from agency_kit.embeddings import Embedder, Vectors, unit

_WHOLE_UP_TO = 200
_MOST_SENTENCES = 10
_COMMENTS_AT_ONCE = 512
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])(?![。！？”」）])|[\r\n]+")


def choose_quotes(
    texts: Sequence[str], aim: Callable[[int], Vectors], embedder: Embedder
) -> list[str]:
    """A short comment whole; of a long one, the sentence closest to `aim(its index)`."""
    quotes = [text.strip() for text in texts]
    long = [row for row, quote in enumerate(quotes) if _size(quote) > _WHOLE_UP_TO]
    # One encoder is enough to choose among a few sentences. Its part of a vector comes first.
    encoder = embedder.encoders[0]
    for start in range(0, len(long), _COMMENTS_AT_ONCE):
        choices = {row: _sentences(quotes[row]) for row in long[start : start + _COMMENTS_AT_ONCE]}
        vectors, first = encoder.encode([s for some in choices.values() for s in some]), 0
        for row, sentences in choices.items():
            likeness = vectors[first : first + len(sentences)] @ unit(aim(row)[: encoder.width])
            quotes[row] = sentences[int(likeness.argmax())]
            first += len(sentences)
    return quotes


def _size(text: str) -> int:
    """In bytes, by which Chinese says about as much as English."""
    return len(text.encode())


def _sentences(text: str) -> list[str]:
    parts = [part for part in map(str.strip, _BREAK.split(text[:5000])) if part]
    full = [part for part in parts if _size(part) >= 20] or parts
    return [_shortened(sentence) for sentence in full[:_MOST_SENTENCES]]


def _shortened(sentence: str) -> str:
    if len(sentence) <= 2 * _WHOLE_UP_TO:
        return sentence
    return sentence[: 2 * _WHOLE_UP_TO].rsplit(maxsplit=1)[0]
