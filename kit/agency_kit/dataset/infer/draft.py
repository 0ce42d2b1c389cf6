"""A description in the making, with the reason for each line."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from agency import InputError
from agency.errors import suggest
from agency_kit.dataset.description import Description, TableDescription
from agency_kit.dataset.models import Doubt, Note, Options, Proposal
from agency_kit.dataset.notes import note
from agency_kit.dataset.profile import Column, Profile

GIVEN = "as given"


@dataclass
class Draft:
    profiles: list[Profile]
    given: Description
    options: Options
    proposal: Proposal
    description: Description = field(default_factory=Description)
    reasons: dict[str, str] = field(default_factory=dict)
    notes: list[tuple[str, Note]] = field(default_factory=list)
    """Each with the path of the line that it explains. It goes if the user changes that line."""
    doubts: list[tuple[str, Doubt]] = field(default_factory=list)
    """Each with the path of the line that would settle it."""
    grouped: dict[str, Profile] = field(default_factory=dict)
    """The tables that group another's rows."""

    def table(self, name: str) -> TableDescription:
        return self.description.tables[name]

    def columns(self) -> dict[str, list[str]]:
        tables = {table.name: table for table in self.profiles} | self.grouped
        return {name: [column.name for column in table.columns] for name, table in tables.items()}

    def given_table(self, name: str) -> TableDescription:
        return self.given.tables.get(name) or TableDescription()

    def set(self, table: str, line: str, value: object, reason: str) -> None:
        setattr(self.table(table), line, value)
        self.reasons[f"tables.{table}.{line}"] = reason

    def note(
        self,
        path: str,
        wording: str,
        column: Column,
        values: Iterable[object] = (),
        *,
        kind: str = "",
        assumed: bool = False,
    ) -> None:
        made = note(wording, column.home, column.name, values, kind=kind, assumed=assumed)
        self.notes.append((path, made))

    def find(self, name: str, option: str, first: Iterable[Profile] = ()) -> Column:
        """The column that a parameter names, perhaps as `table.column`."""
        wanted = name.strip().strip("\"'")
        for table in [*first, *self.profiles]:
            prefix, _, rest = wanted.partition(".")
            own = prefix.casefold() in (table.name, table.title.casefold())
            if column := table.column(wanted) or (table.column(rest.strip('"')) if own else None):
                return column
        known = {column.name for table in self.profiles for column in table.columns}
        raise InputError(f'There is no column "{wanted}" for -p {option}. {suggest(wanted, known)}')


def quoted(names: Iterable[str], joint: str = "and") -> str:
    *first, last = [f'"{name}"' for name in names][:12]
    return f"{', '.join(first)} {joint} {last}" if first else last


def examples(column: Column) -> str:
    return ", ".join(str(value)[:40] for value, _ in column.counts.most_common(3)) or "empty cells"
