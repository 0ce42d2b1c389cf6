"""The doubtful comments, as the review queue that the console shows (docs/console.md)."""

from collections.abc import Sequence

from agency import File, payloads
from agency_kit.phrases import Language, Phrases
from agency_teams.feedback.records import OTHER, Example, Extraction, Item, unpack

REVIEW_QUEUE = "review.json"

_MOST_ROWS = 200


def review_queue(
    extraction: Extraction, items: Sequence[Item], written: Sequence[str], language: Language
) -> File:
    """`written` has the text of every collected row."""
    doubtful = [(i.row, i.points[0]) for i in items if i.points]
    doubtful = [(row, point) for row, point in doubtful if point.confidence < extraction.floor]
    doubtful.sort(key=lambda each: each[1].confidence)
    found = {point.module for item in items for point in item.points} - {OTHER}
    earlier = [Example(*row) for row in unpack(extraction.comments.corrections)]
    queue = {
        "title": Phrases(__file__, language)("queue"),
        "total": len(doubtful),
        "rows": [
            {
                "id": str(row),
                "text": written[row - 1],
                "choice": point.module,
                "confidence": point.confidence,
                "suggestion": extraction.suggestions.get(str(row), ""),
            }
            for row, point in doubtful[:_MOST_ROWS]
        ],
        "choices": [*(extraction.comments.modules or sorted(found)), OTHER],
        "input": "corrections",
        "column": "module",
        "inputs": {"corrections": [{k: v for k, v in e._asdict().items() if v} for e in earlier]},
    }
    return File.from_bytes(REVIEW_QUEUE, payloads.dumps(queue))
