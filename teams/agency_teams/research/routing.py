"""The questions that go to this team: any with a document among its inputs, and cross-checks."""

from agency import Questions

QUESTIONS = Questions(
    sources=["document", "table", "database"],
    cues=[
        "=cross-check|=cross_check|=fact-check|=fact_check|=cross-reference",
        "contradict|contradiction",
        "=sources|=documents|=articles|=claims agree|disagree|conflict|consistent|compare",
        "verify|核对|核实|验证 =sources|=claims|来源|资料|说法",
        "交叉核对|交叉验证|事实核查|矛盾|印证|佐证",
    ],
    fallback=True,
)
