"""Columns that look like sales, but whose sum would count each sale several times."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from agency_kit.facts import Ledger, Span, period_of
from agency_kit.tables import CleanTable, Profile, identifier, one_row, rows_sql
from agency_teams.sales import vocabulary as words

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SAMPLE_ROWS = 20_000
_MOST_DATES = 8
_FEWEST_ORDERS = 3
_FEWEST_UNNAMED = 20
_FEWEST_MONTHS = 6


def repeated_per_order(db: DuckDBPyConnection, table: CleanTable, column: str) -> str | None:
    """The column of order numbers, if `column` repeats an order's total on each of its lines."""
    named = column in words.ORDER or words.TOTAL.is_all_of(column)
    summed = (column in words.AMOUNT or column in words.SALES) and column not in words.PRICE
    if column in words.LINE or not (named or summed):
        return None
    dated = [c.name for c in table.columns if c.type in ("date", "timestamp")][:_MOST_DATES]
    # Instalments of one invoice, or sales of one article, are equal too, but on different days.
    days = ", ".join(f"count(DISTINCT {identifier(name)}::DATE)" for name in dated) or "1"
    sample = f"FROM ({rows_sql(table)}) LIMIT {_SAMPLE_ROWS}"
    for key in (c for c in table.columns if c.name != column and _numbers_orders(c)):
        # A hash stands for the other columns, of which there may be thousands.
        used = ", ".join(map(identifier, dict.fromkeys([key.name, column, *dated])))
        several, alike, sizes = one_row(
            db,
            f"""SELECT count(*), count(*) FILTER (amounts = 1 AND days <= 1), count(DISTINCT amount)
            FROM (
                SELECT count(DISTINCT {identifier(column)}) AS amounts, least({days}) AS days,
                    max({identifier(column)}) AS amount
                FROM (SELECT DISTINCT {used}, hash(*COLUMNS(*)) FROM ({sample}))
                WHERE {identifier(key.name)} IS NOT NULL GROUP BY {identifier(key.name)}
                HAVING count(nullif({identifier(column)}, 0)) > 1)""",
        )
        # A shop with a few flat prices has equal lines too.
        enough = several >= _FEWEST_ORDERS if named else sizes >= _FEWEST_UNNAMED
        if enough and alike >= several * 0.95:
            return key.name
    return None


def _numbers_orders(column: Profile) -> bool:
    hashed = column.examples and all(re.fullmatch(r"#\w*\d", cell) for cell in column.examples)
    return bool(hashed) or (column.identifier and column.name in words.ORDER)


def runs_up(ledger: Ledger) -> bool:
    """Whether the monthly totals climb through each year as a year-to-date total would."""
    years: list[list[float]] = []
    months: list[Span] = list(dict.fromkeys(period_of(day, "month") for day in ledger.days))
    for total in (float(ledger.total(month)) for month in months):
        if not years or total < years[-1][-1]:
            years.append([])
        years[-1].append(total)
    longest = max(years, key=len)
    if len(longest) < _FEWEST_MONTHS or longest[0] <= 0:
        return False
    if len(years) == 1:
        # Without a new year to start again from, only sales that add up steadily give it away.
        steps = [(later - earlier) / longest[0] for earlier, later in pairwise(longest)]
        from_january = months[0].start.month == 1 and len(months) <= 12
        return from_january and all(0.6 < step < 1.6 for step in steps)
    restarts = all(later[0] * 3 < earlier[-1] for earlier, later in pairwise(years))
    whole = all(len(year) == 12 for year in years[1:-1]) and max(map(len, years)) <= 12
    return restarts and whole and longest[2] > longest[0] * 1.8
