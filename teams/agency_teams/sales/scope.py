"""Filters that the goal or the data itself calls for. The report states each under its title."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING

from agency import InputError
from agency_kit.facts import Condition, Ledger, period_of
from agency_kit.tables import CleanTable, Profile, identifier, literal, one_row, rows_sql
from agency_teams.sales import vocabulary as words
from agency_teams.sales.columns import Columns, family_of
from agency_teams.sales.findings import Findings
from agency_teams.sales.measures import Factors, Measures
from agency_teams.sales.study import Study
from agency_teams.sales.vocabulary import Words

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MOST_KINDS = 30
_MOST_LINES = 500
_FEWEST_MATCHES = 6
_FEWEST_PARTS = 3
_QUICK_ROWS = 200_000
_UNHEADED = re.compile(r"Column \d+")
_NAME = re.compile(r"\s[A-Z][a-z]|[^\x00-\x7f]")
_WITHIN = re.compile(r"\b(in|for|at|of|from|did|and|vs|versus|compare|only) (the |our )?$")
_SUBJECT = re.compile(r"( s)?( \w+)? (sales|revenue|profit)\b")
_WITHOUT = re.compile(
    r"\b(exclud\w+|except|without|apart|outside|other than|not|leave out|ignor\w+)"
    r"( for| from| of| in)? (the |our )?$|(除了?|除去|去掉|不含|不包括|不包含) ?$"
)


def one_kind(
    amounts: Measures, factors: Factors, settled: Collection[str], metric: str | None
) -> tuple[Condition, ...]:
    """Where rows hold actuals and budgets, or revenue and costs, only one kind may be summed."""
    found, columns = [], amounts.columns
    unnamed = len(factors) == 1 and factors[0] not in words.SALES
    texts = [c for c in columns.filled if c.type == "text" and 1 < (c.distinct or 0) <= _MOST_LINES]
    # Of "Type" and "Account", the coarser tells income from outgoings without losing any.
    mixed = (c for c in texts if unnamed and _mixes_income_and_outgoings(columns, c))
    lines = min(mixed, key=lambda column: column.distinct or 0, default=None)
    for column in (c for c in texts if c.name not in settled):
        name, count = column.name, column.distinct or 0
        # The examples spare a scan of every other column.
        seen, kept, few = column.examples, [], count <= _MOST_KINDS
        if column is lines:
            kept = amounts.metric(name, metric)
        elif few and any(v in words.ACTUAL or v in words.PLANNED for v in seen):
            kept = _actuals(name, list(filter(None, columns.values_of(name))))
        elif few and name in words.STATE and name not in words.OTHER_SUBJECT:
            kept = [v for v in columns.values_of(name) if v and words.WON.is_all_of(v)]
        measures = name in words.METRIC or _UNHEADED.fullmatch(name)
        if few and unnamed and measures and not (kept or lines):
            kept = amounts.metric(name, metric)
        if kept:
            found.append(Condition(column=name, values=tuple(kept)))
    return tuple(found)


def _actuals(column: str, values: list[str]) -> list[str]:
    """Empty unless the others are plans: "Target" and "Real" are also retailers."""
    actual = [value for value in values if value in words.ACTUAL]
    planned = [value for value in values if value in words.PLANNED]
    if column in words.SCENARIO:
        return actual if planned or any(map(words.ACTUAL.is_all_of, actual)) else []
    others = family_of(column) and not set(values) <= {*actual, *planned}
    return actual if any(map(words.PLANNED.is_all_of, planned)) and not others else []


def _mixes_income_and_outgoings(columns: Columns, column: Profile) -> bool:
    small = columns.table.accounting.used <= _QUICK_ROWS
    values = columns.values_of(column.name) if small else column.examples
    return any(words.OUTGOINGS.is_all_of(value) for value in values if value)


def check_sides(columns: Columns, factors: Factors, settled: Collection[str]) -> None:
    """A ledger may give debits and credits without a sign, and the side in a column of its own."""
    if not columns.unsigned(factors):
        return
    for column in columns.filled:
        sides = sorted(column.examples)
        if column.name in settled or len(sides) != 2 or not all(map(words.SIDES.is_all_of, sides)):
            continue
        if column.name in words.SIDE and column.name not in words.CARD:
            raise InputError(
                f'"{column.name}" marks amounts as {" or ".join(sides)}, and debits cannot be '
                "added to credits. Write one side as negative amounts, or report on one with "
                f'-p where="{column.name} = SIDE".'
            )


def without_failures(
    columns: Columns, ledger: Ledger, settled: Collection[str]
) -> tuple[Condition, ...]:
    """Rows that are no sale. A negative void row stays, as it takes a sale back."""

    def unsettled(kind: Words, under: Words = words.STATUS) -> list[Condition]:
        tests = [t for t in columns.marked(kind.is_all_of, under) if _is_own(t)]
        others = (t for t in tests if len(t.values) < len(columns.values_of(t.column)))
        return [test for test in others if test.column not in settled]

    def sign(test: Condition) -> int:
        return ledger.sheet.facts[ledger.tally(test)[1]].sign

    flags = [
        t
        for t in columns.flagged(words.STRUCK_OUT)
        if columns.all[t.column].missing or columns.all[t.column].distinct == 2
    ]
    failed = [
        *unsettled(words.NO_SALE),
        *unsettled(words.CANCELLED),
        *unsettled(words.UNBOOKED, words.STATE),
        *(test for test in flags if test.column not in settled),
    ]
    invoiced = [test.column for test in columns.marked(words.INVOICE.is_all_of)]
    bought = [test.column for test in columns.marked(words.PURCHASE.is_all_of)]
    tests = [
        *(test for test in failed if sign(test) > 0),
        # A transfer that comes in is a way to pay; one that goes out moves takings to the bank.
        *(test for test in unsettled(words.TRANSFER) if sign(test) < 0),
        *(test for test in unsettled(words.PAYMENT) if test.column in invoiced),
        *(test for test in unsettled(words.BROWSING) if test.column in bought),
    ]
    return tuple(test.model_copy(update={"operator": "not in"}) for test in tests)


def credit_notes(columns: Columns, ledger: Ledger) -> Condition | None:
    """Rows that take sales back, but are written without a sign."""
    for test in filter(_is_own, columns.marked(words.CREDIT_NOTE.is_all_of, words.KIND)):
        # Beside "Single", a "Return" is a ticket.
        others = [v for v in columns.values_of(test.column) if v and v not in test.values]
        sold = any(value in words.SALE for value in others)
        if sold and ledger.sheet.facts[ledger.tally(test)[1]].sign > 0:
            return test
    return None


def _is_own(test: Condition) -> bool:
    return test.column not in words.OTHER_SUBJECT


def named_members(
    goal: str, study: Study, others: Mapping[str, list[str]]
) -> tuple[Condition, ...]:
    """For a goal such as "tea sales in Davenport", "without the West" or "华东的销售分析".

    `others` has members of columns that are not among the study's dimensions.
    """
    text, found = words.fold(goal), []
    known = {column: study.ledger.known_members(column) for column in study.dimensions}
    candidates = [
        (column, member, name)
        for column, members in {**known, **others}.items()
        for member in members
        if (name := words.fold(member)) in text and _is_telling(name)
    ]
    # "West" is not meant in "West Virginia", and a name stands for one column only.
    spoken: dict[str, list[tuple[str, str, str]]] = {}
    for column, member, name in sorted(candidates, key=lambda each: -len(each[2])):
        edge = r"\b" * name.isascii()
        if at := re.search(f"{edge}{re.escape(name)}{edge}", text, re.ASCII):
            spoken.setdefault(column, []).append((member, text[: at.start()], text[at.end() :]))
            text = text[: at.start()] + "_" + text[at.end() :]
    for column, mentions in spoken.items():
        members = tuple(sorted(member for member, _, _ in mentions))
        if any(_WITHOUT.search(a) or re.match("[以之除]外", b) for _, a, b in mentions):
            found.append(Condition(column=column, operator="not in", values=members))
        elif goal not in words.THE_REST and any(
            _WITHIN.search(a) or _SUBJECT.match(b) or not (member + a[-1:] + b[:1]).isascii()
            for member, a, b in mentions
        ):
            found.append(Condition(column=column, values=members))
    return tuple(found)


def members_in_goal(
    db: DuckDBPyConnection, table: CleanTable, goal: str, columns: list[str]
) -> dict[str, list[str]]:
    """A large table is scanned only for a goal that seems to hold a name."""
    if not columns or (table.accounting.used > _QUICK_ROWS and not _NAME.search(goal)):
        return {}
    lists = (
        f"list(DISTINCT {cell}) FILTER (contains({literal(goal.lower())}, lower({cell})))"
        for cell in map(identifier, columns)
    )
    row = one_row(db, f"SELECT {', '.join(lists)} FROM ({rows_sql(table)})")
    return {column: sorted(found or ()) for column, found in zip(columns, row, strict=True)}


def _is_telling(name: str) -> bool:
    common = (words.ORDINARY, words.SALES, words.AMOUNT, *words.GRAINS.values())
    short = len(name) < 2 + name.isascii() or name.isdigit()
    return not short and not any(each.is_all_of(name) for each in common)


def without_totals(study: Study, findings: Findings) -> tuple[Condition, ...]:
    """Leaves out a member such as "All regions" that only adds up or averages the others."""
    span, found = study.facts[findings.headline.total].span, []
    assert span
    for column in study.dimensions:
        members = study.ledger.members(column, span)
        parts = {m: total for m, total in members.items() if not words.AVERAGE.is_all_of(m or "")}
        whole = sum(parts.values(), Decimal(0))
        derived = [
            member
            for member, total in parts.items()
            if member and abs(2 * total - whole) * 100 < abs(total)
            if member in words.TOTAL or (len(parts) > 2 and _adds_up(study.ledger, column, member))
        ]
        rest = [total for member, total in parts.items() if member not in derived]
        added = sum(rest, Decimal(0))
        # Elsewhere "Average" is more likely a grade, as between "Good" and "Poor".
        summary = derived or any(s.months_as_columns for s in study.ledger.sheet.collected.sources)
        derived += [
            member
            for member, total in members.items()
            if summary and member and member not in parts and len(rest) > 1
            if abs(total * len(rest) - added) * 100 < abs(added)
        ]
        if derived:
            found.append(Condition(column=column, operator="not in", values=tuple(derived)))
    return tuple(found)


def _adds_up(ledger: Ledger, column: str, member: str) -> bool:
    """Whether it is the sum of the others in every month, too often for that to be chance."""
    months = {period_of(day, "month") for day in ledger.days}
    ledger.split({column: months})
    pairs = {(ledger.members(column, m).get(member, Decimal(0)), ledger.total(m)) for m in months}
    halves = all(abs(2 * own - whole) * 10_000 <= abs(whole) for own, whole in pairs)
    # Where every member has a fixed share, as partners do, one may have half.
    shares = [
        {other: total / whole for other, total in ledger.members(column, month).items()}
        for month in months
        if (whole := ledger.total(month))
    ]
    varied = any(abs(s[m] - shares[0].get(m, 0)) * 1000 > 1 for s in shares for m in s)
    return halves and varied and len(pairs) >= _FEWEST_MATCHES


def check_levels(study: Study, findings: Findings, settled: Collection[str]) -> None:
    """A total beside members that overlap, as regions and their cities do, is not their sum."""
    span = study.facts[findings.headline.total].span
    assert span
    for column in study.dimensions:
        if column in settled or column in words.TRADE_NAMED:
            continue
        members = study.ledger.members(column, span)
        totals = {m: total for m, total in members.items() if m and m in words.GRAND_TOTAL}
        rest = [total for member, total in members.items() if member not in totals]
        if totals and len(rest) >= _FEWEST_PARTS and max(totals.values()) > 2 * max(rest) > 0:
            top = max(totals, key=totals.__getitem__)
            raise InputError(
                f'"{top}" in "{column}" looks like a total, but the others do not add up to it, so '
                "the sum of all would count sales more than once. Report on it alone with "
                f'-p where="{column} = {literal(top)}" or, if it is no total, on all with '
                f'-p where="{column} is not null".'
            )
