"""A user's query, split into tokens by sqlglot, to fill in its parameters and see what it calls."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from sqlglot import Dialect as SqlglotDialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import TokenType
from sqlglot.tokens import Tokenizer

from agency.errors import InputError
from agency_kit.tools.sql.dialects import SQLGLOT, Dialect, Parameters, literal

QUERY_CHARACTERS = 1_000_000

# What MySQL would run, though it looks like a comment.
_MYSQL_CODE = re.compile(r"/\*M?!|^\s*--\S")


class Piece(NamedTuple):
    """`before` is the white space in front of it."""

    kind: Literal["text", "name", "word"]
    text: str
    before: str


@cache
def _tokenizer(dialect: Dialect) -> type[Tokenizer]:
    """One that reads every statement to its end, and takes a hint for a comment."""
    own = SqlglotDialect.get_or_raise(SQLGLOT[dialect]).tokenizer_class
    keywords = {word: kind for word, kind in own.KEYWORDS.items() if kind != TokenType.HINT}
    return type("Tokenizer", (own,), {"COMMANDS": set(), "KEYWORDS": keywords})


def pieces(dialect: Dialect, query: str) -> Iterator[Piece]:
    """Without comments, so that the database cannot read one in another way than sqlglot did."""
    try:
        tokens = _tokenizer(dialect)(SQLGLOT[dialect]).tokenize(query)
    except TokenError:
        raise InputError("The query has a quote or comment that is not closed. Close it.") from None
    end = 0
    for token in [*tokens, None]:
        gap = query[end : token.start if token else None]
        if dialect == "mysql" and _MYSQL_CODE.search(gap):
            raise InputError("The query has a comment that MySQL would run. Leave it out.")
        if token and token.end >= end:
            text, end = query[max(token.start, end) : token.end + 1], token.end + 1
            before = gap if not gap.strip() else "\n" if "\n" in gap else " "
            if token.token_type.name.endswith("STRING"):
                yield Piece("text", text, before)
            else:
                yield Piece(
                    "name" if token.token_type == TokenType.IDENTIFIER else "word", text, before
                )


def fill(dialect: Dialect, query: str, parameters: Parameters) -> str:
    """One statement with each `:name` written out, so that a report shows exactly what ran."""
    if len(query) > QUERY_CHARACTERS or "\0" in query:
        raise InputError("The query is past 1,000,000 characters or holds a NUL. Shorten it.")
    found = list(pieces(dialect, query))
    while found and found[-1].text == ";":
        found.pop()
    if not found:
        raise InputError("The query is empty. Give one SELECT.")
    written: list[Piece] = []
    for piece in found:
        if piece.text == ";":
            raise InputError("The query holds several statements. Give one SELECT at a time.")
        if piece.text.isidentifier() and not piece.before and _opens_parameter(written):
            if piece.text not in parameters:
                raise InputError(
                    f"The query uses :{piece.text}, which has no value. Add it to parameters."
                )
            piece = Piece("text", literal(dialect, parameters[piece.text]), written.pop().before)
        if written and piece.kind == written[-1].kind == "text" and "\\" in piece.text:
            # The database would join the two, and read the second by the first's rules for escapes.
            raise InputError("Two strings stand side by side. Join them with an operator.")
        if written and piece.kind == written[-1].kind == "text" and not piece.before:
            piece = piece._replace(before=" ")
        written.append(piece)
    return "".join(piece.before + piece.text for piece in written).strip()


def _opens_parameter(written: list[Piece]) -> bool:
    """A colon that follows a name or a bracket at once is a slice's, as in `a[1:n]`."""
    if not written or written[-1].text != ":":
        return False
    last = "" if written[-1].before or len(written) < 2 else written[-2].text[-1]
    return not (last.isalnum() or last in ("_", "]", ")", ":"))
