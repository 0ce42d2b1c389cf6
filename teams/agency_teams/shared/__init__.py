"""Agents that serve every team."""

from agency_teams.shared.auditor import audit_report
from agency_teams.shared.reader import typed_table

__all__ = ["audit_report", "typed_table"]
