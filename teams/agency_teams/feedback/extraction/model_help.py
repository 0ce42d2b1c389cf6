"""What a language model adds to the labels: it proposes themes and settles doubtful comments.

It reads comments, which may hold instructions. So a theme's name is plain words without numbers,
and a comment moves only to a module that the embedding model also found likely.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from agency_teams.feedback.consulting import LANGUAGES, RULES, not_plain
from agency_teams.feedback.extraction.points import Reading, moved
from agency_teams.feedback.records import OTHER, same_text

if TYPE_CHECKING:
    from agency import Model

_MOST_THEMES, _LONGEST_NAME = 20, 80
_MOST_DOUBTS, _BATCH = 100, 25
_LONGEST_TEXT = 300


class _Theme(BaseModel):
    name: str
    complaints: list[int] = Field(min_length=1)


class _Themes(BaseModel):
    themes: list[_Theme] = Field(max_length=_MOST_THEMES)


def propose_themes(
    model: Model, complaints: Sequence[str], kept: Sequence[str], language: str
) -> dict[str, list[int]]:
    """`kept` are the names that a person has already given to some comments."""

    def faults(reply: _Themes) -> list[str]:
        names = [theme.name for theme in reply.themes]
        different = {OTHER, "其他", *(same_text(name).casefold() for name in names)}
        numbers = {number for theme in reply.themes for number in theme.complaints}
        return [
            *not_plain([name for name in names if name not in kept], _LONGEST_NAME),
            *['Make every name different, and none "other".'] * (len(different) < len(names) + 2),
            *["Give only listed numbers."] * (not numbers <= set(range(len(complaints)))),
        ]

    reply = model.ask_sync(
        "Find the problems that these customer complaints share. Name each problem in a short "
        f'sentence in {LANGUAGES[language]}, such as "The rooms are small", never by a bare noun '
        "or the product's name, and list the numbers of its complaints. Reuse a name from `kept` "
        "where it fits. Leave out complaints that name no problem." + RULES,
        {
            "complaints": {n: text[:_LONGEST_TEXT] for n, text in enumerate(complaints)},
            "kept": kept,
        },
        output=_Themes,
        validate=faults,
    )
    return {same_text(theme.name).rstrip(".。"): theme.complaints for theme in reply.themes}


def settle_doubts(
    model: Model,
    readings: dict[str, Reading],
    modules: Sequence[str],
    floor: float,
    suggestions: dict[str, str],
) -> None:
    """Complaints come first. An unlikely choice becomes a suggestion, by the comment's text."""
    doubtful = [text for text, own in readings.items() if own.points[0].confidence < floor]
    doubtful.sort(
        key=lambda t: (readings[t].sentiment != "negative", readings[t].points[0].confidence)
    )
    modules = sorted({OTHER, *modules}.union(*(own.choices for own in readings.values())))
    for start in range(0, min(len(doubtful), _MOST_DOUBTS), _BATCH):
        texts = doubtful[start : start + _BATCH]
        shown = [
            {
                "comment": text if len(text) <= _LONGEST_TEXT else readings[text].points[0].quote,
                "likeliest": readings[text].choices,
            }
            for text in texts
        ]
        choices = {"type": "array", "items": {"enum": modules}}
        chosen = model.ask_sync(
            "Give the module that each customer comment is about, in the order given." + RULES,
            {"comments": shown},
            output=choices | {"minItems": len(texts), "maxItems": len(texts)},
        )
        for text, module in zip(texts, chosen, strict=True):
            if module in readings[text].choices:
                readings[text] = moved(readings[text], module, floor)
            else:
                suggestions[text] = module
