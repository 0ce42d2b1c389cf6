"""Filters that the goal or the data itself calls for. The report states each under its title."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from agency_kit.facts import Condition, Ledger
from agency_kit.tables import CleanTable, identifier, literal, one_row, rows_sql
from agency_teams.sales import vocabulary as words
from agency_teams.sales.columns import Columns, Factors
from agency_teams.sales.findings import Findings
from agency_teams.sales.study import Study

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MOST_KINDS = 30
_QUICK_ROWS = 200_000
_NAME = re.compile(r"\s[A-Z][a-z]|[^\x00-\x7f]")
_WITHIN = re.compile(r"\b(in|for|at|of|from|did|and|vs|versus|compare|only) (the |our )?$")
_SUBJECT = re.compile(r"( s)?( \w+)? (sales|revenue|profit)\b")
_WITHOUT = re.compile(
    r"\b(exclud\w+|except|without|apart|outside|other than|not|leave out|ignor\w+)"
    r"( for| from| of| in)? (the |our )?$|(除了?|除去|去掉|不含|不包括|不包含) ?$"
)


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
    """Leaves out a member such as "All regions" that only adds up the others."""
    span, found = study.facts[findings.headline.total].span, []
    assert span
    for column in study.dimensions:
        members = study.ledger.members(column, span)
        whole = sum(members.values())
        for member, total in members.items():
            if member and abs(2 * total - whole) * 100 < abs(total) and member in words.TOTAL:
                found.append(Condition(column=column, operator="not in", values=(member,)))
    return tuple(found)
