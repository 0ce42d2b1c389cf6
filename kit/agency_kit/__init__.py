"""A library for teams: tables, facts, charts and reports."""
