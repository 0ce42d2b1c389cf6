"""Why a figure changed: the segments behind it, and bridges that add up. See docs/causes.md."""

from agency_kit.causes.bridge import Bridge, Bridges, Step
from agency_kit.causes.explaining import (
    Cause,
    against_expected,
    causes_against_expected,
    causes_csv,
    find_causes,
)
from agency_kit.causes.periods import Periods, history_of

__all__ = [
    "Bridge",
    "Bridges",
    "Cause",
    "Periods",
    "Step",
    "against_expected",
    "causes_against_expected",
    "causes_csv",
    "find_causes",
    "history_of",
]
