"""Tables whose totals would leave out, or misplace, too much to be reported unasked."""

from math import isclose

from agency import InputError
from agency_kit.facts import Dates, Ledger, Span
from agency_kit.tables import CleanTable
from agency_teams.sales import vocabulary as words
from agency_teams.sales.findings import Findings

_MOST_UNREADABLE = 0.02
_FEWEST_UNREADABLE = 3
_MOST_UNDATED = 0.2


def check_amounts(table: CleanTable, factors: tuple[str, ...]) -> None:
    """Cells such as "1.2K" or "50 CR" are the large amounts or the refunds, and no fair sample."""
    for doubt in table.doubts:
        figures = [cell for cell in doubt.examples if any(map(str.isdigit, cell))]
        many = doubt.rows >= max(_FEWEST_UNREADABLE, table.accounting.used * _MOST_UNREADABLE)
        if doubt.kind == "unreadable" and doubt.column in factors and figures and many:
            raise InputError(
                f'{doubt.rows:,} cells of "{doubt.column}", such as "{figures[0]}", cannot be read '
                "as numbers. Write them as plain amounts or, to leave those rows out, run with "
                f'-p measure="{"*".join(factors)}".'
            )


def undated_share(ledger: Ledger, findings: Findings) -> float:
    """The part of the measure that is in rows with no date, unless those only add up the rest."""
    if "undated_sum" not in findings.inventory:
        return 0
    undated = abs(float(ledger.sheet.facts[findings.inventory["undated_sum"]].value or 0))
    dated = abs(float(ledger.total(Span(ledger.days[0], ledger.days[-1]))))
    # Unlabelled subtotals and totals come to the dated rows once for each level.
    if not undated or any(isclose(undated, dated * levels, rel_tol=1e-6) for levels in (1, 2, 3)):
        return 0
    return undated / (undated + dated)


def check_dates(dates: Dates, undated: float, table: CleanTable) -> None:
    given = f'-p date="{",".join(dates.columns)}"'
    if undated > _MOST_UNDATED:
        names = " and ".join(f'"{name}"' for name in dates.columns)
        raise InputError(
            f"Rows with {undated:.0%} of the total have no usable date in {names}. If a date is "
            "written only on the first row of its group, fill it down. To leave those rows out, "
            f"run with {given}."
        )
    years = [t for c in table.columns if c.name == dates.year for t in (c.name, *c.examples)]
    if dates.month and any(text in words.FISCAL for text in years):
        raise InputError(
            f'"{dates.year}" holds financial years, which do not show the calendar year of each '
            f'"{dates.month}". Add a column of dates or, if the year starts in January, say so '
            f"with {given}."
        )
