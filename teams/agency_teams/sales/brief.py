"""What the goal and the options ask for, read against the collected table's columns."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agency_kit.facts import Grain, Language, find_column
from agency_teams.sales import vocabulary as words
from agency_teams.sales.vocabulary import fold

Audience = Literal["management", "operations"]
AskedGrain = Literal["week", "month", "quarter"]


class Brief(BaseModel):
    model_config = ConfigDict(defer_build=True)

    language: Language = "en"
    audience: Audience = "management"
    grain: Grain | None = None
    """As an option gave it, in which case the data must allow it."""
    grains: list[Grain] = []
    """As the goal's words suggest."""
    direction: Literal[-1, 0, 1] = 0
    """The goal asks about a fall or a rise."""
    ranking: bool = False
    """The goal asks which members are largest."""
    by: list[str] = []
    named: list[str] = []
    """The columns that the goal speaks of, by their own names or by other words for them."""
    absent: list[str] = []
    """What the goal asks about that no column seems to hold, or that totals do not show."""


def read_brief(
    goal: str,
    columns: list[str],
    *,
    language: Language = "en",
    audience: Audience | None = None,
    grain: AskedGrain | None = None,
    by: str | None = None,
) -> Brief:
    listed = [by] if by in columns else re.split("[,，、]", by or "")
    why = re.sub(r"(?i)(break|drill)\w* (\w+ )?down", "", goal) if goal in words.WHY else ""
    falls, rises = why in words.FALL, why in words.RISE
    return Brief(
        language=language,
        audience=audience or ("operations" if goal in words.OPERATIONS else "management"),
        grain=grain,
        grains=[name for name, said in words.GRAINS.items() if goal in said],
        direction=0 if falls == rises else -1 if falls else 1,
        ranking=goal in words.RANKING,
        by=list(dict.fromkeys(find_column(n, columns, "by") for n in listed if n and n.strip())),
        named=_named_columns(goal, columns),
        absent=([] if by else _absent(goal, columns)) + _beyond(goal, columns),
    )


def mentions(goal: str, name: str) -> bool:
    pattern = rf"(?<![a-z0-9]){re.escape(fold(name))}s?(?![a-z0-9])"
    return len(fold(name)) > 1 and bool(re.search(pattern, fold(goal)))


def _absent(goal: str, columns: list[str]) -> list[str]:
    families = dict(zip(words.FAMILY_NAMES, words.FAMILIES, strict=True))
    columns = [column for column in columns if column not in words.RATE]
    topics = {"profit": (words.PROFIT,), **(families if goal in words.SPLIT else {})}
    return [
        topic
        for topic, groups in topics.items()
        if any(goal in group for group in groups)
        and not any(column in group for group in groups for column in columns)
    ]


def _beyond(goal: str, columns: list[str]) -> list[str]:
    planned = goal in words.PLANNED and any(column in words.PLANNED for column in columns)
    return ["ratios"] * (goal in words.RATIOS) + ["plan"] * planned


def _named_columns(goal: str, columns: list[str]) -> list[str]:
    named = [column for column in columns if mentions(goal, column)]
    groups = [words.PROFIT, words.COST, *(group for family in words.FAMILIES for group in family)]
    asked = [group for group in groups if goal in group]
    asked += [words.QUANTITY] * (goal in words.VOLUME)
    for group in asked:
        if not any(column in group for column in named):
            named += [column for column in columns if column in group]
    return list(dict.fromkeys(named))
