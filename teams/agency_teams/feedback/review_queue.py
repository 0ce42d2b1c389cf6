"""The doubtful comments, as the review queue that the console shows (docs/console.md)."""

from collections.abc import Sequence

from agency import File, payloads
from agency_kit.texts import texts
from agency_teams.feedback.records import OTHER, Comments, Example, Item, unpack

REVIEW_QUEUE = "review.json"

_MOST_ROWS = 200


def review_queue(
    comments: Comments, written: Sequence[str], items: Sequence[Item], chinese: bool
) -> File:
    """`written` and `items` have an entry for each row."""
    doubtful = [row for row, item in enumerate(items) if item.needs_review]
    doubtful.sort(key=lambda row: items[row].confidence)
    modules = comments.modules or sorted({item.module for item in items} - {OTHER})
    earlier = [Example(*row) for row in unpack(comments.corrections)]
    inputs = {"corrections": [{"id": "", "text": e.text, "module": e.module} for e in earlier]}
    if modules and not comments.modules:
        inputs["modules"] = [{"module": name} for name in modules]
    queue = {
        "title": texts(__file__, "sentences.toml")["queue"][chinese],
        "total": len(doubtful),
        "rows": [
            {
                "id": str(row + 1),
                "text": written[row],
                "choice": items[row].module,
                "confidence": items[row].confidence,
            }
            for row in doubtful[:_MOST_ROWS]
        ],
        "choices": [*modules, OTHER],
        "input": "corrections",
        "column": "module",
        "inputs": inputs,
    }
    return File.from_bytes(REVIEW_QUEUE, payloads.dumps(queue))
