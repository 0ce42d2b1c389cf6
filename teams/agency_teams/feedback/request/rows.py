"""The comments' other columns, through the data's description: ratings, dates and groups."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agency import Context, File, Table
from agency_kit.dataset import Dataset, Metric, Options, SourceColumn, describe
from agency_kit.metrics import Engine, Query, Split
from agency_kit.questions import Explainer
from agency_kit.spans import Span
from agency_kit.tables import Ask, RawTable, identifier, literal, refuse, rows_sql, session
from agency_teams.feedback.columns import cells, heading_key
from agency_teams.feedback.labels import holds_labels
from agency_teams.feedback.records import same_text

_ROW = "place in the file"
_RATING_HEADING = re.compile(
    r"\b(rating|star|score|nps|csat|satisf|recommend)|[评打得]分|星级|满意度"
)
_RATING_CELL = re.compile(r"\s*(\d{1,3}([.,]\d)?(?![\d.,:/-]\d|\d)|[★⭐])")
_SAMPLE = 500
_FEWEST_STEPS, _MOST_STEPS = 3, 11
_MOST_MEMBERS, _MOST_GROUPS = 60, 4


class Chosen(NamedTuple):
    """A row that the goal is about. `groups` are its members, such as its variant."""

    row: int
    day: str
    groups: list[str]


def describe_comments(
    raw: RawTable, options: Options, given: File | None, ask: Ask | None, ctx: Context
) -> tuple[Dataset, bool]:
    """Without `ask`, a doubt on how to read cells is guessed at, and the flag says so."""
    guessed: list[str] = []

    def guess(key: str, question: str, choices: Sequence[str]) -> str:
        guessed.append(key)
        return choices[0] if choices else refuse(key, question, choices)

    kept = options.model_copy(update={"duplicates": "keep"})
    dataset = describe([raw], ctx.scratch, kept, given, ask or guess, ctx)
    # What inference leaves out of a sum, such as a cancelled order, may still be commented on.
    if not (options.where or any(table.where for table in dataset.given.tables.values())):
        for table in dataset.description.tables.values():
            table.where = None
    return dataset, bool(guessed) or any(doubt.dated for doubt in dataset.doubts)


def for_reading(dataset: Dataset, text: str, folder: Path) -> Dataset:
    """A copy with numbered rows and without the comments, which are no names of members."""
    name = _main_table(dataset)
    source, description = dataset.sources[name], dataset.description.model_copy(deep=True)
    assert source.file
    path = folder / f"numbered-{len(list(folder.iterdir()))}.parquet"
    columns = f"* EXCLUDE ({identifier(text)}), row_number() OVER () AS {identifier(_ROW)}"
    with session() as db:
        db.execute(f"COPY (SELECT {columns} FROM ({rows_sql(source.file)})) TO {literal(path)}")
    stored = Table.from_path(path, rows=source.file.raw.table.rows, columns=[])
    place = SourceColumn(name=_ROW, type="integer", role="identifier", distinct=stored.rows)
    changes = {
        "file": source.file.model_copy(update={"stored": stored}),
        "columns": [*(column for column in source.columns if column.name != text), place],
    }
    sources, table = (
        dataset.sources | {name: source.model_copy(update=changes)},
        description.tables[name],
    )
    table.label, table.key = None, [_ROW]
    description.dimensions = {
        key: dimension
        for key, dimension in description.dimensions.items()
        if not dimension.sql.endswith((f".{text}", f".{identifier(text)}"))
    }
    description.metrics = {
        "comments": Metric(sql=f"count({identifier(name)}.*)", role="rows"),
        **{k: metric for k, metric in description.metrics.items() if metric.sql.startswith("avg(")},
    }
    return dataset.model_copy(update={"description": description, "sources": sources, "doubts": []})


def likely_ratings(raw: RawTable, text: str) -> dict[str, bool]:
    """Columns of a few small numbers, and whether their heading names a rating."""
    found = {}
    for name in (column.name for column in raw.table.columns if column.name != text):
        filled, named = cells(raw, name, _SAMPLE), bool(_RATING_HEADING.search(heading_key(name)))
        numbers = [cell for cell in filled if _RATING_CELL.match(cell) and len(cell) < 30]
        few = _FEWEST_STEPS <= len(set(numbers)) <= _MOST_STEPS
        if len(numbers) > 0.8 * len(filled) and (named or few):
            found[name] = named
    return found


def likely_groups(dataset: Dataset, raw: RawTable, but: Sequence[str]) -> list[str]:
    """Columns such as a variant or a channel. One that labels the comments themselves is none."""
    names = {column.name for column in raw.table.columns} - set(but)
    return [
        column.name
        for column in dataset.sources[_main_table(dataset)].columns
        if column.role == "category"
        and column.type == "text"
        and column.name in names
        and 1 < column.distinct <= min(_MOST_MEMBERS, raw.table.rows / 4)
        and not holds_labels(column.name, cells(raw, column.name, _SAMPLE))
    ][:_MOST_GROUPS]


def choose_rows(
    engine: Engine, asked: Query | None, explain: Explainer, *, dated: bool
) -> list[Chosen]:
    """Those that pass the goal's filters and period, each with its labels by the goal's splits."""
    table = _main_table(engine.dataset)
    place = f"{identifier(table)}.{identifier(_ROW)}"
    fields = dict(asked) if asked else {}
    fields = {
        k: fields[k] for k in ("filters", "period", "time", "define_dimensions") if k in fields
    }
    query = Query.model_validate(fields | {"metrics": ["comments"], "splits": [{"column": place}]})

    def labels(*splits: Split) -> dict[int, str]:
        columns, (counts,) = engine.arrays(query.but(splits=(*query.splits, *splits)))
        return {
            int(row): explain.period(label)
            if isinstance(label, Span)
            else same_text(str(label or ""))
            for row, label, count in zip(columns[0], columns[-1], counts, strict=True)
            if count > 0
        }

    days = labels(Split(grain="day")) if dated else {}
    groups = [labels(split) for split in (asked.splits if asked else ())]
    return [
        Chosen(row, days.get(row, ""), [group.get(row, "") for group in groups])
        for row in sorted(labels())
    ]


def _main_table(dataset: Dataset) -> str:
    return next(name for name, table in dataset.description.tables.items() if not table.grouped)
