"""The reporter: findings become a report, which is delivered once the auditor passes it."""

from collections.abc import Sequence

from agency import Context, agent
from agency_kit.phrases import Language, Phrases
from agency_kit.reports import FACTS_FILE, AnyReport, Format, publish
from agency_teams.research.corpus import ResearchCorpus, ResearchFindings
from agency_teams.research.narrative import Narrative
from agency_teams.research.record import Record
from agency_teams.research.routing import QUESTIONS


@agent(
    role="reporter",
    timeout=600,
    review="audit_report",
    deliverables=["report.html", "report.md", "claims.csv", FACTS_FILE],
    questions=QUESTIONS,
    examples=[
        "cross-check these sources",
        "fact-check the claims in these documents",
        "do these sources agree or disagree?",
        "where do the documents contradict each other?",
        "compare these articles and list contradictions, conflicts and discrepancies",
        "are the papers consistent with one another?",
        "which claims are supported, corroborated or disputed by the other sources?",
        "verify the press release's statements against the other documents",
        "research this question across the sources and cite the evidence",
        "cross-reference the PDFs and web pages for inconsistencies",
        "check these accounts against each other",
        "does anyone else back up what the whitepaper or study says?",
        "do the filings, memos, minutes, transcripts and testimony match or tell the same story?",
        "show the agreement, disagreement, mismatches and consensus",
        "reconcile the competing versions",
        "which assertions hold up, and which are unverified or unsupported?",
        "交叉核对这些来源",
        "逐条比对这几份研报和白皮书的结论与观点，标明佐证、分歧和孤证",
        "交叉验证这几份资料",
        "这些文档的说法是否一致？",
        "找出这几篇文章互相矛盾、冲突或有出入的地方",
        "核实这些材料中的论断是否属实",
        "比对多个信息源，做事实核查",
        "哪些说法得到其他来源的印证？",
        "根据这些文献调研这个问题并给出证据",
        "这几份报道、论文、纪要和合同对得上吗？哪些站得住，哪些只是一家之言？",
    ],
)
def write_research_report(
    findings: ResearchFindings, corpus: ResearchCorpus, ctx: Context, formats: Sequence[Format] = ()
) -> AnyReport:
    """Cross-check sources: report which claims are supported, contradicted or single-source."""
    language: Language = "zh" if ctx.goal.language == "zh" else "en"
    sources = corpus.read()
    record = Record(sources, findings, ctx.goal.language, ctx.scratch)
    report = publish(
        Narrative(record, Phrases(__file__, language)).compose(findings, sources),
        record.sheet,
        formats=formats,
    )
    for file in report.files:
        ctx.deliver(file.name, file)
    return report
