"""A filter as a user types it, such as `City = oslo and Date >= 2024-01-01`, as SQL."""

import re
from datetime import date
from decimal import Decimal, InvalidOperation

from agency import InputError
from agency_kit.dataset.infer.draft import Draft, examples
from agency_kit.dataset.profile import Column, Profile
from agency_kit.tables import literal

_LONGEST = 2000
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
_TEST = re.compile(
    rf"\s*(?P<column>{_QUOTED}|.+?)\s*"
    r"(?P<operator><=|>=|<>|!=|==|=|<|>|\bis\s+(?:not\s+)?null\s*$"
    r"|(?<=\s)(?:not\s+)?(?:in(?=\s*\()|like\b))\s*(?P<value>.*?)\s*",
    re.IGNORECASE | re.DOTALL,
)
_LISTS = {"=": "in", "==": "in", "!=": "not in", "<>": "not in"}
_ADVICE = (
    "Write tests such as City = 'Oslo', Amount > 0 or City in ('Oslo', 'Rome'), joined by and. "
    "A `where` in dataset.yaml may be any SQL."
)


class Filter:
    """One test. Its SQL is made once the column's table is settled."""

    def __init__(self, column: Column, operator: str, values: list[str]) -> None:
        self.column, self.operator, self.values = column, _LISTS.get(operator, operator), values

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
        same = [m for m in column.members if m.casefold() == text.casefold()]
        if not same and self.operator == "in" and column.members:
            raise InputError(
                f'No row has {column.name} = "{text}"; it has values such as {examples(column)}. '
                "Correct -p where."
            )
        return [literal(value) for value in (self.operator.endswith("in") and same) or [text]]


def parse_filter(draft: Draft, text: str, first: list[Profile]) -> list[Filter]:
    """Nothing that the user typed is run as SQL."""
    if len(text) > _LONGEST:
        raise InputError(f"The filter is past the limit of {_LONGEST:,} characters. Shorten it.")
    if len(_split(text, r"\sor\s|\sbetween\s|;")) > 1:
        raise InputError(f'The filter "{text}" has "or", "between" or ";". {_ADVICE}')
    found = []
    for part in _split(text, r"\sand\s"):
        test = _TEST.fullmatch(part)
        if not test or not (test["value"] or "null" in test["operator"].lower()):
            raise InputError(f'The filter "{part.strip()}" cannot be read. {_ADVICE}')
        operator, value = " ".join(test["operator"].lower().split()), test["value"]
        written = _split(value[1:].removesuffix(")"), ",") if operator.endswith("in") else [value]
        column = draft.find(_unquote(test["column"]), "where", first)
        found.append(Filter(column, operator, [_unquote(each) for each in written]))
    return found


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
