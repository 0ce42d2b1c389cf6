"""JSON, YAML and text as they enter and leave the mesh."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json

from agency import limits
from agency.errors import Refused

if TYPE_CHECKING:
    from pydantic import ValidationError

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
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    if best is None:
        raise Refused(f"{name} is not a text file. Save it as plain text and try again.")
    return str(best)


def load_yaml(text: str | bytes, name: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_yaml_size(yaml.parse(text, loader), name)
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise Refused(f"{name} is not valid YAML{where}: {problem}. Correct it.") from None


def _check_yaml_size(events: Iterable[Any], name: str) -> None:
    """Measures the document as its aliases would expand, before anything is built."""
    import yaml

    nodes = 0
    anchored: dict[str, int] = {}
    opened: list[tuple[str, int]] = []
    for event in events:
        nodes += anchored.get(event.anchor or "", 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor or "", nodes))
            anchored[event.anchor or ""] = limits.YAML_NODES  # an alias of its own ancestor
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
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
