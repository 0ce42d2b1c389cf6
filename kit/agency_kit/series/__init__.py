"""A metric over time: which periods the data covers, and which are unusual. See docs/causes.md."""

from agency_kit.series.coverage import Coverage
from agency_kit.series.measured import Base, Finding, Id, Measured, Move, Where, member, total_of
from agency_kit.series.recorded import coverage_of, rows_metric
from agency_kit.series.timeline import Against, Judged, Timeline

__all__ = [
    "Against",
    "Base",
    "Coverage",
    "Finding",
    "Id",
    "Judged",
    "Measured",
    "Move",
    "Timeline",
    "Where",
    "coverage_of",
    "member",
    "rows_metric",
    "total_of",
]
