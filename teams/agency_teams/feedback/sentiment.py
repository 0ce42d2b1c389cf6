"""The sentiment agent, which runs beside attribution from the same key."""

from collections import Counter
from typing import get_args

from agency import agent
from agency_teams.feedback.columns import cells, is_blank
from agency_teams.feedback.records import (
    Example,
    FeedbackItems,
    FeedbackSentiments,
    Sentiment,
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
    from agency_teams.feedback.tones import closest_tones

    comments = feedback_items.comments
    labels = closest_tones(
        feedback_items, {name: [name] for name in get_args(Sentiment)}, "neutral"
    )
    examples = (Example(*row) for row in unpack(comments.examples))
    if known := {example.text: example.sentiment for example in examples if example.sentiment}:
        texts = cells(comments.collected, comments.column)
        labels = [
            label if is_blank(text) else known.get(same_text(text), label)
            for text, label in zip(texts, labels, strict=True)
        ]
    return Sentiments(counts=Counter(labels), labels=pack("sentiments", labels))
