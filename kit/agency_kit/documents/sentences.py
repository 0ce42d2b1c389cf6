"""Sentences of English and Chinese text."""

import re

_END = re.compile(
    r"[。！？]+[”’」）]*|[.!?]{1,3}[\"”’')\]]{0,3}(?:\[\d{1,3}\]){0,5}(?=\s+[^a-z\s])"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|No|Nos|Fig|vs|approx|ca|Rs|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?"
    r"|Oct|Nov|Dec|e\.g|i\.e)|(?<![\w°$])[A-Z])\.$"
)
_LONGEST = 1000


def split_sentences(text: str) -> list[str]:
    """Each is a part of `text`, unchanged. One past 1,000 characters is cut, at a space if any."""
    sentences, start = [], 0
    ends = [
        found.end()
        for found in _END.finditer(text)
        if not _ABBREVIATION.search(text, max(0, found.end() - 8), found.end())
    ]
    for end in [*ends, len(text)]:
        while end - start > _LONGEST:
            space = text.rfind(" ", start + _LONGEST // 2, start + _LONGEST)
            cut = space if space > 0 else start + _LONGEST
            sentences.append(text[start:cut].strip())
            start = cut
        sentences.append(text[start:end].strip())
        start = end
    return list(filter(None, sentences))
