"""Finds the JSON or the table in a model's text. It mends punctuation, and never content."""

import csv
import io
import json
import re
from collections.abc import Iterator
from decimal import MAX_PREC, Context, Decimal
from itertools import dropwhile, groupby
from typing import Any

from agency import extras
from agency._contracts import limits

_TAGS = "think|thinking|thought|reasoning|reflection|scratchpad|analysis"
_REASONING = re.compile(rf"\s*<({_TAGS})>.*?</\1>", re.DOTALL | re.IGNORECASE)
_REASONING_START = re.compile(rf"<({_TAGS})>", re.IGNORECASE)
_REASONING_END = re.compile(rf"^</({_TAGS})>|</({_TAGS})>$", re.IGNORECASE | re.MULTILINE)
_FENCE = re.compile(r"^[ \t]*(?:```|~~~).*$", re.MULTILINE)
_START = re.compile(r"""\{(?=\s*(?:["'“}/#]|\w+\s*:|$))|\[(?=\s*(?:[-\d"'“{\[\]/]|true|false|$))""")
_STRING = r""""(?:[^"\\]|\\.)*+"|(?<!\w)'(?:[^'\\]|\\.)*+'|“[^“”]*+”"""
_COMMENT = r"(?<![:\w])(?://|#)[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf'({_STRING})|({_COMMENT})|([][{{}}])|("|/\*)', re.DOTALL)
_LEFT_OUT = re.compile(
    r"\.\.\.|…|:\s*[,}]|[^\s,:\[{\"]\"\d+\$|[,\[]\s*,|\d\s+\d|\b(NaN|Infinity|undefined)\b|[<>]"
)
_ELIDED = re.compile(
    r"\.\.\.|…|\b(more|omitted|remaining|rest|etc|truncated)\b|省略", re.IGNORECASE
)
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
_RULER = re.compile(r"[\s|:]*-[\s|:-]*")
_EXACT = Context(prec=MAX_PREC)
_MOST_MENDED = 200_000


class Unusable(ValueError):
    """What is wrong with a reply, in words for the model."""


def without_reasoning(text: str) -> str:
    text = text.lstrip("\ufeff")
    while found := _REASONING.match(text):
        text = text[found.end() :]
    if _REASONING_START.match(text := text.strip()):
        raise Unusable("the reply ends in the middle of its reasoning")
    if not text.startswith(("{", "[")) and (found := _REASONING_END.search(text)):
        text = text[found.end() :]  # some chat templates open the tag themselves
    return text.strip()


def unfenced(text: str) -> str:
    """The content of a reply that is one code block and nothing else."""
    found = re.fullmatch(r"(```|~~~)(?:\w*\n)?(.*?)\1", text, re.DOTALL)
    return found[2].strip() if found and found[1] not in found[2] else text


def strict_json(text: str) -> Any:
    """Raises `Unusable` for JSON with no one meaning, and ValueError for other text."""

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if found.setdefault(name, value) != value:
                raise Unusable(f'"{name}" is given twice')
        return found

    def number(text: str) -> float:
        if not abs(value := float(text)) < float("inf"):
            raise Unusable(f"{text} is not a finite number")
        return value

    try:
        value = json.loads(
            text, strict=False, object_pairs_hook=members, parse_float=number, parse_constant=number
        )
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Unusable("it holds an escape that is not a character") from None
    except RecursionError:
        raise Unusable("it nests too deeply") from None
    return value


def json_values(text: str) -> Iterator[Any]:
    """Each object or array that stands in the text. One that is left open spoils them all."""
    position = 0
    while start := _START.search(text, position):
        position = _end(text, start.start())
        before = text[max(0, start.start() - 20) : start.start()].rstrip(" \t")
        piece = text[start.start() : position]
        footnote = re.fullmatch(r"\[[\d\s,-]*\]", piece) and re.search(r"[\w.,)。]\Z", before)
        if not footnote or before.endswith("json"):
            yield _decoded(piece)


