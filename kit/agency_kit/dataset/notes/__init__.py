"""The description's own sentences and titles, from the catalogue of each language."""

from collections.abc import Iterable

from agency_kit.dataset.models import Dataset, Note
from agency_kit.texts import texts

LANGUAGES = ("en", "zh")
_MOST_LISTED = 8


def listed(values: Iterable[object]) -> str:
    shown = ["(empty)" if value is None else str(value)[:80] for value in values]
    return ", ".join(shown[:_MOST_LISTED]) + ", …" * (len(shown) > _MOST_LISTED)


def note(
    wording: str,
    table: str = "",
    column: str = "",
    values: Iterable[object] = (),
    *,
    kind: str = "",
    assumed: bool = False,
) -> Note:
    values = list(values)
    parts = {"table": table, "column": column, "values": listed(values)}
    text = {
        language: texts(__file__, f"{language}.toml")["notes"][wording].format(**parts)
        for language in LANGUAGES
    }
    named = [str(value) for value in values if value is not None and wording != "marked"]
    return Note(
        kind=kind or wording, text=text, table=table, column=column, values=named, assumed=assumed
    )


def title(dataset: Dataset, name: str, language: str = "en") -> str:
    """What a reader calls a metric or, failing that, a dimension."""
    description = dataset.description
    part = description.metrics.get(name) or description.dimensions.get(name)
    usual = texts(__file__, f"{language if language in LANGUAGES else 'en'}.toml")["titles"]
    # "Quantity" says no more than the reader's own word for it.
    own = name == "revenue" and part and (part.title or "").casefold() != name
    foreign = language != "en" and name in usual and not own
    if part and part.title and not (foreign and part.title.isascii()):
        return part.title
    spaced = name.replace("_", " ")
    return str(usual.get(name, spaced[:1].upper() + spaced[1:]))
