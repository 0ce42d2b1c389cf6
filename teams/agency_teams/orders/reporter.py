"""The reporters: a drop is written up, and a day that cannot be judged gets a short notice."""

from agency import Context, OutOfScope, agent
from agency_kit.reports import FACTS_FILE, AnyReport, publish
from agency_teams.orders.advice import model_advice
from agency_teams.orders.baseline import Route
from agency_teams.orders.counts import Counts, OrderCounts
from agency_teams.orders.figures import Figures
from agency_teams.orders.findings import find
from agency_teams.orders.judge import Judgement, OrderJudgement
from agency_teams.orders.narrative import Narrative
from agency_teams.orders.routing import QUESTIONS


@agent(
    role="reporter",
    review="audit_report",
    deliverables=["report.html", "report.md", FACTS_FILE],
    when={"judgement.route": "drop"},
    uses_model=True,
    questions=QUESTIONS,
    examples=[
        "see whether orders dropped yesterday",
        "did orders drop yesterday?",
        "if so write up the causes and remedies",
        "did we get fewer orders than usual yesterday?",
        "check yesterday's order count against a normal day",
        "was the number of orders unusually low?",
        "why did orders fall yesterday, and what should we do about it?",
        "if order volume is down, explain the reasons and suggest fixes",
        "if it fell, analyse why and propose solutions, actions or next steps",
        "run the daily order check on the shop database",
        "monitor daily orders and flag a dip or slump",
        "were yesterday's orders normal for that weekday?",
        "investigate the decline in orders placed and recommend countermeasures",
        "did purchases, checkouts or transactions dip, and on which platform, channel or city?",
        "看看昨天的订单有没有下降",
        "如果下降了，写出原因和改进措施",
        "昨天订单量是不是比平时少？",
        "检查昨日单量是否下滑，分析原因并给出对策",
        "查一下数据库里昨天的订单数正常吗",
        "每日订单监控，下单量下跌时给出解决办法和补救建议",
        "昨天有没有掉单？单子、单数少在哪个渠道、地区或城市，怎么应对？",
    ],
)
def write_orders_report(judgement: OrderJudgement, counts: OrderCounts, ctx: Context) -> AnyReport:
    """Check whether a day's orders dropped; if so, write up where, likely causes and remedies."""
    figures = _figures(judgement, counts, "drop")
    findings = find(figures)
    narrative = Narrative(figures, findings)
    advice = model_advice(ctx, figures, findings, narrative.measured())
    report = publish(narrative.report(advice), figures.sheet)
    for file in report.files:
        ctx.deliver(file.name, file)
    return report


@agent(role="reporter", review="audit_report", when={"judgement.route": "inconclusive"})
def write_orders_notice(judgement: OrderJudgement, counts: OrderCounts) -> AnyReport:
    """Word a short notice that a day's orders are inconclusive."""
    figures = _figures(judgement, counts, "inconclusive")
    return publish(Narrative(figures).notice(), figures.sheet)


def _figures(judgement: Judgement, counts: Counts, route: Route) -> Figures:
    if judgement.route != route:
        raise OutOfScope(
            f"The day's route is {judgement.route}, and this agent is for {route}. "
            f"Give its task `when: {{TASK.route: {route}}}`."
        )
    return Figures(counts)