def _end(text: str, start: int) -> int:
    closers = []
    for token in _TOKEN.finditer(text, start):
        if token[4]:
            break
        if token[3] in ("{", "["):
            closers.append("}" if token[3] == "{" else "]")
            if len(closers) > limits.NESTING:
                raise Unusable("it nests too deeply")
        elif token[3]:
            if closers.pop() != token[3]:
                raise Unusable("the brackets of its JSON do not match")
            if not closers:
                if re.match(r'\s*,\s*"[^"\n]*"\s*:', text[token.end() : token.end() + 200]):
                    raise Unusable("the brackets of its JSON do not match")
                return token.end()
    raise Unusable("its JSON is incomplete")


def _decoded(piece: str) -> Any:
    try:
        return strict_json(piece)
    except json.JSONDecodeError as error:
        broken = Unusable(f"its JSON is not valid: {error}")
    texts: list[str] = []

    def hide(token: re.Match[str]) -> str:
        """The library would also trim and rewrite texts, so it sees only their numbers."""
        if token[1]:
            texts.append(_double_quoted(token[1]))
            return f'"{len(texts) - 1}$"'
        if token[2] and _ELIDED.search(token[2]):
            raise broken
        return " " if token[2] else token[0]

    structure = _TOKEN.sub(hide, piece)
    if len(structure) > _MOST_MENDED or _LEFT_OUT.search(structure):
        raise broken
    with extras.needs("models"):
        from json_repair import repair_json
    try:
        mended = repair_json(structure, skip_json_loads=True, ensure_ascii=False)
        whole, restored = re.subn(r'(?<!\\)"(\d+)\$"', lambda n: texts[int(n[1])], mended)
        # It also guesses at missing parts and drops what it cannot place.
        if restored != len(texts) or _content(structure) != _content(mended):
            raise broken
        return strict_json(whole)
    except (json.JSONDecodeError, IndexError):
        raise broken from None


def _double_quoted(text: str) -> str:
    escapes = {"\\'": "'", '"': '\\"'}
    inner = re.sub(r'\\.|"', lambda found: escapes.get(found[0], found[0]), text[1:-1])
    return f'"{inner}"'


def _content(text: str) -> str:
    """What a repair may not change: all but quotes, commas, spaces and ways to spell a value."""
    text = _NUMBER.sub(lambda number: f"({Decimal(number[0]).normalize(_EXACT)})", text)
    return re.sub(r'[\s",]', "", text.lower().replace("none", "null"))


def tables(text: str) -> Iterator[list[list[str]]]:
    """The rows of each Markdown table, or else of each block of text read as CSV."""
    lines = _FENCE.sub("", text).splitlines()
    blocks = [list(block) for piped, block in groupby(lines, lambda line: "|" in line) if piped]
    if marked := [block for block in blocks if len(block) > 1 and _RULER.fullmatch(block[1])]:
        yield from map(_markdown, marked)
        return
    for block in _FENCE.split(text):
        for separator in ",;\t":
            try:
                rows = list(csv.reader(io.StringIO(block), delimiter=separator, strict=True))
            except csv.Error:
                continue
            rows = [[cell.strip() for cell in row] for row in rows]
            # One column cannot be told from prose, so the table starts at a row with several.
            yield list(dropwhile(lambda row: len(row) < 2, rows))


def _markdown(lines: list[str]) -> list[list[str]]:
    header, _, *body = (line.strip() for line in lines)
    if header.endswith("|") and not all(line.endswith("|") for line in body):
        raise Unusable("its table is incomplete")
    rows = [re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", row)) for row in (header, *body)]
    return [[_plain(cell.strip()) for cell in row] for row in rows]


def _plain(cell: str) -> str:
    return re.sub(r"^(\*\*|`)(.+)\1$", r"\2", cell).replace("\\|", "|")
