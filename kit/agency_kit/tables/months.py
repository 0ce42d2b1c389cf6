"""Month names in common languages."""

import unicodedata
from functools import cache

# In order of precedence, should two languages use one word for different months.
_LANGUAGES = "en zh es pt fr de it nl ru ja ko tr pl sv da nb fi cs ro hu el id uk vi ar hi th"


def month_number(name: str) -> int | None:
    """1 to 12 for `March`, `mar.`, `FEV`, `März`, `3月` or `三月`; None for anything else."""
    key = _fold(name)
    return _names("en").get(key) or _names(_LANGUAGES).get(key)


def _fold(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(c for c in letters if c.isalnum()).removesuffix("份").lstrip("0")


@cache
def _names(languages: str) -> dict[str, int]:
    from babel import Locale

    full: dict[str, int] = {}
    for language in languages.split():
        months = Locale(language).months
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in months[context][width].items():
                    if not (key := _fold(name)).isdigit():
                        full.setdefault(key, number)
    return {"sept": 9, "mrz": 3} | full
