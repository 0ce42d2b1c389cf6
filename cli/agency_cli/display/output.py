"""Standard output carries a command's result and nothing else. The rest goes to standard error."""

import json
import locale
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import TextIO

from agency import _system
from agency._wording import translation


class ExitStatus(IntEnum):
    DONE = 0
    FAILED = 1
    REFUSED = 2
    BLOCKED = 3
    INTERRUPTED = 130


# Control characters, bidirectional overrides and lone surrogates: a terminal would obey or choke.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_as_json = _has_result = False
_reserved: TextIO | None = None
_language = "en"


def begin(*, as_json: bool) -> None:
    global _as_json, _has_result, _reserved, _language
    _as_json, _has_result, _reserved = as_json, False, None
    _language = _chosen_language() or _locale_language()


def _chosen_language() -> str:
    chosen = os.environ.get("AGENCY_LANGUAGE", "")[:2].lower()
    return chosen if chosen in translation.LANGUAGES else ""


def _locale_language() -> str:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.startswith(("zh", "Chinese")) else "en"


def answer_in(language: str) -> None:
    """Whoever works in Chinese is answered in it, whatever the locale."""
    global _language
    if language != "en" and not _chosen_language():
        _language = language


def answer_like(goal: str) -> None:
    answer_in(translation.language_of(goal))


def said(message: str) -> str:
    """Agency's own sentences in the reader's language. Never give it a task's output."""
    return translation.translated(message, _language)


def label(words: str) -> str:
    return translation.translated_part(words, _language)


def option(key: str, value: str) -> str:
    """The value stays in sight, since it is what a command takes."""
    called = translation.option_label(key, value, _language)
    return value if called == value else f"{value}  {called}"


def as_json() -> bool:
    return _as_json


def has_result() -> bool:
    return _has_result


def reserve() -> None:
    """Send whatever agents, their libraries or their child processes print to standard error.

    It is never undone, because an agent's thread may print until the process ends.
    """
    global _reserved
    if _reserved is None:
        sys.stdout.flush()
        _reserved = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def can_ask() -> bool:
    """Whether a person is there. A program that reads `--json` gets exit status 3 instead."""
    read_by_program = _as_json and not (_reserved or sys.stdout).isatty()
    return os.isatty(0) and sys.stderr.isatty() and not read_by_program


def printable(text: str) -> str:
    """The escapes are JSON's, so JSON keeps its meaning."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str, most: int = 200) -> str:
    text = " ".join(text[: most * 4].split())
    return printable(text if len(text) <= most else f"{text[: most - 1]}…")


def local_time(at_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at_ms / 1000))


def dollars(cost: float) -> str:
    """A price that is not zero never shows as zero."""
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:,.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def seconds(ms: float | None) -> str:
    return "" if ms is None else f"{ms / 1000:,.{3 if ms < 100 else 2}f} s"


def command(*words: str) -> str:
    """A command that can be pasted into a shell."""
    return _system.command_line(["agency", *words])


def note(text: str, end: str = "\n") -> None:
    sys.stderr.write(printable(text) + end)
    sys.stderr.flush()


def tell(message: str) -> None:
    """A note of Agency's own, in the reader's language."""
    note(said(message))


def write_lines(lines: Iterable[str]) -> None:
    _write("".join(f"{printable(line)}\n" for line in lines))


def write_document(text: str) -> None:
    """For programs to read, so it is UTF-8 whatever the locale."""
    _write(text, "utf-8")


def write_json(value: object) -> None:
    """An array has one element a line, so that line tools work on it too."""
    if isinstance(value, list) and value:
        text = "[\n" + ",\n".join(json.dumps(item, ensure_ascii=False) for item in value) + "\n]"
    else:
        text = json.dumps(value, ensure_ascii=False)
    write_document(f"{printable(text)}\n")


def _write(text: str, encoding: str | None = None) -> None:
    global _has_result
    _has_result, stream = True, _reserved or sys.stdout
    stream.buffer.write(text.encode(encoding or stream.encoding, "backslashreplace"))
    stream.flush()


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows aligned as a terminal shows them. Only the last cell may be long."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in list(zip(*rows, strict=True))[:-1]] + [0]
    padded = (
        [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in rows
    )
    return ["  ".join(row).rstrip() for row in padded]
