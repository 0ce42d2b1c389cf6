"""What the reading of files and of databases both give."""

from dataclasses import dataclass, field
from typing import Any

from agency_kit.dataset.models import Source


@dataclass
class Input:
    origins: list[str]
    """`orders.csv`, `book.xlsx#Sheet` or `shop.db#orders`."""
    source: Source
    sample: list[list[Any]] = field(default_factory=list)
    """By column, if it was needed to find their types."""
    optional: bool = False
    """The user named other sheets, so this one counts only if it joins them."""


def names_origin(written: str, origin: str) -> bool:
    """Whether `source: written` means it: whole, or by its file, sheet or table alone."""
    whole = origin.casefold().strip()
    container, _, part = whole.partition("#")
    return written.strip().casefold() in (
        whole,
        container,
        part or whole,
        container.rpartition(".")[0],
    )
