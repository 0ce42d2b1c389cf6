"""SQL for a cell's text."""

from collections.abc import Mapping

from agency_kit.tables.sql import literal

_SPACES = " \t\r\n\u00a0\u202f\u3000\u200b\ufeff"

MISSING = r"(?i)[\p{Sc} ]*[-–—?./]+[\p{Sc} ]*|#?n\.?/?a\.?|nan|nat|null|none|nil|\\n|无|空"
"""What people put where there is no number or date. In a column of words it is a word."""


def trimmed(cell: str) -> str:
    """NULL when nothing is left."""
    # Faster than `trim`, which builds a set of its characters for every row.
    ends = literal(f"^[{_SPACES}]+|[{_SPACES}]+$")
    return f"nullif(regexp_replace({cell}, {ends}, '', 'g'), '')"


def is_padded(cell: str) -> str:
    """Whether `trimmed` may change it, which is much quicker to test than to do."""
    changed = f"{trimmed(cell)} IS DISTINCT FROM {cell}"
    wide = f"CASE WHEN strlen({cell}) <> length({cell}) THEN {changed} END"
    return f"({cell} < '!' OR {cell}[-1] < '!' OR {wide})"


def plain(cell: str) -> str:
    """Trimmed, with full-width digits and typographic signs as their ASCII forms."""
    fancy, simple = (
        "０１２３４５６７８９．，（）％：／－−–’\u00a0\u202f\u2009",
        "0123456789.,()%:/---'   ",
    )
    return f"translate({trimmed(cell)}, {literal(fancy)}, {literal(simple)})"


def looked_up(cell: str, table: Mapping[str, str]) -> str:
    """NULL when it is not in the table. An enum makes this a hash look-up."""
    keys, values = (", ".join(map(literal, side)) for side in (table, table.values()))
    return f"[{values}][enum_code(try_cast({cell} AS ENUM({keys}))) + 1]"
