"""The goal and the description together decide which rows are read, and what is said of them."""

from collections import Counter
from typing import Any

from agency import Context, File, InputError
from agency_kit.dataset import Options, dataset_yaml, settle
from agency_kit.dataset.file import FILE_NAME
from agency_kit.facts import find_column
from agency_kit.facts.definitions import category_key
from agency_kit.phrases import Language
from agency_kit.questions import Explainer, Reader
from agency_kit.tables import RawTable
from agency_teams.feedback.columns import cells, is_blank
from agency_teams.feedback.records import Scope, pack, same_text
from agency_teams.feedback.request.goal import job, read_request
from agency_teams.feedback.request.rows import (
    choose_rows,
    describe_comments,
    for_reading,
    likely_groups,
    likely_ratings,
)

_SEARCHED = 5_000_000


def scope_of(
    goal: str,
    raw: RawTable,
    text: str,
    rating: str | None,
    options: Options,
    given: File | None,
    ctx: Context,
) -> Scope:
    language: Language = "zh" if ctx.goal.language == "zh" else "en"
    names, texts = [column.name for column in raw.table.columns], cells(raw, text)
    ratings = {find_column(rating, names, "rating"): True} if rating else likely_ratings(raw, text)
    named = next((column for column in ratings if ratings[column]), "")
    written = "\n".join(texts)[:_SEARCHED].casefold()
    dataset, unsure = describe_comments(raw, options, given, None, ctx)
    # A doubt about the dates is asked only if the goal needs them. So the goal may be read twice.
    while True:
        readable = for_reading(dataset, text, ctx.scratch)
        opened: dict[str, Any] = {"as_of": ctx.now.date(), "language": language, "ctx": ctx}
        with Reader.open(readable, job=job(), **opened) as reader:
            request = read_request(goal, reader, named, written, unsure, ctx.ask_sync)
            if request is None:
                dataset, _ = describe_comments(raw, options, given, ctx.ask_sync, ctx)
                dataset, unsure = settle(dataset, ctx.ask_sync, ctx=ctx), False
                continue
            engine, query = reader.glossary.engine, request.query
            explain = Explainer(reader.dataset, language)
            rows = choose_rows(engine, query, explain, dated=not unsure and bool(engine.extent()))
            break
    parts = explain.parts(query) if query else []
    limits = [part.text for part in parts if part.kind in ("filter", "period")]
    limits += filter(None, [options.where])
    if all(is_blank(texts[row - 1]) for row, _, _ in rows):
        raise InputError(f"No comment is left by: {'; '.join(limits)}. Ask for more of them.")
    splits = [explain.split(split) for split in query.splits] if query else []
    groups = [name for name in likely_groups(dataset, raw, [text, *ratings]) if name not in splits]
    members = [_usual_spellings(cells(raw, name)) for name in groups]
    for row, _, own in rows:
        own += (column[row - 1] for column in members)
    ctx.deliver(FILE_NAME, dataset_yaml(dataset))
    return Scope(
        rows=pack("rows", rows),
        ratings=ratings,
        splits=splits,
        groups=groups,
        limits=limits,
        focus=request.focus,
        most=request.most,
        growth=request.growth,
        subjects=request.subjects,
        unused=request.background,
    )


def _usual_spellings(column: list[str]) -> list[str]:
    usual: dict[str, str] = {}
    spellings = {
        cell: usual.setdefault(category_key(cell), same_text(cell))
        for cell, _ in Counter(column).most_common()
    }
    return [spellings[cell] for cell in column]
