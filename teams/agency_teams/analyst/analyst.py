"""The analyst: a question and described data become an answer, delivered once it is audited."""

from datetime import date

from agency import Context, File, agent
from agency_kit.dataset import Described
from agency_kit.reports import FACTS_FILE, Format
from agency_kit.tools import sql
from agency_teams.analyst.output import AnyAnswers, Change
from agency_teams.analyst.routing import QUESTIONS


@agent(
    role="analyzer",
    uses_model=True,
    timeout=1800,
    tools=sql.TOOLS,
    reads_in_place=True,
    review="audit_report",
    deliverables=["report.html", "report.md", "answer.csv", FACTS_FILE],
    questions=QUESTIONS,
    examples=[
        "what is the average order value by segment?",
        "who are the top 10 customers by revenue?",
        "how many tickets were opened each month?",
        "各地区的销售额和利润是多少？",
    ],
)
def answer_question(
    described: Described,
    ctx: Context,
    question: str = "",
    query: File | None = None,
    period: str | None = None,
    as_of: date | None = None,
    against: str | None = None,
    formats: list[Format] = [],  # noqa: B006
    change: Change | None = None,
) -> AnyAnswers:
    """Answer a question about a table: totals, averages, counts, rankings, shares, comparisons."""
    from agency_teams.analyst.inquiry import Inquiry
    from agency_teams.analyst.report import write

    inquiry = Inquiry(described, ctx, as_of or ctx.now.date())
    text = question or ctx.goal.text
    if change:
        found = inquiry.changed(change)
    else:
        found = inquiry.given(text, query) if query else inquiry.read(text, period, against)
    answers = write(found, inquiry.settled(found), ctx, formats, inquiry.glossary)
    for file in answers.files:
        ctx.deliver(file.name, file)
    return answers
