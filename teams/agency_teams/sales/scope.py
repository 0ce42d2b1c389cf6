"""Filters that the goal or the data itself calls for. The report states each under its title."""

import re

from agency_kit.facts import Condition
from agency_teams.sales import vocabulary as words
from agency_teams.sales.findings import Findings
from agency_teams.sales.study import Study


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
