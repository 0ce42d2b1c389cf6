"""A filter as a user types it, such as `City = oslo and Date >= 2024-01-01`, as SQL."""

from datetime import date
from decimal import Decimal, InvalidOperation
from unicodedata import normalize

from agency import InputError
from agency_kit.dataset.infer.draft import Draft, examples
from agency_kit.dataset.profile import Column, Profile
from agency_kit.dataset.sql.typed_filter import read_filter
from agency_kit.tables import literal


class Filter:
    """One test. Its SQL is made once the column's table is settled."""

    def __init__(self, column: Column, operator: str, values: list[str]) -> None:
        self.column, self.operator, self.values = column, operator, values

    @property
    def sql(self) -> str:
        column, operator = self.column, self.operator
        if operator.endswith("null"):
            return f"{column.sql} {operator}"
        if operator.endswith("like"):
            test = (
                f"lower(cast({column.sql} as varchar)) {operator} {literal(self.values[0].lower())}"
            )
        else:
            cell = f"cast({column.sql} as date)" if column.type == "timestamp" else column.sql
            listed = operator.endswith("in")
            if column.type == "text" and listed and not column.members:
                cell, values = f"lower({cell})", [literal(value.lower()) for value in self.values]
            else:
                values = [sql for value in self.values for sql in self._value(value)]
            test = f"{cell} {operator} " + (f"({', '.join(values)})" if listed else values[0])
        return f"({column.sql} is null or {test})" if operator.startswith("not") else test

    def _value(self, text: str) -> list[str]:
        column = self.column
        try:
            if column.is_time:
                return [literal(date.fromisoformat(text).isoformat())]
            if column.is_number and abs(Decimal(text)) < 10**30:
                return [f"{Decimal(text):f}"]
            if column.type == "boolean":
                return [{"true": "true", "1": "true", "false": "false", "0": "false"}[text.lower()]]
        except (ValueError, InvalidOperation, KeyError):
            pass
        if column.type != "text":
            holds = (
                "dates" if column.is_time else "numbers" if column.is_number else "true or false"
            )
            raise InputError(
                f'"{column.name}" holds {holds}, and "{text}" is none. Write one such as '
                f"{str(column.most)[:10]}."
            )
        same = [m for m in column.members if _folded(m) == _folded(text)]
        if not same and self.operator == "in" and column.members:
            raise InputError(
                f'No row has {column.name} = "{text}"; it has values such as {examples(column)}. '
                "Correct -p where."
            )
        return [literal(value) for value in (self.operator.endswith("in") and same) or [text]]


def _folded(text: str) -> str:
    return normalize("NFC", text.casefold())


def parse_filter(draft: Draft, text: str, first: list[Profile]) -> list[Filter]:
    """Nothing that the user typed is run as SQL."""
    return [
        Filter(draft.find(column, "where", first), operator, values)
        for column, operator, values in read_filter(text)
    ]
