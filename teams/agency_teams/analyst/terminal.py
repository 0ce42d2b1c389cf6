"""Answers as plain text: each table, and how its question was read."""

from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from agency_kit.phrases import Phrases
from agency_kit.reports import Grid
from agency_teams.analyst.output import AnswerTable

_MOST_ROWS = 25
_WIDEST_CELL = 44


def details(
    answers: Sequence[tuple[AnswerTable, Grid]], fill: Callable[[str], str], say: Phrases
) -> str:
    parts = []
    for table, grid in answers:
        lines = [table.question] * (len(answers) > 1)
        if table.row_count * len(table.header) > 1:
            lines += [
                *_table(grid, fill),
                *[say("rows_in", count=f"{table.row_count:,}", file=table.file)]
                * (table.row_count > _MOST_ROWS),
                "",
            ]
        parts.append("\n".join([*lines, say("read_as", text=table.reading), *table.assumptions]))
    return "\n\n".join(parts)


def _table(grid: Grid, fill: Callable[[str], str]) -> Iterator[str]:
    rows = [list(map(fill, row)) for row in (grid.header, *grid.rows[:_MOST_ROWS])]
    widths = [min(_WIDEST_CELL, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["─" * width for width in widths], *rows[1:]):
        cells = []
        for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
            text = set_cell_size(cell, width - 1) + "…" if cell_len(cell) > width else cell
            gap = " " * (width - cell_len(text))
            cells.append(gap + text if place in grid.numeric else text + gap)
        yield "  ".join(cells).rstrip()
