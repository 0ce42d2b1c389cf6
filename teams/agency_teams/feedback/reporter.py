"""The reporter: a summary and ranked action items, delivered once the auditor passes them."""

from collections.abc import Sequence

from agency import Context, agent
from agency_kit.phrases import Language, Phrases
from agency_kit.reports import FACTS_FILE, AnyReport, Format, publish
from agency_teams.feedback.consulting import consult
from agency_teams.feedback.records import FeedbackAttribution, FeedbackItems, FeedbackSentiments
from agency_teams.feedback.routing import QUESTIONS


@agent(
    role="reporter",
    reads=["feedback_items"],
    review="audit_report",
    uses_model=True,
    min_confidence=0.8,
    timeout=1800,
    questions=QUESTIONS,
    deliverables=["report.html", "report.md", "items.csv", "points.csv", FACTS_FILE],
    examples=[
        "analyse this customer feedback",
        "tell me what to fix first",
        "what are users complaining about?",
        "list the main problems and recommend actions",
        "分析这些客户反馈",
        "告诉我应该先修复什么问题",
    ],
)
def write_feedback_report(
    feedback_items: FeedbackItems,
    attribution: FeedbackAttribution,
    sentiments: FeedbackSentiments,
    ctx: Context,
    language: Language | None = None,
    formats: Sequence[Format] = (),
) -> AnyReport:
    """Write a feedback report on comments and reviews: what to fix first, with quotes."""
    from agency_teams.feedback.report.advice import suggest_steps
    from agency_teams.feedback.report.evidence import Evidence
    from agency_teams.feedback.report.findings import Findings
    from agency_teams.feedback.report.narrative import Narrative

    tongue: Language = language or ("zh" if ctx.goal.language == "zh" else "en")
    findings = Findings(feedback_items, attribution, sentiments, ctx.spec.min_confidence)
    consult(ctx, lambda model: suggest_steps(model, findings, tongue))
    evidence = Evidence(findings)
    document = Narrative(findings, evidence, Phrases(__file__, tongue)).document()
    report = publish(document, evidence.sheet, evidence.files, formats)
    for file in report.files:
        ctx.deliver(file.name, file)
    return report
