"""Filters that the goal or the data itself calls for. The report states each under its title."""

import re
from collections.abc import Collection

from agency_kit.facts import Condition, Ledger
from agency_teams.sales import vocabulary as words
from agency_teams.sales.columns import Columns, Factors
from agency_teams.sales.findings import Findings
from agency_teams.sales.study import Study

_MOST_KINDS = 30


def one_kind(
    columns: Columns, factors: Factors, settled: Collection[str], metric: str | None
) -> tuple[Condition, ...]:
    """Where rows hold actuals and budgets, or revenue and costs, only one kind may be summed."""
    found = []
    for column in columns.filled:
        name, count = column.name, column.distinct or 0
        if column.type != "text" or name in settled or not 1 < count <= _MOST_KINDS:
            continue
        # The examples spare a scan of every other column.
        seen, kept = column.examples, []
        if any(v in words.ACTUAL or v in words.PLANNED for v in seen):
            values = list(filter(None, columns.values_of(name)))
            if any(map(words.PLANNED.is_all_of, values)) or name in words.SCENARIO:
                kept = [value for value in values if value in words.ACTUAL]
        elif name in words.METRIC and len(factors) == 1 and factors[0] not in words.SALES:
            kept = columns.metric(name, metric)
        if kept:
            found.append(Condition(column=name, values=tuple(kept)))
    return tuple(found)


def without_failures(
    columns: Columns, ledger: Ledger, settled: Collection[str]
) -> tuple[Condition, ...]:
    """A void or failed row is no sale, unless it is negative and so takes one back."""
    return tuple(
        test.model_copy(update={"operator": "not in"})
        for test in columns.marked(words.NO_SALE.is_all_of)
        if test.column not in settled
        if ledger.sheet.facts[ledger.tally(test)[1]].sign > 0
        if len(test.values) < len(columns.values_of(test.column))
    )


def named_members(goal: str, study: Study) -> tuple[Condition, ...]:
    """For a goal such as "sales in Davenport" or "华东的销售分析"."""
    text = words.fold(goal)
    if goal in words.EXCLUDING:
        return ()
    for column in study.dimensions:
        named = []
        for member in study.ledger.known_members(column):
            name = words.fold(member)
            if len(name) < 2 + name.isascii() or name not in text or name.isdigit():
                continue
            if any(
                common.is_all_of(name) for common in (words.ORDINARY, words.SALES, words.AMOUNT)
            ):
                continue
            placed = rf"\b(?:in|for|at|of|from|did|and|vs) (?:the |our )?{re.escape(name)}\b"
            if not name.isascii() or re.search(
                rf"{placed}|\b{re.escape(name)} (?:sales|revenue)", text
            ):
                named.append(member)
        if named:
            return (Condition(column=column, values=tuple(named)),)
    return ()


def without_totals(study: Study, findings: Findings) -> tuple[Condition, ...]:
    """Leaves out a member such as "All regions" that only adds up the others."""
    span, found = study.facts[findings.headline.total].span, []
    assert span
    for column in study.dimensions:
        members = study.ledger.members(column, span)
        for member, total in members.items():
            rest = sum(members.values()) - total
            if member and member in words.TOTAL and abs(total - rest) * 100 < abs(total):
                found.append(Condition(column=column, operator="not in", values=(member,)))
    return tuple(found)
