"""Answers as plain text: each table, and how its question was read."""

from collections.abc import Callable, Sequence

from agency_kit.phrases import Phrases
from agency_kit.reports import Grid
from agency_kit.tables.writing import text_table
from agency_teams.analyst.output import AnswerTable

_MOST_ROWS = 25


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


def _table(grid: Grid, fill: Callable[[str], str]) -> list[str]:
    rows = [list(map(fill, row)) for row in grid.rows[:_MOST_ROWS]]
    return text_table(list(map(fill, grid.header)), rows, grid.numeric)
