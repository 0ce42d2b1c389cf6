"""The built-in teams."""

SCHEMA_PACKAGES = ["agency_kit", "agency_teams"]
"""Their files alone decide the agents' schemas, which are kept until one changes."""
