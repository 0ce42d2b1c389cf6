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
        "write a report with charts",
        "analyse the sales data and summarise it for management",
        "why did revenue fall in Q3?",
        "what drove the growth in turnover last year?",
        "explain the drop in sales and what caused it",
        "how are sales doing?",
        "how did we do last month compared with the year before?",
        "compare this quarter's revenue with the previous quarter",
        "show the sales trend and seasonality over time",
        "detect anomalies, outliers, spikes and dips in monthly revenue",
        "which months stand out or look odd?",
        "prepare a weekly sales report for the operations team",
        "give me a quarterly business review for the board",
        "make an executive summary of year-to-date performance",
        "break down sales by region, store, product, category, channel or customer",
        "which stores and products grew or declined the most?",
        "plot, graph or visualise monthly totals",
        "calculate MoM, QoQ and YoY changes and growth rates",
        "report on units sold, sales volume, income, margin or profit",
        "highlight the biggest movers and the key drivers",
        "give an overview with insights and recommend actions",
        "how are takings, bookings, shipments, GMV and subscriptions developing?",
        "which customers or clients account for the decline?",
        "which customers bought or spent the most?",
        "summarise these orders, invoices or transactions by month with charts",
        "which SKUs, brands, branches, dealers or reps sold best?",
        "请处理销售数据，找出同比和环比的异常波动",
        "生成一份包含图表的报告",
        "整理一份上季度的销售分析",
        "为什么第三季度收入下降了？",
        "分析销售额下滑或增长的原因",
        "上个月卖得怎么样？业绩如何？",
        "看看营业额的趋势和走势",
        "哪些月份的销量不正常？",
        "给管理层写一份经营分析月报",
        "做一份销售周报给运营团队",
        "按地区、门店、品类、产品和渠道拆解营收",
        "对比今年和去年同期的销售情况",
        "画图展示每月销售变化",
        "总结年度销售表现并给出建议",
        "哪些产品和城市的增幅或降幅最大？",
        "各大区、经销商的流水、出货量和发货量怎么样？",
        "哪些客户的采购额下滑了？",
        "最近生意如何，成交额、利润、毛利和销售量有什么变化？",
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
