"""A query to SQL to figures. docs/metrics.md has the rules."""

from agency_kit.metrics.engine import Engine
from agency_kit.metrics.query import (
    QUERY_FILE,
    Comparison,
    Condition,
    Figure,
    Order,
    Part,
    Query,
    Show,
    Split,
    Threshold,
)
from agency_kit.metrics.result import Label, Result, Row

__all__ = [
    "QUERY_FILE",
    "Comparison",
    "Condition",
    "Engine",
    "Figure",
    "Label",
    "Order",
    "Part",
    "Query",
    "Result",
    "Row",
    "Show",
    "Split",
    "Threshold",
]
