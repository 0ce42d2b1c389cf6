"""What a model agent takes or gives: a Python type, a JSON Schema, or fields in short notation."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError, create_model

from agency import payloads
from agency._contracts.references import Carried, Database, File, Table
from agency._contracts.schemas import Schema, parse_schema, parse_typed
from agency.errors import Refused, suggest

_TYPES: dict[str, Any] = {
    **dict.fromkeys(["str", "string", "text"], str),
    **dict.fromkeys(["int", "integer"], int),
    **dict.fromkeys(["float", "number"], float),
    **dict.fromkeys(["bool", "boolean"], bool),
    "date": date,
    "datetime": datetime,
    "list": list[Any],
    "dict": dict[str, Any],
    "any": Any,
    "file": File,
    "table": Table,
    "database": Database,
}
_STRUCTURE = {"$schema", "$ref", "$defs", "anyOf", "oneOf", "allOf"}
_SCALARS = ("string", "integer", "number", "boolean")
_BOUNDS = {"enum", "minimum", "maximum", "minLength", "maxLength", "pattern"}


class Shape:
    """Values of a Python type load as that type, and all others as plain JSON."""

    def __init__(self, declared: Any, *, typed_fields: bool = False) -> None:
        self.adapter: TypeAdapter[Any] | None = None
        if isinstance(declared, Schema):
            shared = {key: declared.root[key] for key in declared.root.keys() & {"$defs"}}
            node = shared | declared.node
        elif _is_json_schema(declared):
            node = dict(declared)
        else:
            try:
                self.adapter = TypeAdapter(_annotation(declared, "Fields"))
                node = self.adapter.json_schema(by_alias=True)
            except PydanticUserError as error:
                raise Refused(f"{declared} has no JSON form: {error.message}") from None
        self.typed = bool(self.adapter) and (
            typed_fields or not isinstance(declared, Mapping | list)
        )
        self.data = payloads.dumps(node)
        self.schema = parse_schema(self.data)

    def load(self, value: Any, files: Carried | None = None) -> Any:
        """Raises ValueError with what is wrong."""
        if self.adapter is None:
            if problem := self.schema.violation(value):
                raise ValueError(problem)
            return value
        try:
            loaded = self.adapter.validate_json(payloads.dumps(value), context=files)
        except ValidationError as error:
            raise ValueError(payloads.describe_invalid(error)) from None
        return (
            loaded if self.typed else self.adapter.dump_python(loaded, mode="json", by_alias=True)
        )

    def dump(self, value: Any) -> bytes:
        if self.adapter and self.typed:
            return self.adapter.dump_json(value, by_alias=True, warnings=False)
        return payloads.dumps(value)


def _is_json_schema(declared: Any) -> bool:
    """A field may be called `type` too, so the other keys decide."""
    if not isinstance(declared, Mapping):
        return False
    kind, others = declared.get("type"), declared.keys() - {"type"}
    return (
        not declared
        or bool(others & _STRUCTURE)
        or kind in ("object", "array")
        or isinstance(declared.get("enum"), list)
        or (kind in _SCALARS and (not others or bool(others & _BOUNDS)))
    )


def _annotation(declared: Any, name: str) -> Any:
    if isinstance(declared, Mapping):
        # Aliases allow any name, even one that BaseModel itself uses.
        fields: dict[str, Any] = {
            f"f{index}": _field(str(field), kind)
            for index, (field, kind) in enumerate(declared.items())
        }
        return create_model(name, **fields)
    if isinstance(declared, list) and len(declared) == 1:
        return list[_annotation(declared[0], name)]  # type: ignore[misc]
    if isinstance(declared, list) and declared:
        if not all(
            isinstance(choice, str | int) and type(choice) is not bool for choice in declared
        ):
            raise Refused(f'The choices of "{name}" must be words or whole numbers. Quote them.')
        return Literal[tuple(declared)]
    if isinstance(declared, str):
        return _named(declared.strip())
    if declared is None or isinstance(declared, int | float | list):
        raise Refused(f'"{name}" needs a type, such as str, int or list[str].')
    return declared


def _field(name: str, declared: Any) -> tuple[Any, Any]:
    written, equals, text = declared.partition("=") if isinstance(declared, str) else ("", "", "")
    kind = _annotation(written or declared, name)
    default: Any = None if written.strip().endswith("?") else ...
    if equals:
        try:
            default = parse_typed([text.strip().strip("\"'")], Shape(kind).schema)
        except ValueError as error:
            raise Refused(f'The default of "{name}" does not fit: {error}.') from None
    return Annotated[kind, Field(alias=name)], default


def _named(text: str) -> Any:
    if text.endswith("?"):
        return _named(text[:-1].strip()) | None
    if inner := re.fullmatch(r"list\[(.+)\]", text, re.IGNORECASE):
        return list[_named(inner[1].strip())]  # type: ignore[misc]
    if "|" in text:
        choices = [choice.strip() for choice in text.split("|")]
        if all(choice.lower() in (*_TYPES, "none", "null") for choice in choices):
            raise Refused(f'"{text}" is unclear. Write "str?" if optional, or a list of choices.')
        return Literal[tuple(choices)]
    if text.lower() not in _TYPES:
        raise Refused(f'"{text}" is not a type. {suggest(text.lower(), _TYPES, most=20)}')
    return _TYPES[text.lower()]
