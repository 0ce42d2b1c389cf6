"""The questions that go to this team: those that ask for a figure, and any that no team claims."""

from agency import Questions

# One cue, so that it counts as one word: enough against a stray word of another team's.
_FIGURE = (
    "count|=how_much|=number_of|average|avg|median|percent|percentage|share|=total|=most_common"
    "|多少|几条|数量|平均|占比|比例|分布"
)

QUESTIONS = Questions(
    cues=[_FIGURE, "=how_many|有多少|多少个 order|订单 =yesterday|昨"],
    fallback=True,
)
