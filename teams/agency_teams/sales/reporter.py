"""The reporter: findings become a report, which is delivered once the auditor passes it."""

import json
from collections.abc import Sequence

from agency import Context, InputError, agent
from agency_kit.facts import FactSheet
from agency_kit.reports import FACTS_FILE, AnyReport, Format, publish
from agency_teams.sales.consultant import Consultant
from agency_teams.sales.findings import Findings, SalesAnalysis
from agency_teams.sales.report.narrative import compose
from agency_teams.sales.routing import QUESTIONS


@agent(
    role="reporter",
    uses_model=True,
    timeout=600,
    reads_in_place=True,
    review="audit_report",
    deliverables=["report.html", "report.md", FACTS_FILE],
    questions=QUESTIONS,
    examples=[
        "find unusual month-on-month and year-on-year swings in sales",
        "write a sales report with charts",
        "why did revenue fall in Q3?",
        "生成一份销售分析报告",
        "为什么第三季度收入下降了？",
    ],
)
def write_sales_report(
    analysis: SalesAnalysis, ctx: Context, formats: Sequence[Format] = ()
) -> AnyReport:
    """Write a sales report with charts: trends, unusual swings in revenue and their drivers."""
    if not analysis.dataset:
        raise InputError(
            "An earlier version made this analysis. Make it again with "
            "`agency retry RUN --from analyze_sales`."
        )
    sheet = FactSheet(described=analysis.dataset, **json.loads(analysis.sheet.read_bytes()))
    findings = Findings.model_validate_json(analysis.findings.read_bytes())
    report = publish(compose(findings, sheet, Consultant(ctx)), sheet, formats=formats)
    for file in report.files:
        ctx.deliver(file.name, file)
    return report
