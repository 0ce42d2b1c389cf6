"""The reporters: a drop is written up, and a day that cannot be judged gets a short notice."""

from collections.abc import Sequence

from agency import Context, OutOfScope, agent
from agency_kit.metrics import Engine
from agency_kit.reports import FACTS_FILE, AnyReport, Format, publish
from agency_kit.tools import sql
from agency_teams.orders.advice import model_advice
from agency_teams.orders.baseline import Route
from agency_teams.orders.counts import OrderCounts
from agency_teams.orders.figures import Figures
from agency_teams.orders.findings import dimensions_of, find
from agency_teams.orders.judge import Judgement, OrderJudgement
from agency_teams.orders.narrative import Narrative
from agency_teams.orders.routing import QUESTIONS


@agent(
    role="reporter",
    review="audit_report",
    deliverables=["report.html", "report.md", FACTS_FILE],
    when={"judgement.route": "drop"},
    uses_model=True,
    tools=sql.TOOLS,
    timeout=1800,
    reads_in_place=True,
    questions=QUESTIONS,
    examples=[
        "see whether orders dropped yesterday",
        "if so write up the causes and remedies",
        "看看昨天的订单有没有下降",
        "如果下降了，写出原因和改进措施",
    ],
)
def write_orders_report(
    judgement: OrderJudgement, counts: OrderCounts, ctx: Context, formats: Sequence[Format] = ()
) -> AnyReport:
    """Check whether a day's orders dropped; if so, write up where, likely causes and remedies."""
    _check_route(judgement, "drop")
    with Engine(counts.dataset, ctx) as engine:
        figures = Figures(counts, engine)
        findings = find(figures, dimensions := dimensions_of(figures))
        narrative = Narrative(figures, dimensions, findings)
        document = narrative.report(model_advice(ctx, figures, findings, narrative.measured()))
    report = publish(document, figures.sheet, formats=formats)
    for file in report.files:
        ctx.deliver(file.name, file)
    return report


@agent(
    role="reporter",
    review="audit_report",
    when={"judgement.route": "inconclusive"},
    tools=sql.TOOLS,
    reads_in_place=True,
)
def write_orders_notice(judgement: OrderJudgement, counts: OrderCounts, ctx: Context) -> AnyReport:
    """Word a short notice that a day's orders are inconclusive."""
    _check_route(judgement, "inconclusive")
    with Engine(counts.dataset, ctx) as engine:
        figures = Figures(counts, engine)
        return publish(Narrative(figures).notice(), figures.sheet)


def _check_route(judgement: Judgement, route: Route) -> None:
    if judgement.route != route:
        raise OutOfScope(
            f"The day's route is {judgement.route}, and this agent is for {route}. "
            f"Give its task `when: {{TASK.route: {route}}}`."
        )
