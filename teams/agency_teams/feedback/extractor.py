"""The extractor: each comment becomes points, each with a module, a sentiment and a quote."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from agency import Context, Key, agent
from agency.extras import needs
from agency_kit.phrases import Language
from agency_teams.feedback.columns import cells, is_blank
from agency_teams.feedback.consulting import consult
from agency_teams.feedback.records import (
    CollectedComments,
    Example,
    Extraction,
    FeedbackItems,
    Item,
    Trial,
    pack,
    unpack,
)
from agency_teams.feedback.review_queue import REVIEW_QUEUE, review_queue


@agent(
    role="extractor",
    writes=Key("feedback_items"),
    uses_model=True,
    reads_in_place=True,
    min_confidence=0.7,
    max_concurrency=2,
    timeout=7200,
    examples=[
        "classify each comment by module or topic",
        "label, tag or categorise the reviews",
        "group the feedback into themes, with a verbatim quote",
        "把每条评论按模块分类",
        "给用户反馈打标签并摘录原话",
    ],
)
def extract_feedback(comments: CollectedComments, ctx: Context) -> FeedbackItems:
    """Give each comment its module or theme and a verbatim quote."""
    import numpy as np

    with needs("feedback"):
        from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    from agency_kit.embeddings import load_embedder, model_folders
    from agency_teams.feedback.extraction.labeller import Labeller
    from agency_teams.feedback.extraction.model_help import propose_themes, settle_doubts
    from agency_teams.feedback.extraction.ratings import verdicts_of

    rows, written = (
        [row for row, *_ in unpack(comments.scope.rows)],
        cells(comments.collected, comments.column),
    )
    texts = [written[row - 1] for row in rows]
    examples, corrections = (
        [Example(*row) for row in unpack(file)]
        for file in (comments.examples, comments.corrections)
    )
    # Sorted, so that the order of the rows changes no result.
    different = sorted({text for text in texts if not is_blank(text)})
    verdicts = {
        column: verdicts_of(cells(comments.collected, column))[np.array(rows) - 1]
        for column in comments.scope.ratings
    }
    by_text = {c: np.array(_means(different, texts, v.tolist())) for c, v in verdicts.items()}
    embedder = load_embedder(
        different, comments.modules, folders=model_folders(ctx.settings), progress=ctx.progress
    )
    floor, kept = ctx.spec.min_confidence, sorted({e.module for e in corrections if e.module})
    language: Language = "zh" if ctx.goal.language == "zh" else "en"
    trials, by_model = list[Trial](), False

    def propose(complaints: Sequence[str]) -> dict[str, list[int]]:
        return consult(ctx, lambda model: propose_themes(model, complaints, kept, language)) or {}

    def done(count: int) -> None:
        ctx.progress(f"Comments read: {count:,}", count / len(different))

    done(0)
    # The matrices are small, and threads that spin over them are many times slower under load.
    with threadpool_limits(1, "blas"):
        labeller = Labeller(different, embedder, examples + corrections)
        rating, direction = labeller.learn_tone(by_text, comments.scope.ratings)
        if comments.modules:
            trials = labeller.learn_modules(comments.modules, examples, floor)
        else:
            by_model = labeller.learn_themes(propose)
        labeller.learn_corrections(corrections)
        readings = labeller.read_all(done)
    suggested: dict[str, str] = {}
    unsettled = dict(readings)
    consult(ctx, lambda model: settle_doubts(model, readings, comments.modules, floor, suggested))
    rated = (direction * verdicts[rating]).tolist() if rating else [math.nan] * len(rows)
    items = [
        Item(row, found.sentiment, None if math.isnan(verdict) else verdict, found.points)
        if (found := readings.get(text))
        else Item(row, "neutral", None, [])
        for row, text, verdict in zip(rows, texts, rated, strict=True)
    ]
    extraction = Extraction(
        comments=comments,
        themes_found=not comments.modules,
        by_model=by_model or readings != unsettled,
        items=pack("items", items),
        trials=pack("trials", trials),
        floor=floor,
        rating=rating,
        suggestions={
            str(r): suggested[t] for r, t in zip(rows, texts, strict=True) if t in suggested
        },
    )
    ctx.deliver(REVIEW_QUEUE, review_queue(extraction, items, written, language))
    return extraction


def _means(different: Sequence[str], texts: Sequence[str], values: Sequence[float]) -> list[float]:
    """For each different text, the mean of its rows' values."""
    given = defaultdict(list)
    for text, value in zip(texts, values, strict=True):
        if not math.isnan(value):
            given[text].append(value)
    return [fmean(given.get(text, [math.nan])) for text in different]
