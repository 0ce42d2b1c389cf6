"""Brings a value into the form that its schema wants, where only one meaning is possible."""

import re
from contextlib import suppress
from typing import Any

from agency import payloads
from agency._contracts.schemas import Schema, SchemaForm
from agency._models.parsing.extraction import Unusable, strict_json

PLACEHOLDER = re.compile(r"<(string|integer|number|boolean|value|date|date-time|one of: .*)>")
_FILLER = ("...", "…")


def conform(value: Any, schema: Schema, notes: list[str], path: str = "") -> Any:
    """What still does not fit is left as it is, for validation to name."""
    if isinstance(value, str) and PLACEHOLDER.fullmatch(value):
        raise Unusable(f"{path or 'the output'} repeats the placeholder {value}")
    if not isinstance(value, dict | list) and schema.accepts(value):
        return value
    forms = [form for form in schema.forms if form.type != "null"]
    if len(forms) != 1:
        return value
    form = forms[0]
    if isinstance(value, str):
        value = _from_text(value.strip(), form, schema, value)
    elif form.type == "string" and type(value) is int:
        return str(value)
    if isinstance(value, dict) and form.type == "object":
        return _object(value, form, schema, notes, path)
    if isinstance(value, list) and form.type == "array" and "prefixItems" not in form.keywords:
        if value and value[-1] in _FILLER:
            raise Unusable(f"{path or 'the list'} is incomplete")
        items = schema.part(form.keywords.get("items"))
        return [conform(item, items, notes, f"{path}[]") for item in value]
    return value


def fold(name: str) -> str:
    """`Unit Price`, `unitPrice` and `unit_price` are one name."""
    return re.sub(r"[\s_-]", "", name).casefold()


def _from_text(text: str, form: SchemaForm, schema: Schema, original: str) -> Any:
    if form.values is not None:
        same = [value for value in form.values if fold(str(value)) == fold(text)]
        signed = any(re.search(r"\d", str(value)) for value in same)
        exact = [value for value in same if not signed or str(value).lower() == text.lower()]
        if len(exact) == 1:
            return exact[0]
    word = text.casefold()
    if word in ("", "null", "none") and "null" in schema.types:
        return None
    if form.type == "boolean" and word in ("true", "false", "yes", "no"):
        return word in ("true", "yes")
    if form.type in ("integer", "number", "object", "array"):
        with suppress(ValueError):
            return strict_json(text)
    return original


def _object(
    value: dict[str, Any], form: SchemaForm, schema: Schema, notes: list[str], path: str
) -> dict[str, Any]:
    fields, others = form.keywords.get("properties", {}), form.keywords.get("additionalProperties")
    required, folded = form.keywords.get("required", ()), {fold(name): name for name in fields}
    made, unknown, prefix = {}, [], f"{path}." if path else ""
    for given, member in value.items():
        name = given if given in fields else folded.get(fold(given), given)
        if name in made:
            raise Unusable(f'"{prefix}{name}" is given twice')
        if fields and name not in fields and name not in required and others in (None, False):
            unknown.append(name)
            continue
        part = schema.part(fields.get(name, others))
        member = conform(member, part, notes, prefix + name)
        if name in required or member not in (None, "") or part.accepts(member):
            made[name] = member
    missing = [name for name in fields if name not in made]
    if unknown and missing:  # it may be the missing field under another name
        raise Unusable(f'"{prefix}{unknown[0]}" is not a field, and "{missing[0]}" is missing')
    notes += [
        f'The reply\'s extra field "{prefix}{name[:50]}" was dropped.' for name in unknown[:5]
    ]
    for name in missing:
        if name not in required and isinstance(fields[name], dict) and "default" in fields[name]:
            made[name] = fields[name]["default"]
            shown = payloads.excerpt(payloads.dumps(made[name]).decode(), 50)
            notes.append(f'"{prefix}{name}" was missing and took its default, {shown}.')
        elif name not in required:
            notes.append(f'"{prefix}{name}" was missing and took its default.')
    return made
