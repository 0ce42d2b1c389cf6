"""JSON Schemas: does a value fit one, and does every value of one fit another?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import jsonschema_rs

from agency import payloads
from agency.errors import Refused

CARRIERS = frozenset({"file", "table", "database"})
"""The kinds that say how a value travels, rather than what it means."""

_MOST_FORMS = 1000
_OPENS_AS_JSON = re.compile(r"""\s*(\[\s*["'“‘\[{]|\{\s*["'“‘])""")
_OPEN_BRACKET = re.compile(r"\s*[\[{][^\]}]*$")


def _refuse_outside(uri: str) -> Any:
    raise ValueError(f"it refers to {uri}, but a schema must be self-contained")


@dataclass(frozen=True)
class SchemaForm:
    """One alternative of a schema, with references followed and one type at most."""

    type: str | None
    kinds: frozenset[str]
    keywords: dict[str, Any]

    @property
    def values(self) -> list[Any] | None:
        """The only values allowed, if they are listed."""
        return [self.keywords["const"]] if "const" in self.keywords else self.keywords.get("enum")


class Schema:
    """A schema, or a part of one together with the document that its references point into."""

    def __init__(self, node: Any, root: Any = None) -> None:
        self.node: dict[str, Any] = node if isinstance(node, dict) else {}
        self.root: dict[str, Any] = self.node if root is None else root
        self._parts: dict[int, Schema] = {}

    def part(self, node: Any) -> "Schema":
        if not isinstance(node, dict) or not node:
            return ANY
        if (part := self._parts.get(id(node))) is None:
            part = self._parts[id(node)] = Schema(node, self.root)
            part._parts = self._parts
        return part

    def array(self) -> "Schema":
        return Schema({"type": "array", "items": self.node}, self.root)

    def or_null(self) -> "Schema":
        return Schema({"anyOf": [self.node, {"type": "null"}]}, self.root)

    @cached_property
    def forms(self) -> list[SchemaForm]:
        return list(islice(self._expand(self.node, frozenset(), {}, ()), _MOST_FORMS))

    def _expand(
        self, node: Any, kinds: frozenset[str], outer: dict[str, Any], followed: tuple[str, ...]
    ) -> Iterator[SchemaForm]:
        node = dict(node) if isinstance(node, dict) else {}
        kind = node.pop("x-kind", [])
        kinds |= {kind} if isinstance(kind, str) else set(kind)
        if (pointer := node.pop("$ref", None)) and pointer not in followed:
            steps = [s.replace("~1", "/").replace("~0", "~") for s in pointer.split("/")[1:]]
            target = payloads.select(self.root, steps)
            yield from self._expand(target, kinds, node | outer, (*followed, pointer))
        elif len(node.get("allOf", ())) == 1:
            yield from self._expand(node.pop("allOf")[0], kinds, node | outer, followed)
        elif options := node.pop("anyOf", None) or node.pop("oneOf", None):
            for option in options:
                yield from self._expand(option, kinds, node | outer, followed)
        else:
            keywords = node | outer
            types = keywords.get("type")
            for name in types if isinstance(types, list) else [types]:
                yield SchemaForm(name, kinds, keywords)

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds of any of its alternatives."""
        return frozenset().union(*(form.kinds for form in self.forms))

    @cached_property
    def types(self) -> set[str | None]:
        """Its JSON types; None stands for any."""
        return {form.type for form in self.forms}

    @cached_property
    def fields(self) -> dict[str, "Schema"]:
        found = (form.keywords.get("properties", {}) for form in self.forms)
        return {name: self.part(node) for fields in found for name, node in fields.items()}

    @cached_property
    def required(self) -> set[str]:
        return {name for form in self.forms for name in form.keywords.get("required", ())}

    @cached_property
    def items(self) -> "Schema | None":
        """The schema of its elements, or None if it cannot be an array."""
        for form in self.forms:
            if form.type in ("array", None):
                return self.part(form.keywords.get("items"))
        return None

    def field(self, name: str) -> "Schema | None":
        """The schema of one member, or None if it cannot have that member."""
        if name in self.fields:
            return self.fields[name].or_null() if "null" in self.types else self.fields[name]
        for form in self.forms:
            if form.type in ("object", None) and "properties" not in form.keywords:
                return self.part(form.keywords.get("additionalProperties"))
        return self.items if name.isdecimal() else None

    @cached_property
    def _validator(self) -> jsonschema_rs.Validator:
        shared = {key: self.root[key] for key in ("$defs", "definitions") if key in self.root}
        return jsonschema_rs.validator_for(shared | self.node, retriever=_refuse_outside)

    def accepts(self, value: Any) -> bool:
        return self._validator.is_valid(value)

    def violation(self, value: Any) -> str | None:
        """What is wrong with a value, or None if it fits."""
        if self._validator.is_valid(value):
            return None
        return "; ".join(
            ": ".join(filter(None, [".".join(map(str, found.instance_path)), _shorten(found)]))
            for found in islice(self._validator.iter_errors(value), 3)
        )

    def __str__(self) -> str:
        return self._describe(3)

    def _describe(self, depth: int) -> str:
        return " or ".join(dict.fromkeys(self._describe_form(form, depth) for form in self.forms))

    def _describe_form(self, form: SchemaForm, depth: int) -> str:
        if form.kinds:
            return max(form.kinds, key=lambda kind: (kind not in CARRIERS, len(kind), kind))
        if form.values is not None:
            return " or ".join(payloads.dumps(value).decode() for value in form.values)
        if form.type == "array" and depth:
            return f"list of {self.part(form.keywords.get('items'))._describe(depth - 1)}"
        if form.type == "object" and (names := form.keywords.get("properties")):
            return f"object with {', '.join(names)}"
        return form.type or "any value"


ANY = Schema({})


def _shorten(error: jsonschema_rs.ValidationError) -> str:
    """The message starts with the offending value, which may be huge."""
    message = error.message
    return message if len(message) < 240 else f"{message[:100]} … {message[-120:]}"


@lru_cache(maxsize=4096)
def parse_schema(data: bytes) -> Schema:
    """Empty bytes allow any value."""
    try:
        if not isinstance(node := payloads.loads(data or b"{}"), dict) and node is not True:
            raise ValueError("it must be a JSON object")
        schema = Schema(node)
        schema.accepts(None)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise Refused(f"The schema is not valid: {str(error).splitlines()[0]}.") from None
    return schema


@lru_cache(maxsize=4096)
def misfit(offered: Schema, wanted: Schema) -> str | None:
    """Why some value of `offered` would not fit `wanted`, or None.

    Kinds, types, required fields, items and enums count. Whatever `offered` leaves open, and
    every other keyword, is checked when there is a value.
    """
    return _misfit(offered, wanted, {})


_Compared = dict[tuple[int, int], str | None]


def _misfit(offered: Schema, wanted: Schema, compared: _Compared) -> str | None:
    pair = id(offered.node), id(wanted.node)
    if pair not in compared:
        compared[pair] = None  # a recursive schema fits unless some other part does not
        for form in offered.forms:
            reasons = [_form_misfit(offered, form, wanted, w, compared) for w in wanted.forms]
            if None not in reasons:
                detail = next(filter(None, reasons), None)
                compared[pair] = detail or f"it gives {offered}, where {wanted} is needed"
                break
    return compared[pair]


def _form_misfit(
    offered: Schema, have: SchemaForm, wanted: Schema, need: SchemaForm, compared: _Compared
) -> str | None:
    """None if it fits, a reason if a part does not, and "" if the two are plainly different."""
    if not need.kinds <= have.kinds:
        return ""
    if have.values is not None:
        if have.type == "string" and have.keywords == need.keywords:  # spares making a validator
            return None
        allowed = Schema(need.keywords, wanted.root)
        return None if all(map(allowed.accepts, have.values)) else ""
    if have.type is None or (need.type is None and need.values is None):
        return None
    if need.values is not None:
        return ""
    if have.type != need.type and (have.type, need.type) != ("integer", "number"):
        return ""
    parts: list[tuple[str, Any, Any]] = []
    if have.type == "array":
        parts.append(("in its items", have.keywords.get("items"), need.keywords.get("items")))
    elif have.type == "object":
        fields, needed = have.keywords.get("properties"), need.keywords.get("properties", {})
        rest, needed_rest = (form.keywords.get("additionalProperties") for form in (have, need))
        if fields is not None:
            for name in need.keywords.get("required", ()):
                if name not in fields:
                    return f'it has no field "{name}"'
            parts += [(f'in "{n}"', fields[n], needed.get(n, needed_rest)) for n in fields]
        parts.append(("in its values", rest, needed_rest))
    for where, part, needed_part in parts:
        if reason := _misfit(offered.part(part), wanted.part(needed_part), compared):
            return f"{where}, {reason}"
    return None


def parse_typed(texts: Sequence[str], schema: Schema) -> Any:
    """The value that a person means by typing `texts` for this schema; ValueError if none fits."""
    if len(texts) == 1:
        try:
            return _parse_one(texts[0], schema)
        except ValueError:
            written_as_list = any(isinstance(r, list) for r in _readings(texts[0], schema))
            if "array" not in schema.types or written_as_list or _OPENS_AS_JSON.match(texts[0]):
                raise
    if schema.items is None:
        raise ValueError(f"it takes one value, but was given {len(texts)}")
    pieces = texts if len(texts) > 1 else [*map(str.strip, re.split("[,，、]", texts[0]))]
    if len(texts) == 1 and _OPEN_BRACKET.match(pieces[0]):
        raise _not_json(schema)
    values = [_parse_one(piece, schema.items) for piece in pieces]
    if problem := schema.violation(values):
        raise ValueError(f"it takes {schema} ({problem})")
    return values


def _parse_one(text: str, schema: Schema) -> Any:
    if {form.keywords.get("format") for form in schema.forms if form.type != "null"} == {"date"}:
        text = _iso_date(text)
    nests = any(f.type in ("array", "object", None) and not f.kinds for f in schema.forms)
    if nests and _OPENS_AS_JSON.match(text):
        try:
            if schema.accepts(value := payloads.loads(text)):
                return value
        except ValueError:
            raise _not_json(schema) from None
    for reading in _readings(text, schema):
        if schema.accepts(reading):
            return reading
    as_number = isinstance(reading, int | float) and schema.types & {"integer", "number"}
    meant = reading if as_number or isinstance(reading, list | dict) else text
    raise ValueError(f"it takes {schema} ({schema.violation(meant)})")


def _not_json(schema: Schema) -> ValueError:
    return ValueError(f"it takes {schema}, and this starts as JSON but is not valid JSON")


def _iso_date(text: str) -> str:
    """Only a date that starts with its year, since any other can be read two ways."""
    try:
        year, month, day = map(int, re.findall(r"\d+", text))
        if year > 999:
            return date(year, month, day).isoformat()
    except (ValueError, OverflowError):
        pass
    raise ValueError("it takes a date, as YYYY-MM-DD")


def _readings(text: str, schema: Schema) -> Iterator[Any]:
    yield text
    word = text.strip().casefold()
    for form in schema.forms:
        yield from (value for value in form.values or () if str(value).casefold() == word)
    if word in ("true", "yes", "on", "false", "no", "off"):
        yield word in ("true", "yes", "on")
    try:
        yield payloads.loads(text)
    except ValueError:
        return
