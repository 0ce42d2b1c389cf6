"""Made-up values that fit a schema, for dry runs."""

import hashlib
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from agency import payloads
from agency._contracts.references import Carried
from agency._contracts.schemas import CARRIERS, Schema, SchemaForm, parse_schema
from agency.errors import Refused

EMPTY_OBJECT = f"sha256:{hashlib.sha256().hexdigest()}"
"""What every made-up file refers to: the object with no content."""

_FULL_DEPTH = 5  # deeper than this, only what is required is made, so recursive schemas end
_MOST_DEPTH = 20
_MOST_ITEMS = 10_000
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "PT1S",
    "email": "example@example.invalid",
    "hostname": "example.invalid",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def example(schema: Schema) -> Any:
    """The same value each time. Lists get one item, so that a `for_each` over them is walked.

    Files are left out wherever the schema allows. Raises `Refused` if no value is found.
    """
    for value in _values(schema, 0):
        return value
    raise Refused(f'No value could be made up for {schema}. Add "examples" to its schema.')


def fake_json(schema: bytes) -> bytes:
    return payloads.dumps(example(parse_schema(schema)))


def emptied(files: Carried) -> Carried:
    """Gives made-up files their empty content, so that they can be read and stored."""
    for file in files:
        file._data, file._stored = b"", False
    return files


def _values(schema: Schema, depth: int) -> Iterator[Any]:
    if depth > _MOST_DEPTH:
        return
    sparing = _is_sparing(schema, depth)
    for form in sorted(schema.forms, key=lambda form: (form.type == "null") != sparing):
        yield from filter(schema.accepts, _candidates(schema, form, depth))


def _is_sparing(schema: Schema, depth: int) -> bool:
    return depth >= _FULL_DEPTH or bool(schema.kinds & CARRIERS)


def _candidates(schema: Schema, form: SchemaForm, depth: int) -> Iterator[Any]:
    keywords = form.keywords
    yield from keywords.get("examples", ())
    if form.values is not None:
        yield from form.values
    elif form.type == "null":
        yield None
    elif form.type == "boolean":
        yield from (True, False)
    elif form.type in ("integer", "number"):
        yield from _numbers(keywords)
    elif form.type == "array":
        yield from _arrays(schema, keywords, depth)
    elif form.type == "object" or "properties" in keywords:
        yield from _objects(schema, form, depth)
    else:
        yield from _texts(keywords)
    if "default" in keywords:
        yield keywords["default"]


def _numbers(keywords: dict[str, Any]) -> Iterator[float]:
    low = keywords.get("minimum", keywords.get("exclusiveMinimum"))
    high = keywords.get("maximum", keywords.get("exclusiveMaximum"))
    step = keywords.get("multipleOf", 1)
    for start in (1, low, high):
        if start is not None:
            nearest = math.ceil(start / step)
            yield from ((nearest + offset) * step for offset in (0, *range(1, 100), -1, -2))
    if low is not None and high is not None:
        yield (low + high) / 2


def _texts(keywords: dict[str, Any]) -> Iterator[str]:
    if keywords.get("format") in _FORMATS:
        yield _FORMATS[keywords["format"]]
    least, most = min(keywords.get("minLength", 0), _MOST_ITEMS), keywords.get("maxLength")
    for ending in ("", *range(2, 100)):
        yield f"example{ending}".ljust(least, "x")[:most]
    if "pattern" in keywords:
        try:
            tree = re._parser.parse(keywords["pattern"])  # type: ignore[attr-defined]
        except re.error:
            return
        yield from (_matching(tree, repeats) for repeats in (1, least, 0))


def _matching(tree: Any, repeats: int) -> str:
    """A text for a parsed regular expression. The schema has the last word on whether it fits."""
    text = ""
    for operation, argument in tree:
        match operation.name:
            case "LITERAL":
                text += chr(argument)
            case "RANGE":
                text += chr(argument[0])
            case "CATEGORY" if "NOT" not in argument.name and "WORD" not in argument.name:
                text += "1" if "DIGIT" in argument.name else " "
            case "ANY" | "NOT_LITERAL" | "NEGATE" | "CATEGORY":
                text += "x"
            case "IN":
                text += _matching(argument[:1], repeats)
            case "BRANCH":
                text += _matching(argument[1][0], repeats)
            case "SUBPATTERN":
                text += _matching(argument[-1], repeats)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, part = argument
                text += _matching(part, repeats) * min(max(least, repeats), most, _MOST_ITEMS)
    return text[:_MOST_ITEMS]


def _arrays(schema: Schema, keywords: dict[str, Any], depth: int) -> Iterator[list[Any]]:
    parts = [schema.part(node) for node in keywords.get("prefixItems", ())]
    start = [value for part in parts for value in islice(_values(part, depth + 1), 1)]
    items = schema.part(keywords.get("items"))
    least = max(keywords.get("minItems", 0), 0 if _is_sparing(items, depth) else 1)
    if (count := min(least, _MOST_ITEMS) - len(start)) > 0:
        distinct = count if keywords.get("uniqueItems") else 1
        yield start + list(islice(_values(items, depth + 1), distinct)) * (count // distinct)
    yield start


def _objects(schema: Schema, form: SchemaForm, depth: int) -> Iterator[dict[str, Any]]:
    keywords = form.keywords
    fields, required = keywords.get("properties", {}), keywords.get("required", [])
    others = [f"example{n}" for n in range(min(keywords.get("minProperties", 0), 100))]
    made: dict[str, Any] = {}
    for name in dict.fromkeys([*fields, *required, *([] if fields else others)]):
        part = schema.part(fields.get(name, keywords.get("additionalProperties")))
        optional = name in fields and name not in required
        if not (optional and _is_sparing(part, depth)):
            made.update((name, value) for value in islice(_values(part, depth + 1), 1))
    if "file" in form.kinds:
        made |= {"object": EMPTY_OBJECT, "size": 0}
    yield made
    yield {name: value for name, value in made.items() if name in required}
