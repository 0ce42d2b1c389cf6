"""The auditor, which serves every team. docs/facts.md says what it checks."""

from agency_teams.audit.auditor import audit_report

__all__ = ["audit_report"]
