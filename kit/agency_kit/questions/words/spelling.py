"""Small typing errors. A real word is never taken for one: "county" is not "country"."""

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from agency_kit.questions.words.text import Atom, singular

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_SHORTEST = 4
_SHORTEST_WITH_WRONG_LETTER = 6


def correction(atom: Atom, known: Collection[str]) -> str:
    """The one known word that is a slip of the fingers away, if there is just one."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    typed = atom.text
    if len(typed) < _SHORTEST or not (typed.isascii() and typed.isalpha()) or atom.stem in known:
        return ""
    forms = {form: word for word in known if word[0] == typed[0] for form in _forms(word)}
    near = process.extract(typed, list(forms), scorer=OSA.distance, score_cutoff=1, limit=None)
    words = {forms[form] for form, _, _ in near if _is_slip(typed, form)}
    return words.pop() if len(words) == 1 and not _dictionary().known([typed]) else ""


def _forms(word: str) -> list[str]:
    plurals = (word + "s", word + "es", word[:-1] + "ies")
    return [word, *(plural for plural in plurals if singular(plural) == word)]


def _is_slip(typed: str, form: str) -> bool:
    if sorted(typed) == sorted(form):
        return True
    return len(form) >= (_SHORTEST_WITH_WRONG_LETTER if len(typed) == len(form) else _SHORTEST + 1)


@cache
def _dictionary() -> "SpellChecker":
    from spellchecker import SpellChecker

    return SpellChecker()
