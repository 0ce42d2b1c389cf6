"""CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a `str` stays text: one that would run as a formula gets a leading `'`.

    Pass numbers as `int`, `float` or `Decimal`. None is empty, and booleans are `true`, `false`.
    """
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def unguarded(cell: str) -> str:
    """The text that `csv_text` wrote as this cell."""
    guarded = cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA_STARTS)
    return cell[1:] if guarded else cell


def _cell(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
        case str():
            # Before Python 3.13 the writer leaves a lone CR unquoted, which would start a new row.
            text = value.replace("\r\n", "\n").replace("\r", "\n")
            return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
    return value
