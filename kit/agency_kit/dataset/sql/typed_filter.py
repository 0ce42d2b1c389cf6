"""A filter as people type it: `Ship Mode = first class and Date >= 2024-01-01`.

Names and values may lack their quotes, so sqlglot only finds the operators between them.
"""

import re
from typing import ClassVar, NamedTuple

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from agency import InputError

_LONGEST = 2000
_SIGNS = {"=": "in", "==": "in", "!=": "not in", "<>": "not in"} | {
    s: s for s in ("<", "<=", ">", ">=")
}
_ADVICE = (
    "Write tests such as City = 'Oslo', Amount > 0 or City in ('Oslo', 'Rome'), joined by and. "
    "A `where` in dataset.yaml may be any SQL."
)


class Test(NamedTuple):
    """`operator` is as in a query's condition, or `is null` or `is not null`."""

    column: str
    operator: str
    values: list[str]


class _Tokenizer(Tokenizer):
    COMMANDS: ClassVar[set[TokenType]] = set()
    COMMENTS: ClassVar[list[str | tuple[str, str]]] = []


def read_filter(text: str) -> list[Test]:
    if len(text) > _LONGEST:
        raise InputError(f"The filter is past the limit of {_LONGEST:,} characters. Shorten it.")
    words = [token.text.lower() for token in _tokens(text) if _stands_alone(text, token)]
    if {"or", "between", ";"} & {*words[1:-1]}:
        raise InputError(f'The filter "{text}" has "or", "between" or ";". {_ADVICE}')
    return [_test(part) for part in _split(text, "and")]


def _tokens(text: str) -> list[Token]:
    """An apostrophe within a word opens no string."""
    try:
        return _Tokenizer().tokenize(re.sub(r"(?<=\w)'(?=\w)", "_", text))
    except TokenError:
        raise _unreadable(text) from None


def _stands_alone(text: str, token: Token) -> bool:
    """Whether it is a sign or a word of its own: not quoted, and not as in `rock-and-roll`."""
    if token.token_type in (TokenType.STRING, TokenType.IDENTIFIER):
        return False
    sides = text[token.start - 1 : token.start] + text[token.end + 1 : token.end + 2]
    return not token.text.isalpha() or not sides.strip(" \t\n('\"")


def _split(text: str, separator: str) -> list[str]:
    found = [t for t in _tokens(text) if t.text.lower() == separator and _stands_alone(text, t)]
    starts, ends = [0, *(t.end + 1 for t in found)], [*(t.start for t in found), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _test(text: str) -> Test:
    tokens = _tokens(text)
    words = [token.text.lower() if _stands_alone(text, token) else "" for token in tokens]
    for place, word in enumerate(words[1:], 1):
        column, rest = _unquoted(text[: tokens[place].start]), words[place:]
        if rest in (["is", "null"], ["is", "not", "null"]):
            return Test(column, " ".join(rest), [])
        size = 1 + (word == "not")
        operator, value = (
            " ".join(rest[:size]),
            text[tokens[place : place + size][-1].end + 1 :].strip(),
        )
        if operator in ("in", "not in") and value.startswith("("):
            return Test(
                column, operator, list(map(_unquoted, _split(value[1:].removesuffix(")"), ",")))
            )
        if value and (word in _SIGNS or operator in ("like", "not like")):
            return Test(column, _SIGNS.get(word, operator), [_unquoted(value)])
    raise _unreadable(text)


def _unquoted(text: str) -> str:
    text, mark = text.strip(), text.strip()[:1]
    quoted = mark in ("'", '"') and len(_tokens(text)) == 1
    return text[1:-1].replace(mark * 2, mark) if quoted else text


def _unreadable(text: str) -> InputError:
    return InputError(f'The filter "{text.strip()}" cannot be read. {_ADVICE}')
