"""What names and values say, by the word lists beside this file, one for each language.

A list is a concept's words with spaces between them. A Latin word matches whole, in the singular
or with an `s`; `*` stands for any letters, and `_` for a space that may be missing. Other scripts
match anywhere. Accents and letter case do not count.
"""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

_LONGEST = 200


@lru_cache(maxsize=50_000)
def fold(name: str) -> str:
    """`UnitPrice`, `unit_price` and `Únit Price` are all `unit price`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name[:_LONGEST])
    letters = unicodedata.normalize("NFKD", spaced.casefold())
    plain = "".join(c for c in letters if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+|[%#]", unicodedata.normalize("NFC", plain)))


@cache
def _lists() -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        for concept, words in tomllib.loads(path.read_text(encoding="utf-8")).items():
            merged.setdefault(concept, []).extend(words.split())
    return merged


@cache
def _pattern(concept: str) -> re.Pattern[str]:
    def pattern(word: str) -> str:
        if not word.isascii():
            return re.escape(fold(word))
        body = word.strip("*").replace("_", " ?")
        start = "[a-z]*" if word[0] == "*" else ""
        return start + body + ("[a-z]*" if word[-1] == "*" else "s?")

    words = sorted(set(_lists()[concept]), key=lambda word: (-len(word), word))
    latin = "|".join(pattern(word) for word in words if word.isascii())
    others = [pattern(word) for word in words if not word.isascii()]
    return re.compile("|".join([f"(?<![a-z])(?:{latin})(?![a-z])"] * bool(latin) + others))


def says(text: str, *concepts: str) -> bool:
    """Whether a word of one of the concepts stands anywhere in the text."""
    return any(_pattern(concept).search(fold(text)) for concept in concepts)


def is_just(text: str, *concepts: str) -> bool:
    return any(_pattern(concept).fullmatch(fold(text)) for concept in concepts)


def ends_with(text: str, *concepts: str) -> bool:
    folded = fold(text)
    return any(m.end() == len(folded) for c in concepts for m in _pattern(c).finditer(folded))


def without(text: str, *concepts: str) -> str:
    """The folded text, less those concepts' words."""
    rest = fold(text)
    for concept in concepts:
        rest = _pattern(concept).sub(" ", rest)
    return " ".join(rest.split())


def first_said(text: str, *concepts: str) -> str:
    return next((concept for concept in concepts if says(text, concept)), "")


@lru_cache(maxsize=50_000)
def stem(name: str) -> str:
    """What a key or a table is about: `order` for `OrderID`, `id_order` and `tbl_orders`."""
    bare = without(re.sub(r"(?i)(?<=[a-z]{4})(?<!pa)(id|no)$", "", name), "code", "padding")
    return singular(bare)


def singular(name: str) -> str:
    for plural, ending in (("ies", "y"), ("(?<=ss|us|ch|sh)es", ""), ("(?<![sui])s", "")):
        if (found := re.sub(f"{plural}$", ending, name)) != name:
            return found
    return name


def slug(name: str) -> str:
    """A name that an expression can hold without quotes."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("%", " percent ")
    joined = "_".join(re.findall(r"[^\W_]+", spaced.lower()))[:60]
    return joined if joined[:1].isalpha() else f"n_{joined}".rstrip("_")
