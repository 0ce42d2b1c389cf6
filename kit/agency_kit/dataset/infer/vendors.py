"""Products' exports, known by their columns. `vendors.toml` describes each one."""

from dataclasses import dataclass, field
from pathlib import Path

from agency_kit.dataset import words
from agency_kit.dataset.profile import Column, Profile
from agency_kit.texts import texts


@dataclass(frozen=True)
class Vendor:
    name: str = ""
    columns: list[str] = field(default_factory=list)
    order: str = ""
    time: list[str] = field(default_factory=list)
    amount: list[str] = field(default_factory=list)
    keep: dict[str, list[str]] = field(default_factory=dict)
    leave_out: dict[str, list[str]] = field(default_factory=dict)

    @property
    def reason(self) -> str:
        return f"as in an export of {self.name}"


def vendor_of(table: Profile) -> Vendor:
    """One that says nothing, if the table is no known export."""
    held = {words.fold(column.name) for column in table.columns}
    for name, entry in texts(str(Path(__file__).parent), "vendors.toml").items():
        if set(map(words.fold, entry["columns"])) <= held:
            return Vendor(name, **entry)
    return Vendor()


def first_of(table: Profile, *names: str) -> Column | None:
    """The first of these columns that the table has, and has filled."""
    held = {words.fold(column.name): column for column in table.columns if column.filled}
    return next((held[key] for key in map(words.fold, names) if key in held), None)
