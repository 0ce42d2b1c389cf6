"""The summarizer, as an agent. Model agents get their long inputs summarized the same way."""

from agency_teams.summaries.summarizer import summarize_text

__all__ = ["summarize_text"]
