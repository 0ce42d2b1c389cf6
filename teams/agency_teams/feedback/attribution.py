"""The attribution agent: how many points each module has, and how grave they are."""

from agency import Context, agent
from agency_teams.feedback.records import (
    Attribution,
    FeedbackAttribution,
    FeedbackItems,
    ModuleTally,
)


@agent(
    role="analyzer",
    reads=["feedback_items"],
    min_confidence=0.75,
    timeout=1800,
    examples=[
        "attribute the complaints to modules and rate their severity",
        "count the comments for each module",
        "统计各模块的反馈数量和严重程度",
        "对投诉做问题归因",
    ],
)
def attribute_feedback(feedback_items: FeedbackItems, ctx: Context) -> FeedbackAttribution:
    """Attribute comments to modules, with a count and the severity for each."""
    tallies: dict[str, ModuleTally] = {}
    for item in feedback_items.read_items():
        for point in item.points:
            if point.module not in tallies:
                tallies[point.module] = ModuleTally(module=point.module)
            tally = tallies[point.module]
            tally.count += 1
            tally.sure += point.confidence >= ctx.spec.min_confidence
            tally.complaints += point.sentiment == "negative"
            tally.severe += bool(point.harm)
    return Attribution(modules=sorted(tallies.values(), key=lambda t: (-t.count, t.module)))
