"""Agents that serve every team."""

from agency_teams.shared.auditor import audit_report
from agency_teams.shared.reader import as_parquet

__all__ = ["as_parquet", "audit_report"]
