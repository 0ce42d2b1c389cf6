"""A filter as a user types it: `Country = 'France' and Quantity > 0`."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any

from agency import InputError
from agency.errors import suggest
from agency_kit.metrics.query import Condition

_NULLS = {"is null": "in", "is not null": "not in"}
_COMPARISONS = {"integer": "number", "decimal": "number", "date": "date", "timestamp": "date"}


def find_column(name: str, columns: Iterable[str], option: str) -> str:
    """The column that a user means, in any letter case."""
    known, wanted = list(columns), name.strip()
    wanted = wanted[1:-1] if wanted[:1] == wanted[-1:] in ("'", '"') else wanted
    alike = [column for column in known if column.casefold().split() == wanted.casefold().split()]
    if wanted in known or alike:
        return wanted if wanted in known else alike[0]
    raise InputError(f'There is no column "{wanted}" for -p {option}. {suggest(wanted, known)}')


def parse_conditions(text: str, types: Mapping[str, str]) -> tuple[Condition, ...]:
    """`types` gives each column's type. Nothing that the user typed is ever run as SQL."""
    from agency_kit.dataset.sql.typed_filter import read_filter

    conditions = []
    for name, operator, written in read_filter(text):
        column = find_column(name, types, "where")
        compare = "text" if operator.endswith("like") else _COMPARISONS.get(types[column], "text")
        values = [_value(value, column, compare) for value in written]
        fields: dict[str, Any] = {"operator": _NULLS.get(operator, operator), "compare": compare}
        conditions.append(Condition(column=column, values=tuple(values) or (None,), **fields))
    return tuple(conditions)


def _value(text: str, column: str, compare: str) -> str:
    try:
        if compare == "date":
            return date.fromisoformat(text).isoformat()
        if compare == "number" and not (Decimal(text).is_finite() and abs(Decimal(text)) < 10**30):
            raise ValueError(text)
    except (ValueError, InvalidOperation):
        example = "2024-03-31" if compare == "date" else "1200.5"
        raise InputError(
            f'"{column}" holds {compare}s, and "{text}" is none. Write one such as {example}.'
        ) from None
    return text
