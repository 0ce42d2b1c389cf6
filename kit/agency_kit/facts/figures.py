"""A `facts.json` as figures by name, which `agency compare` finds through an entry point."""

import json
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from agency import payloads


def named_figures(data: bytes) -> dict[str, Any]:
    """Ids are only positions, so a fact is known by its definition. Another's file gives none."""
    try:
        sheet = payloads.loads(data)["sheet"]
        measures = sheet["dataset"]["measures"]
        return {
            _meaning(fact, measures): _plain(fact.get("value"), fact["kind"])
            for fact in sheet["facts"].values()
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _plain(value: str | None, kind: str) -> str | None:
    """Exact decimal text, in which 1200.50 and 1200.5 are one figure."""
    if value is None or kind in ("quote", "name"):
        return value
    try:
        text = f"{Decimal(value):f}"
    except InvalidOperation:
        return value
    return text.rstrip("0").rstrip(".") if "." in text else text


def _meaning(fact: dict[str, Any], measures: Mapping[str, Any]) -> str:
    """Holds every field of the definition, so that two different facts never share it."""
    rest = {key: value for key, value in fact.items() if key != "value"}
    measure = rest.pop("measure", "main")
    label = measures.get(measure, {}).get("label", measure)
    shared = sum(other.get("label") == label for other in measures.values()) > 1
    words = [f"{rest.pop('kind')} of {label}" + f" ({measure})" * shared]
    for key, lead in ("span", "in"), ("base", "against"):
        if span := rest.pop(key, None):
            ends = span.values() if isinstance(span, dict) else span
            words.append(f"{lead} {'..'.join(dict.fromkeys(ends))}")
    for test in rest.pop("where", ()):
        values = ", ".join(json.dumps(value, ensure_ascii=False) for value in test["values"])
        how = f" as {test['compare']}" if "compare" in test else ""
        words.append(f"where {test['column']} {test.get('operator', 'in')} {values}{how}")
    words += [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in rest.items()]
    return " ".join(words)
