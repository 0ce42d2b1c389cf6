"""Cleaning rules as SQL. Each function gives a SELECT of the clean columns, to put in brackets."""

from agency import Table
from agency_kit.tables.models import CleanTable, Rules


def rows_sql(clean: CleanTable) -> str:
    """The rows in use."""
    raise NotImplementedError


def clean_sql(rules: Rules, collected: Table) -> str:
    """The rows in use, derived afresh from the collected table (`RawTable.table`)."""
    raise NotImplementedError


def duplicates_sql(rules: Rules, collected: Table) -> str:
    """Each row that equals an earlier one, whether the rules keep or drop it."""
    raise NotImplementedError
