"""Agents that serve every team."""

from agency_teams.shared.auditor import audit_report

__all__ = ["audit_report"]
