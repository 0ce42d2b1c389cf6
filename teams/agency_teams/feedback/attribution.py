"""The attribution agent: how many comments each module has, and how grave they are."""

from agency import Context, agent
from agency_teams.feedback.records import (
    Attribution,
    FeedbackAttribution,
    FeedbackItems,
    ModuleTally,
    pack,
)

_SEVERITIES = {"severe": ["severe"], "mild": ["mild", "positive", "neutral"]}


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
    from agency_teams.feedback.tones import closest_tones

    severities = closest_tones(feedback_items, _SEVERITIES, "mild")
    tallies: dict[str, ModuleTally] = {}
    for item, severity in zip(feedback_items.read_items(), severities, strict=True):
        if item.vector is None:
            continue
        if item.module not in tallies:
            tallies[item.module] = ModuleTally(module=item.module, count=0, sure=0, severe=0)
        tally = tallies[item.module]
        tally.count += 1
        tally.sure += item.confidence >= ctx.spec.min_confidence
        tally.severe += severity == "severe"
    return Attribution(
        modules=sorted(tallies.values(), key=lambda tally: (-tally.count, tally.module)),
        severities=pack("severities", severities),
    )
