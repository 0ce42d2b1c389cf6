"""A filter as a user types it: `Country = 'France' and Quantity > 0`."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any

from agency import InputError
from agency.errors import suggest
from agency_kit.metrics.query import Condition

_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
_TEST = re.compile(
    rf"\s*(?P<column>{_QUOTED}|.+?)\s*"
    r"(?P<operator><=|>=|<>|!=|==|=|<|>|\bis\s+(?:not\s+)?null\s*$|(?<=\s)(?:not\s+)?(?:in(?=\s*\()|like\b))"
    r"\s*(?P<value>.*?)\s*",
    re.IGNORECASE | re.DOTALL,
)
_OPERATORS = {"=": "in", "==": "in", "is null": "in"} | dict.fromkeys(
    ["!=", "<>", "is not null"], "not in"
)
_COMPARISONS = {"integer": "number", "decimal": "number", "date": "date", "timestamp": "date"}
_LONGEST = 2000
_ADVICE = (
    "Write tests such as City = 'Oslo', Amount > 0 or City in ('Oslo', 'Rome'), joined by and."
)


def find_column(name: str, columns: Iterable[str], option: str) -> str:
    """The column that a user means, in any letter case."""
    known, wanted = list(columns), _unquote(name)
    alike = [column for column in known if column.casefold().split() == wanted.casefold().split()]
    if wanted in known or alike:
        return wanted if wanted in known else alike[0]
    raise InputError(f'There is no column "{wanted}" for -p {option}. {suggest(wanted, known)}')


def parse_conditions(text: str, types: Mapping[str, str]) -> tuple[Condition, ...]:
    """`types` gives each column's type. Nothing that the user typed is ever run as SQL."""
    if len(text) > _LONGEST:
        raise InputError(f"The filter is past the limit of {_LONGEST:,} characters. Shorten it.")
    if len(_split(text, r"\sor\s|\sbetween\s|;")) > 1:
        raise InputError(f'The filter "{text}" has "or", "between" or ";". {_ADVICE}')
    return tuple(_condition(part, types) for part in _split(text, r"\sand\s"))


def _condition(text: str, types: Mapping[str, str]) -> Condition:
    test = _TEST.fullmatch(text)
    if not test or not (test["value"] or "null" in test["operator"].lower()):
        raise InputError(f'The filter "{text.strip()}" cannot be read. {_ADVICE}')
    column = find_column(test["column"], types, "where")
    operator = " ".join(test["operator"].lower().split())
    compare = "text" if operator.endswith("like") else _COMPARISONS.get(types[column], "text")
    values: list[str | None] = [None]
    if not operator.endswith("null"):
        listed = operator.endswith("in")
        written = _split(test["value"][1:].removesuffix(")"), ",") if listed else [test["value"]]
        values = [_value(_unquote(value), column, compare) for value in written]
    fields: dict[str, Any] = {"operator": _OPERATORS.get(operator, operator), "compare": compare}
    return Condition(column=column, values=tuple(values), **fields)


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


def _split(text: str, separator: str) -> list[str]:
    """At each separator that is outside quotes."""
    parts, start = [], 0
    for found in re.finditer(f"{_QUOTED}|({separator})", text, re.IGNORECASE):
        if found[1]:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace(text[0] * 2, text[0]) if re.fullmatch(_QUOTED, text) else text
