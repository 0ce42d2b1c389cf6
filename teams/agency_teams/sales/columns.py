"""A clean table's columns, and which of them divide or mark its rows."""

import re
from collections.abc import Callable, Sequence

from agency_kit.facts import Condition, find_column
from agency_kit.tables import Ask, CleanTable, Profile
from agency_teams.sales import vocabulary as words
from agency_teams.sales.brief import Brief
from agency_teams.sales.vocabulary import Words, fold

_MOST_MEMBERS = 20_000
_FEW_MEMBERS = 60
_MOST_STATUSES = 20


class Columns:
    def __init__(
        self,
        table: CleanTable,
        brief: Brief,
        goal: str,
        ask: Ask,
        values_of: Callable[[str], list[str | None]],
    ) -> None:
        self.values_of = values_of
        self.table, self.brief, self.goal, self.ask = table, brief, goal, ask
        self.file = table.raw.sources[0].name
        self.all = {column.name: column for column in table.columns}
        self.filled = [c for c in table.columns if c.missing < table.accounting.used]

    def settle(self, key: str, what: str, options: Sequence[str]) -> str:
        if len(options) == 1:
            return options[0]
        listed = ", ".join(f'"{option}"' for option in options[:-1]) + f' and "{options[-1]}"'
        count = "two" if len(options) == 2 else "several"
        return self.ask(
            key, f"{self.file} has {count} {what}, {listed}. Which one counts?", options
        )

    def listed(self, given: str, separator: str, option: str) -> list[Profile]:
        whole = any(given.strip().casefold() == name.casefold() for name in self.all)
        names = [given] if whole else re.split(separator, given)
        return [self.all[find_column(name, self.all, option)] for name in names]

    def marked(
        self, is_mark: Callable[[str], bool], under: Words = words.STATUS
    ) -> list[Condition]:
        """Tests for the rows that have such a status."""
        marks = [c for c in self.filled if c.type == "text" and c.name in under]
        found = {
            column.name: [v for v in self.values_of(column.name) if v and is_mark(v)]
            for column in marks
            if (column.distinct or 0) <= _MOST_STATUSES
        }
        return [Condition(column=c, values=tuple(v)) for c, v in found.items() if v]

    def unsigned(self, names: Sequence[str]) -> bool:
        """Whether there are such columns, and none of them has a negative value."""
        return bool(names) and all(float(self.all[name].min or 0) >= 0 for name in names)

    def flagged(self, kind: Words) -> list[Condition]:
        """Tests for the rows that say yes in a column such as "Cancelled"."""
        flags = [c for c in self.filled if (c.distinct or 0) <= 2 and kind.is_all_of(_bare(c.name))]
        flags = [c for c in flags if c.type != "integer" or c.min == "0"]
        found = {c.name: tuple(filter(words.YES.is_all_of, c.examples)) for c in flags}
        return [Condition(column=name, values=values) for name, values in found.items() if values]

    def dimensions(self, taken: Sequence[str], most: int) -> list[str]:
        if self.brief.by:
            return self.brief.by
        usable = [c for c in self.filled if c.name not in taken and self._divides(c)]
        chosen = [column.name for column in usable if column.name in self.brief.named]
        for family in words.FAMILIES:
            members = [c for c in usable if family_of(c.name) is family]
            if members and not any(column.name in chosen for column in members):
                chosen.append(min(members, key=lambda c: _standing(c, family)).name)
        labelled = [n for n in chosen if n in self.brief.named or not self.all[n].identifier]
        chosen = labelled if len(labelled) > 1 else chosen
        unnamed = [c for c in usable if not family_of(c.name) and c.name not in chosen]
        few = [c.name for c in unnamed if (c.distinct or 0) <= _FEW_MEMBERS and not c.identifier]
        # "FALSE has the largest rise" tells a reader nothing.
        few = [n for n in few if {e.lower() for e in self.all[n].examples} != {"true", "false"}]
        return [*chosen, *few][:most]

    def labels(self, taken: Sequence[str]) -> list[str]:
        """The other columns of places, products and the like, whose members a goal may name."""
        texts = [c for c in self.filled if c.type == "text" and c.name not in taken]
        return [column.name for column in texts if family_of(column.name) and self._divides(column)]

    def _divides(self, column: Profile) -> bool:
        name, distinct = column.name, column.distinct or 0
        calendar = (words.YEAR, words.QUARTER, words.MONTH, words.WEEK, words.DAY_OF_MONTH)
        if any(name in names for names in (*calendar, words.NOT_A_DIMENSION, words.CURRENCY)):
            return False
        if column.identifier and name in words.ORDER:
            return False
        # Numbers under "Customer" say which, and under "Customers" how many.
        named = any(names.is_all_of(name) for names in dimension_words())
        coded = column.identifier or (named and not fold(name).endswith("s"))
        labels = column.type == "text" or (column.type == "integer" and coded and family_of(name))
        repeats = distinct <= min(_MOST_MEMBERS, self.table.accounting.used * 0.75)
        return bool(labels) and distinct > 1 and repeats


def dimension_words() -> list[Words]:
    return [group for family in words.FAMILIES for group in family]


def _bare(flag: str) -> str:
    return re.sub(r"^(is |was |order |是否)+| (flag|yn|y n)$", "", fold(flag))


def family_of(name: str) -> tuple[Words, ...] | None:
    return next((f for f in words.FAMILIES if any(name in group for group in f)), None)


def _standing(column: Profile, family: tuple[Words, ...]) -> tuple[int, ...]:
    """Lower is better: names before codes, and few members before many."""
    place = next(index for index, group in enumerate(family) if column.name in group)
    distinct = column.distinct or 0
    return column.identifier or column.type != "text", distinct > _FEW_MEMBERS, place, distinct


def plainest(names: list[str]) -> list[str]:
    """Of "Sales" and "Sales EUR", the first. Net comes before gross, and actual before others."""
    if any(name in words.NET for name in names):
        names = [name for name in names if name not in words.GROSS] or names
    names = [name for name in names if name in words.ACTUAL] or names
    parts = {name: set(fold(name).split()) for name in names}
    plain = [n for n in names if all(parts[n] < parts[other] for other in names if other != n)]
    return plain or names
