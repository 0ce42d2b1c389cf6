"""Agents that serve every team."""
