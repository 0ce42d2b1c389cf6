"""The analyst: any question about a table gets its own answer. docs/questions.md describes it."""

from agency_teams.analyst.analyst import answer_question

__all__ = ["answer_question"]
