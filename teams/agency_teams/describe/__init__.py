"""The agent that every table team starts with. docs/datasets.md describes it."""

from agency_teams.describe.describer import describe_dataset, write_description

__all__ = ["describe_dataset", "write_description"]
