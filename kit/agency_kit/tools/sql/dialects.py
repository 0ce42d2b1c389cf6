"""How each database spells names and values, and where a query's parameters stand."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Literal

from agency.errors import InputError

Dialect = Literal["sqlite", "duckdb", "postgresql", "mysql"]
Value = str | bool | int | float | Decimal | datetime | date | None
Parameters = Mapping[str, Value | Sequence[Value]]

SQLGLOT = {"sqlite": "sqlite", "duckdb": "duckdb", "postgresql": "postgres", "mysql": "mysql"}
"""sqlglot's name for each dialect."""
QUERY_CHARACTERS = 1_000_000

_DOUBLED = r"'(?:[^']|'')*+'"
_ESCAPED = r"'(?:[^'\\]|''|\\.)*+'"
_WORD = r"[A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]*+"
_POSTGRES = {
    "text": rf"[Ee]{_ESCAPED}|{_DOUBLED}|(?P<tag>\$(?!\d)[\w\x80-\U0010ffff]*+\$).*?(?P=tag)",
    "name": r'"(?:[^"]|"")*+"',
    # Comments nest here, so one with another inside is left unmatched and refused.
    "comment": r"--[^\r\n]*+|/\*(?:(?!/\*|\*/).)*+\*/",
}
_LEXEMES = {
    "postgresql": _POSTGRES,
    "duckdb": _POSTGRES,
    "sqlite": {
        "text": _DOUBLED,
        "name": r'"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\]]*+\]',
        "comment": r"--[^\n]*+|/\*.*?\*/",
    },
    "mysql": {
        "text": rf'{_ESCAPED}|"(?:[^"\\]|""|\\.)*+"',
        "name": r"`(?:[^`]|``)*+`",
        # /*! and /*M! hold code, so they are left unmatched and refused.
        "comment": r"(?:#|--(?=[\x00- ]))[^\n]*+|/\*(?!M?!).*?\*/",
    },
}


def identifier(dialect: Dialect, name: str) -> str:
    # SQLite takes a misspelt name in double quotes for a string.
    quote = "`" if dialect in ("mysql", "sqlite") else '"'
    return quote + name.replace(quote, quote * 2) + quote


def literal(dialect: Dialect, value: Value | Sequence[Value]) -> str:
    """A value as SQL. A list is written to follow IN."""
    match value:
        case None:
            return "NULL"
        case list() | tuple() if value:
            return f"({', '.join(literal(dialect, member) for member in value)})"
        case bool():
            return str(value).upper()
        case int() | float() | Decimal() if isinstance(value, int) or math.isfinite(value):
            number = f"{value:f}" if isinstance(value, Decimal) else repr(value)
            return f"({number})" if number.startswith("-") else number
        case datetime():
            zoned = "TIMESTAMPTZ" if value.tzinfo and dialect != "mysql" else "TIMESTAMP"
            return f"{'' if dialect == 'sqlite' else zoned} '{value.isoformat(' ')}'".lstrip()
        case date():
            return f"{'' if dialect == 'sqlite' else 'DATE'} '{value.isoformat()}'".lstrip()
        case str() if "\0" not in value:
            text = value.replace("\\", "\\\\") if dialect == "mysql" else value
            return "'" + text.replace("'", "''") + "'"
    raise InputError(
        f"{value!r:.60} cannot be a value in SQL. "
        "Use text, a finite number, a date, or a list of at least one of these."
    )


@cache
def _lexer(dialect: Dialect) -> re.Pattern[str]:
    lexemes = {
        **_LEXEMES[dialect],
        "parameter": r"(?<![\w:\])]):[A-Za-z_]\w*+",
        "word": _WORD,
        "space": r"\s++",
        "unclosed": r"""['"`]|/\*|\$(?!\d)\w*+\$""",
        "sign": ".",
    }
    return re.compile("|".join(f"(?P<{k}>{v})" for k, v in lexemes.items()), re.DOTALL)


def tokens(dialect: Dialect, query: str) -> Iterator[tuple[str, str]]:
    """Each piece of a query, with its kind."""
    for found in _lexer(dialect).finditer(query):
        if found.lastgroup == "unclosed":
            raise InputError(
                f"The query has a quote or comment at character {found.start() + 1} that is "
                "unclosed, nested or executable. Close it or leave it out."
            )
        yield found.lastgroup or "", found[0]


def fill(dialect: Dialect, query: str, parameters: Parameters) -> str:
    """One statement with each `:name` written out, so that a report shows exactly what ran."""
    if len(query) > QUERY_CHARACTERS or "\0" in query:
        raise InputError("The query is past 1,000,000 characters or holds a NUL. Shorten it.")
    pieces: list[str] = []
    ended, last = False, ""
    for kind, text in tokens(dialect, query):
        if text == ";":
            ended = True
        elif kind in ("space", "comment"):
            pieces.append("" if ended else text)
        elif ended:
            raise InputError("The query holds several statements. Give one SELECT at a time.")
        elif "text" in (kind, last) and {kind, last} <= {"text", "parameter"} and kind != last:
            # The database would join the two, and read the value by the other's rules for escapes.
            raise InputError("A parameter stands next to a string. Join them with an operator.")
        elif kind != "parameter":
            pieces.append(text)
        elif text[1:] in parameters:
            pieces.append(literal(dialect, parameters[text[1:]]))
        else:
            raise InputError(f"The query uses {text}, which has no value. Add it to parameters.")
        last = last if kind in ("space", "comment") else kind
    if not (filled := "".join(pieces).strip()):
        raise InputError("The query is empty. Give one SELECT.")
    return filled
