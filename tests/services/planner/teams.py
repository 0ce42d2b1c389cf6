"""Specs of four teams and the agents that they share. The planner never calls them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel

from agency import Database, File, Kind, Table, Verdict, agent

Report = Annotated[File, Kind("report")]
RawSales = Annotated[Table, Kind("sales.raw")]
CleanSales = Annotated[Table, Kind("sales.clean")]
SalesAnalysis = Annotated[File, Kind("sales.analysis")]
Comments = Annotated[Table, Kind("feedback.comments")]
Modules = Annotated[File, Kind("feedback.modules")]
Moods = Annotated[File, Kind("feedback.sentiment")]
Claims = Annotated[File, Kind("research.claims")]
Evidence = Annotated[File, Kind("research.evidence")]
REPORTS = {"deliverables": ["report.html", "report.md"], "review": "audit_report"}


class Route(BaseModel):
    route: Literal["drop", "no_drop", "inconclusive"]


OrderCheck = Annotated[Route, Kind("orders.check")]


@agent(examples=["read this spreadsheet", "collect the sales data", "读取这个表格"])
def collect_sales(files: list[File], sheet: str | None = None) -> RawSales:
    """Read CSV, Excel or Parquet files into one table."""


@agent(examples=["clean the data and remove duplicates", "清洗数据"])
def clean_sales(raw: RawSales) -> CleanSales:
    """Fix types, mark missing values and find duplicate rows. It never forecasts a value."""


@agent(
    examples=[
        "find unusual month-on-month and year-on-year swings in sales",
        "why did revenue fall?",
        "which products sold best?",
        "how is turnover developing?",
        "how are profit and the business doing, by product?",
        "which stores and products grew?",
        "找出销售额的异常波动",
        "为什么收入下降了",
        "分析经营、营收、业绩和销量的趋势",
    ],
    deliverables=["monthly.csv"],
)
def analyze_sales(table: CleanSales, period: str | None = None) -> SalesAnalysis:
    """Compare sales or revenue with earlier periods, and find the swings and their drivers."""


@agent(examples=["write a sales report for {audience}", "生成销售报告并给出建议"], **REPORTS)
def report_sales(
    analysis: SalesAnalysis, audience: Literal["management", "operations"] = "management"
) -> Report:
    """Write a sales report with charts."""


@agent(writes="items", examples=["extract the topics of these comments"])
def extract_feedback(comments: File, modules: File | None = None) -> Comments:
    """Give each customer comment its module and a quote."""


@agent(reads=["items"], examples=["what do customers complain about?", "用户在抱怨和投诉什么"])
def attribute_feedback(items: Table) -> Modules:
    """Count complaints by module and rate their severity."""


@agent(reads=["items"], examples=["what is the sentiment of these reviews?", "分析评论的情感"])
def score_sentiment(items: Table) -> Moods:
    """Tell positive comments from negative ones."""


@agent(
    examples=[
        "Analyse this customer feedback and tell me what to fix first",
        "summarise the complaints and recommend actions",
        "分析客户反馈，告诉我先改什么",
        "总结用户评论和反馈，给出改进建议",
    ],
    **REPORTS,
)
def report_feedback(modules: Modules, sentiment: Moods) -> Report:
    """Write a summary of customer feedback with ranked action items."""


@agent(examples=["did orders drop yesterday?", "昨天的订单量下降了吗", "检查订单是否正常"])
def check_orders(database: Database) -> OrderCheck:
    """Compare a day's orders with the same weekday's normal range."""


@agent(
    examples=[
        "See whether orders dropped yesterday; if so write up the causes and remedies and send "
        "them to me"
    ],
    when={"check.route": "drop"},
    **REPORTS,
)
def report_orders(check: OrderCheck) -> Report:
    """Write up a drop in orders, with causes and remedies."""


@agent(examples=["list the claims in these documents"])
def propose_claims(sources: list[File]) -> Claims:
    """Propose claims with quotes from several sources."""


@agent(
    examples=["cross-check these sources", "交叉验证这些资料的说法", "where do they contradict?"]
)
def challenge_claims(claims: Claims) -> Evidence:
    """Look for support and contradiction in every source."""


@agent(examples=["research this question in the documents", "这些资料有没有矛盾"], **REPORTS)
def report_research(evidence: Evidence) -> Report:
    """Report which claims are supported, contradicted or single-source."""


@agent(examples=["audit the report", "核对报告中的数字"])
def audit_report(output: Any) -> Verdict:
    """Recheck every number in a report against the data."""


@agent(
    examples=[
        "send it to {to}",
        "email {to} the report",
        "share it with {to}",
        "把报告发给{to}",
        "发{to}",
    ],
    effects=True,
    approval=True,
)
def send_mail(report: Report, to: list[str]) -> str:
    """Send a report by email."""


@agent(examples=["archive it", "归档"], effects=True, idempotent=True)
def archive_report(report: Report, archive: str = "archive") -> str:
    """Archive a report in a folder or an object store."""


@agent(examples=["count the words"])
def count_words(text: str) -> int:
    """Count the words in a text."""
