"""CSV that a spreadsheet opens safely, and tables for a terminal."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal

_FORMULA_STARTS = ("=", "+", "-", "@")
_WIDEST = 44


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


def text_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Collection[int] = ()
) -> list[str]:
    """Its lines. The `numeric` columns are set flush right, and long cells are cut."""
    from rich.cells import cell_len, set_cell_size

    def shown(cell: str) -> str:
        text = "".join(letter if letter.isprintable() else " " for letter in cell[: 2 * _WIDEST])
        return set_cell_size(text, _WIDEST - 1) + "…" if cell_len(text) > _WIDEST else text

    heading, *body = [list(map(shown, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(heading, *body, strict=True)]
    lines = []
    for row in (heading, ["─" * width for width in widths], *body):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (gaps[i] + cell if i in numeric else cell + gaps[i] for i, cell in enumerate(row))
        lines.append("  ".join(cells).rstrip())
    return lines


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
