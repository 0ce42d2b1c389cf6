"""The extractor: each comment gets its module and a verbatim quote."""

from pathlib import Path

from agency import Context, File, Key, agent
from agency.extras import needs
from agency.settings import Section
from agency_teams.feedback.columns import cells, is_blank
from agency_teams.feedback.records import (
    OTHER,
    CollectedComments,
    Example,
    Extraction,
    FeedbackItems,
    Item,
    pack,
    same_text,
    unpack,
)
from agency_teams.feedback.review_queue import REVIEW_QUEUE, review_queue


class FeedbackSettings(Section):
    """`model_folders` hold embedding models to use instead of downloading any."""

    model_folders: tuple[Path, ...] | Path = ()


@agent(
    role="extractor",
    writes=Key("feedback_items"),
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

    from agency_kit.embeddings import load_embedder
    from agency_teams.feedback.sorting import Sorter, spread_evenly
    from agency_teams.feedback.tones import embed_tones

    texts = cells(comments.collected, comments.column)
    examples = [Example(*row) for row in unpack(comments.examples) + unpack(comments.corrections)]
    # Sorted, so that the order of the rows changes no result.
    different = sorted({text for text in texts if not is_blank(text)})
    given = ctx.settings.section("feedback", FeedbackSettings).model_folders
    folders = [path.expanduser() for path in (given if isinstance(given, tuple) else [given])]
    embedder = load_embedder(different, comments.modules, folders=folders, progress=ctx.progress)
    vectors = embedder.encode(
        list(map(same_text, different)),
        lambda done: ctx.progress(f"Comments read: {done:,}", done / len(different)),
    )
    tones, floor = embed_tones(embedder), ctx.spec.min_confidence
    # The matrices are small, and threads that spin over them are many times slower under load.
    with threadpool_limits(1, "blas"):
        result = Sorter(different, vectors, embedder, tones).sort(comments.modules, examples, floor)
    found = zip(different, result.modules, result.confidences, result.quotes, strict=True)
    items = {
        text: Item(module, sure, sure < floor, quote, row)
        for row, (text, module, sure, quote) in enumerate(found)
    }
    toned = spread_evenly({e.text: e.sentiment for e in examples if e.sentiment})
    for text, vector in zip(toned, embedder.encode(list(toned)), strict=True):
        tones[toned[text]] = np.vstack([tones[toned[text]], vector])
    np.save(ctx.scratch / "vectors.npy", vectors)
    np.savez(ctx.scratch / "tones.npz", allow_pickle=False, **tones)
    blank = Item(OTHER, 1.0, False, "", None)
    by_row = [items.get(text, blank) for text in texts]
    ctx.deliver(REVIEW_QUEUE, review_queue(comments, texts, by_row, ctx.goal.language == "zh"))
    return Extraction(
        comments=comments,
        themes_found=not comments.modules,
        items=pack("items", by_row),
        trials=pack("trials", result.trials),
        vectors=File.from_path(ctx.scratch / "vectors.npy"),
        tones=File.from_path(ctx.scratch / "tones.npz"),
    )
