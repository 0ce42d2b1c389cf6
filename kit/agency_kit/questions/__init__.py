"""A question in plain words to a query. docs/questions.md has the rules."""

from agency_kit.questions.explanation import Explainer, Part
from agency_kit.questions.reader import Reader, read_goal
from agency_kit.questions.reading import Ask, NotReadError, Reading, Word
from agency_kit.questions.words.lexicon import Job

__all__ = [
    "Ask",
    "Explainer",
    "Job",
    "NotReadError",
    "Part",
    "Reader",
    "Reading",
    "Word",
    "read_goal",
]
