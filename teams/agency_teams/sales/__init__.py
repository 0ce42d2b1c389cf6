"""The sales team: a table of sales becomes an audited report. docs/sales.md describes it."""

from agency_teams.sales.analyzer import analyze_sales
from agency_teams.sales.cleaner import clean_sales
from agency_teams.sales.collector import collect_sales
from agency_teams.sales.framer import frame_sales_question
from agency_teams.sales.reporter import write_sales_report

__all__ = [
    "analyze_sales",
    "clean_sales",
    "collect_sales",
    "frame_sales_question",
    "write_sales_report",
]
