"""The terms that a text is found by."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ie[sd]|y|ings?|e[sd]?|(?<![sui])s)$")
_LONGEST = 64
# Nearly every document has these, so a search that used them would read the whole index.
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by did do does for from had has have how i in is it its of on or "
        "our s that the their this to was we were what when where which who why will with",
    )
)


def index_terms(text: str) -> list[str]:
    """Chinese has no spaces, so it is indexed by each character and each pair."""
    return list(_terms(text, characters=True))


def query_terms(text: str) -> list[str]:
    """Common words count only in a query that has no others."""
    terms = list(dict.fromkeys(_terms(text, characters=False)))
    return [term for term in terms if term not in _COMMON] or terms


def _terms(text: str, *, characters: bool) -> Iterator[str]:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    for found in _TOKEN.finditer(unicodedata.normalize("NFC", plain)):
        if run := found[1]:
            yield from map("".join, pairwise(run))
            if characters or len(run) == 1:
                yield from run
        elif (word := found[0][:_LONGEST].replace(",", "")) in _COMMON:
            yield word
        else:
            yield _ENDING.sub("", word)
