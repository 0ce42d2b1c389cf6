"""Every number in a report is a fact: a value with a definition that an auditor can recompute.

docs/facts.md describes the kinds and the placeholders. Importing this loads no data library.
"""

from agency_kit.facts.claims import PLACEHOLDER, Claims, TemplateError
from agency_kit.facts.conditions import find_column, parse_conditions
from agency_kit.facts.definitions import (
    MAIN,
    Attachment,
    CrossChecked,
    Dataset,
    Dates,
    Fact,
    FactSheet,
    Measure,
    Question,
    Series,
    Word,
)
from agency_kit.facts.ledger import Ledger
from agency_kit.facts.queries import queries_of
from agency_kit.facts.recorder import Answer, Recorder
from agency_kit.metrics.query import Condition
from agency_kit.phrases import Language
from agency_kit.spans import DAY, PER_YEAR, REAL_DAYS, Cadence, Grain, Span, period_of, periods_in

__all__ = [
    "DAY",
    "MAIN",
    "PER_YEAR",
    "PLACEHOLDER",
    "REAL_DAYS",
    "Answer",
    "Attachment",
    "Cadence",
    "Claims",
    "Condition",
    "CrossChecked",
    "Dataset",
    "Dates",
    "Fact",
    "FactSheet",
    "Grain",
    "Language",
    "Ledger",
    "Measure",
    "Question",
    "Recorder",
    "Series",
    "Span",
    "TemplateError",
    "Word",
    "find_column",
    "parse_conditions",
    "period_of",
    "periods_in",
    "queries_of",
]
