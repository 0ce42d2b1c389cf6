"""The fields of a form, made from agents' input schemas."""

from collections import defaultdict
from typing import Any

from agency import payloads
from agency._client.mesh import Mesh
from agency._contracts.schemas import CARRIERS, Schema, SchemaForm, parse_schema
from agency.v1.plan_pb2 import Plan, PlanTask
from agency_services.shared.plan_checker import catalog_of, preferred

_BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "minLength", "maxLength")


def fields_of(takes: Schema) -> list[dict[str, Any]]:
    return [_field(name, each, name in takes.required) for name, each in takes.fields.items()]


def _field(name: str, schema: Schema, required: bool) -> dict[str, Any]:
    """`types` and `options` are of what can be typed, and `bounds` has JSON Schema's keywords."""
    forms = [form for form in schema.forms if form.type != "null"]
    carriers = [_carriers(schema, form) for form in forms]
    typed = [form for form, carried in zip(forms, carriers, strict=True) if not carried]
    listed = [[True, False] if form.type == "boolean" else form.values or [] for form in typed]
    only = typed[0].keywords if len(typed) == 1 else {}
    return {
        "name": name,
        "hint": schema.node.get("description", ""),
        "required": required,
        "preset": _text(schema.node.get("default")),
        "files": any("file" in carried for carried in carriers),
        "database": "database" in schema.kinds,
        "types": list(dict.fromkeys(form.type or "any" for form in typed)),
        "options": [_text(value) for values in listed for value in values if all(listed)],
        "bounds": {keyword: only[keyword] for keyword in _BOUNDS if keyword in only},
    }


def _carriers(schema: Schema, form: SchemaForm) -> frozenset[str]:
    return CARRIERS & (form.kinds | schema.part(form.keywords.get("items")).kinds)


def _text(value: Any) -> str:
    """As a person would type it."""
    if value in (None, [], {}):
        return ""
    return value if isinstance(value, str) else payloads.dumps(value).decode()


async def settable_in(mesh: Mesh, plan: Plan) -> list[dict[str, Any]]:
    """What a parameter can set in this plan. A value in the plan takes the default's place."""
    catalog = catalog_of(spec for replica in await mesh.replicas() for spec in replica.agents)
    callers: dict[str, list[PlanTask]] = defaultdict(list)
    for task in plan.tasks:
        if any(task.agent in ("", spec.name) for spec in catalog.get(task.capability, ())):
            callers[task.capability].append(task)
    found: dict[str, dict[str, Any]] = {}
    for capability, tasks in callers.items():
        fields = fields_of(parse_schema(preferred(catalog[capability], tasks).input_schema))
        for task in tasks:
            for field in fields:
                name = field["name"]
                if field["types"] and name not in task.inputs and name not in task.for_each:
                    given = task.params.get(name)
                    preset = _text(payloads.loads(given)) if given else field["preset"]
                    found.setdefault(name, field | {"preset": preset, "required": False})
    return list(found.values())
