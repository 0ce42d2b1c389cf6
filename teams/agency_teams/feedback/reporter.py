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
        "what needs fixing urgently?",
        "what are users complaining about?",
        "summarise the app store reviews",
        "what do people say, think, like or dislike?",
        "find the main themes, topics and pain points in the comments",
        "triage the support tickets and rank the top issues",
        "go through the open-ended survey responses and NPS comments",
        "why are our users unhappy, angry or dissatisfied?",
        "list the features with complaints, bugs and requests",
        "write a VoC report with quotes",
        "prioritise the problems and list action items",
        "what should we improve, going by the reviews?",
        "classify, sort or categorise the feedback by module and sentiment",
        "how do guests feel: satisfied, positive or negative?",
        "what do buyers, players, patients or employees love, hate, praise or gripe about?",
        "what are the concerns, opinions and mood of reviewers and respondents?",
        "what do our customers want, wish for or struggle with?",
        "are they happy or frustrated, going by the ratings, remarks and questionnaire?",
        "which helpdesk tickets or bug reports should go on the backlog or roadmap?",
        "what do testers and students keep asking for, mentioning or moaning about?",
        "分析这些客户反馈",
        "告诉我应该先修复、优先解决什么问题",
        "告诉我先改什么、先修哪里、最该处理哪个",
        "用户都在抱怨、吐槽什么？",
        "总结应用商店的评论和评价",
        "找出差评的主要原因和痛点",
        "整理客服工单和投诉，按严重程度排优先级",
        "归纳问卷里的意见和留言的主题",
        "哪些功能模块最需要改进？",
        "顾客对什么满意，对什么不满？口碑怎么样？",
        "写一份用户反馈报告，附上原话和改进建议",
        "给评论分类并做情感分析",
        "这些评论里大家最不满意、最喜欢的是什么？",
        "提取问题，归因并分析情绪",
        "买家、住客、玩家、学员和员工的好评与差评，夸什么、骂什么？",
        "提炼调查问卷开放题的诉求、槽点和态度，列出整改顺序",
        "哪些问题被反复提到？",
        "客诉、售后、退订退货备注和客服记录里的正负面情绪、满意度如何？",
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
