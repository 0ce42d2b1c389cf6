"""JSON, YAML and text as they enter and leave the mesh."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json

from agency import limits
from agency.errors import Refused

if TYPE_CHECKING:
    from pydantic import ValidationError

# With every code page allowed, a few accented letters are often taken for another alphabet.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 cp1252 cp932"
_OBJECT_ID = re.compile(rb"sha256:[0-9a-f]{64}")


def dumps(value: object) -> bytes:
    """Compact JSON. NaN is written as such, never as null, so that `loads` refuses it."""
    return to_json(value, inf_nan_mode="constants")


def loads(data: bytes | str) -> Any:
    """Raises ValueError for bad JSON, a non-finite number or nesting past 200 levels."""
    return from_json(data, allow_inf_nan=False)


def join_array(items: Iterable[bytes]) -> bytes:
    return b"[" + b",".join(items) + b"]"


def join_object(members: Iterable[tuple[str, bytes]]) -> bytes:
    return b"{" + b",".join([to_json(name) + b":" + value for name, value in members]) + b"}"


def select(value: Any, path: Sequence[str]) -> Any:
    """The part of a JSON value at a path of keys and indexes, or None if there is none."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def named_objects(data: bytes) -> set[str]:
    """The workspace objects that a payload refers to."""
    return {found.decode() for found in _OBJECT_ID.findall(data)}


def excerpt(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters)"


def decode_text(data: bytes, name: str) -> str:
    try:
        return data.decode(encoding_of(data) or "")
    except (LookupError, UnicodeError):
        raise Refused(f"{name} is not a text file. Save it as UTF-8 text and try again.") from None


def encoding_of(data: bytes) -> str | None:
    """None for data that is not text. All of it is looked at."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS.split())
    return found["encoding"]


def load_yaml(text: str | bytes, name: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_yaml(yaml.parse(text, loader), name)
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise Refused(f"{name} is not valid YAML{where}: {problem}. Correct it.") from None


def _check_yaml(events: Iterable[Any], name: str) -> None:
    """Measures it as its aliases would expand, and finds keys that would hide each other."""
    import yaml

    nodes = 0
    anchored: dict[str, int] = {}
    opened: list[tuple[str, int, list[str | None] | None]] = []  # anchor, start, a mapping's parts
    for event in events:
        if opened and (parts := opened[-1][2]) is not None and isinstance(event, yaml.NodeEvent):
            parts.append(getattr(event, "value", None))
        nodes += anchored.get(event.anchor or "", 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            mapping = isinstance(event, yaml.MappingStartEvent)
            opened.append((event.anchor or "", nodes, [] if mapping else None))
            anchored[event.anchor or ""] = limits.YAML_NODES  # an alias of its own ancestor
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, parts = opened.pop()
            for key, times in Counter((parts or [])[::2]).most_common(1):
                if key is not None and times > 1:
                    line = event.start_mark.line if event.start_mark else 0
                    raise Refused(f'{name} has "{key}" twice before line {line + 1}. Keep one.')
            anchored[anchor] = nodes - before
        if len(opened) > limits.NESTING:
            raise Refused(f"{name} nests past the limit of {limits.NESTING} levels. Flatten it.")
        if nodes > limits.YAML_NODES:
            raise Refused(
                f"{name} is past the limit of {limits.YAML_NODES:,} values. "
                "Pass bulk data as an input file."
            )


def describe_invalid(error: "ValidationError", most: int = 5) -> str:
    """Pydantic's findings on one line, without the offending values."""
    found = error.errors(include_input=False, include_url=False)
    lines = [
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        for problem in found[:most]
    ]
    return "; ".join(lines) + (f"; and {len(found) - most} more" if len(found) > most else "")
