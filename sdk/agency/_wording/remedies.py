"""What would mend an error, as data, and a message in each interface's own terms.

A message names a remedy in one notation, the command line's: `-p date=Ordered` or `-i files=…`.
So a remedy travels wherever a message does: in a gRPC status, in the journal, from any agent.
"""

import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from agency._wording.translation import translated

Interface = Literal["terminal", "console", "python", "protocol"]
"""`protocol` is A2A and MCP. The terminal's terms are the notation itself."""

client_interface: ContextVar[Interface] = ContextVar("client_interface", default="python")
"""Whom `connect` gives its client to."""

# Quoted text is the user's, so it is passed over whatever it holds.
_NOTATION = re.compile(
    r"""
    "[^"\n]*" | “[^”\n]*”
    | `(?P<command>agency\ [a-z]+)[^`\n]*`
    | (?<![^\s(，：]) (?:
        (?P<option>--[a-z][a-z-]*) (?:\ [A-Z]{2,}[A-Z:]*\b)?
        | (?P<connection>-i\ @NAME)
        | -(?P<flag>[pi]) (?![\w-])
          (?:\ FILE\b | \ (?P<name>[A-Za-z_][\w.]*(?<!\.))
             (?:=(?:"(?P<quoted>[^"\n]*)" | (?P<value>[^\s，。；]*(?<![.,;])) | ))?
          )?
    )
    """,
    re.VERBOSE | re.ASCII,
)
_PLACEHOLDER = re.compile(r"…|COLUMN|VALUE|NAME|FILE|YEAR,MONTH")
_SENTENCE_START = re.compile(r"(?:^|[.?] |failed: |\n\W*)$")
_SENTENCE_END = re.compile(r"$|\n| [A-Z]")
_LEAD = re.compile(r"(?:^|\W)([a-zA-Z]+) $")
_ALTERNATIVE = re.compile(r"(?:, or |，或)[^.，。\0]*\0[^,.，。]*")
_SPACED = re.compile(r"(?<=[\u3000-\u9fff”）]) (?=\x01)|(?<=\x01) (?=[\u3000-\u9fff“])")


@dataclass(frozen=True)
class Remedy:
    """Something to give, so that the same goal can go further.

    `name` is empty for an input that needs none. `values` are those that the message proposes.
    """

    kind: Literal["parameter", "input"]
    name: str
    values: tuple[str, ...] = ()


def remedies_in(message: str) -> list[Remedy]:
    """Each parameter and input that the message advises, once, in its order."""
    found: dict[tuple[Literal["parameter", "input"], str], list[str]] = {}
    for match in _notations(message):
        name, values = _setting(match)
        if match["flag"] == "i":
            found.setdefault(("input", name), [])
        elif name:
            # One that opens a sentence is what went wrong, so its value is no advice.
            is_subject = _SENTENCE_START.search(_before(match))
            found.setdefault(("parameter", name), []).extend([] if is_subject else values)
    return [Remedy(*key, tuple(dict.fromkeys(values))) for key, values in found.items()]


def remedies_field(message: str) -> dict[str, Any]:
    """`remedies` as a member of a JSON object, which has none if there are none."""
    listed = [vars(each) | {"values": list(each.values)} for each in remedies_in(message)]
    return {"remedies": listed} if listed else {}


def worded(message: str, interface: Interface, language: str = "en") -> str:
    """The message in this language, with its remedies as this interface gives them."""
    message = translated(message, language)
    if interface == "terminal":
        return message
    said, at = "", 0
    for match in _notations(message):
        phrase = _phrase(match, _phrases(language)[interface])
        if interface == "console" and _SENTENCE_START.search(_before(match)):
            phrase = phrase[:1].upper() + phrase[1:]
        # \0 marks what the interface lacks, and \1 the ends of its own words.
        said += message[at : match.start()] + (f"\1{phrase}\1" if phrase else "\0")
        at = match.end()
        if match[0].endswith("…") and _SENTENCE_END.match(message, at):
            said += _phrases(language)["notation"]["full_stop"]
    if not at:
        return message
    said = _ALTERNATIVE.sub("", said + message[at:])
    return re.sub("[\0\1]", "", _SPACED.sub("", said))


def _notations(message: str) -> Iterator[re.Match[str]]:
    """Not the options of another program, such as the `-p` of "mkdir -p out"."""
    for match in _NOTATION.finditer(message):
        name = match["command"] or match["option"] or match["connection"]
        lead = _LEAD.search(_before(match))
        advised = not lead or lead[1].lower() in _phrases("en")["notation"]["leads"].split()
        if match["command"] or (advised and (name or match["flag"])):
            yield match


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 20) : match.start()]


def _phrase(match: re.Match[str], phrases: dict[str, str]) -> str:
    if not match["flag"]:
        return phrases.get(match["command"] or match["option"] or match["connection"], match[0])
    name, values = _setting(match)
    kind = "parameter" if match["flag"] == "p" else "input"
    key = f"{kind}_value" if values else kind if name else f"any_{kind}"
    return phrases[key].format(name=name, value="|".join(values))


def _setting(match: re.Match[str]) -> tuple[str, list[str]]:
    name, bare = match["name"] or "", match["value"] or ""
    values = [match["quoted"]] if match["quoted"] else bare.split("|")
    real = [value for value in values if value and not _PLACEHOLDER.fullmatch(value)]
    return "" if _PLACEHOLDER.fullmatch(name) else name, real


@cache
def _phrases(language: str) -> dict[str, dict[str, str]]:
    import tomllib

    path = Path(__file__).with_name("phrases") / f"{language}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
