"""The sentiment agent, which runs beside attribution from the same key."""

from collections import Counter

from agency import agent
from agency_teams.feedback.columns import cells
from agency_teams.feedback.records import (
    MIDDLING,
    Example,
    FeedbackItems,
    FeedbackSentiments,
    Sentiments,
    pack,
    same_text,
    unpack,
)


@agent(
    role="analyzer",
    reads=["feedback_items"],
    timeout=1800,
    examples=[
        "run sentiment analysis on the comments",
        "are the reviews positive or negative?",
        "对评论做情感分析",
        "分析评论的情绪和态度",
        "判断每条评价是正面还是负面",
    ],
)
def judge_feedback_sentiment(feedback_items: FeedbackItems) -> FeedbackSentiments:
    """Judge the sentiment of each comment: positive, negative or neutral."""
    comments = feedback_items.comments
    labelled = (Example(*row) for row in unpack(comments.examples) + unpack(comments.corrections))
    known = {example.text: example.sentiment for example in labelled if example.sentiment}
    texts = cells(comments.collected, comments.column) if known else []
    labels = []
    # A person's label comes first, then the row's own rating, and then the text.
    for row, label, verdict, points in feedback_items.read_items():
        if verdict and abs(verdict) > MIDDLING:
            label = "positive" if verdict > 0 else "negative"
        labels.append(known.get(same_text(texts[row - 1]), label) if known and points else label)
    return Sentiments(counts=Counter(labels), labels=pack("sentiments", labels))
