"""A measure over time: which periods the data covers, and which of them are unusual."""

from agency_kit.series.coverage import Coverage
from agency_kit.series.outliers import judge

__all__ = ["Coverage", "judge"]
