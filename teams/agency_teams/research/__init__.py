"""The research team: several sources are checked against each other. See docs/research.md."""

from agency_teams.research.checker import weigh_claims
from agency_teams.research.collector import collect_sources
from agency_teams.research.proposer import propose_claims
from agency_teams.research.reporter import write_research_report

__all__ = ["collect_sources", "propose_claims", "weigh_claims", "write_research_report"]
