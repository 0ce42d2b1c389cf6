"""The feedback team: comments become ranked action items. docs/feedback.md describes it."""

from agency_teams.feedback.attribution import attribute_feedback
from agency_teams.feedback.collector import collect_feedback
from agency_teams.feedback.extractor import extract_feedback
from agency_teams.feedback.reporter import write_feedback_report
from agency_teams.feedback.sentiment import judge_feedback_sentiment

__all__ = [
    "attribute_feedback",
    "collect_feedback",
    "extract_feedback",
    "judge_feedback_sentiment",
    "write_feedback_report",
]
