"""What changed between two runs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import PurePosixPath
from typing import Any

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.plan_files import plan_to_mapping
from agency._client.runs import Run
from agency.errors import NotFound, Outdated
from agency.redaction import without_credentials
from agency.v1.plan_pb2 import Input

_FACTS = "facts.json"


@dataclass(frozen=True)
class Change:
    """`kind` is changed, added or removed. `before` and `after` are JSON values."""

    name: str
    kind: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Comparison:
    """`changes` has goal, inputs, parameters, plan, agents, prompts, models and figures.

    Figures are compared only between two done runs that really ran; otherwise `notes` says why not.
    """

    before: str
    after: str
    changes: dict[str, list[Change]]
    same_figures: int
    notes: list[str]


async def compare(mesh: Mesh, before: Run, after: Run) -> Comparison:
    """Both runs come from `Mesh.get`."""
    old, new = _setup(before), _setup(after)
    changes = {part: differences(old[part], new[part]) for part in old}
    changes["figures"], same = [], 0
    notes = [
        f"Run {run.run_id} has no figures to compare "
        f"({'a dry run' if run.message.dry_run else run.state})."
        for run in (before, after)
        if run.state != "done" or run.message.dry_run
    ]
    if not notes:
        try:
            earlier, later = await figures(mesh, before), await figures(mesh, after)
        except (NotFound, Outdated) as error:
            notes.append(f"The figures cannot be compared. {error}")
        else:
            changes["figures"] = differences(earlier, later)
            same = len(later) - sum(change.kind != "removed" for change in changes["figures"])
    return Comparison(before.run_id, after.run_id, changes, same, notes)


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    """Changed values first, then added and removed ones."""
    both = [(name, before[name], after[name]) for name in after if name in before]
    return [
        *(
            Change(name, "changed", old, new)
            for name, old, new in both
            if old != new or isinstance(old, bool) != isinstance(new, bool)
        ),
        *(Change(name, "added", None, after[name]) for name in after if name not in before),
        *(Change(name, "removed", before[name], None) for name in before if name not in after),
    ]


async def figures(mesh: Mesh, run: Run) -> dict[str, Any]:
    """A report's facts by what they mean, or else each value in the final tasks' outputs."""
    found: dict[str, Any] = {}
    for file in run.message.files:
        if (path := PurePosixPath(file.name)).name == _FACTS:
            facts = _facts(await mesh.workspace(run).read(file.object))
            folder = "".join(f"{part}: " for part in path.parent.parts)
            found |= {folder + name: value for name, value in facts.items()}
    if not found:
        for task in run.final_tasks:
            found.update(_leaves(task.task_id, await mesh.output(run, task.task_id)))
    return found


def _setup(run: Run) -> dict[str, dict[str, Any]]:
    origin = run.message.origin
    used = {task.agent_name: task.message.meta.model for task in run.tasks}
    models = {name: used.get(name) or model for name, model in origin.models.items()}
    return {
        "goal": {"goal": run.goal} if run.goal else {},
        "inputs": _grouped([(given.name, _input(given)) for given in origin.inputs]),
        "parameters": _grouped(
            [(p.name, payloads.loads(p.json) if p.json else p.text) for p in origin.parameters]
        ),
        "plan": {
            name: value
            for task in plan_to_mapping(origin.plan)["tasks"]
            for key, member in task.items()
            if key != "id"
            for name, value in _leaves(f"{task['id']}.{key}", member)
        },
        "agents": dict(sorted(origin.agent_versions.items())),
        "prompts": dict(sorted(origin.prompts.items())),
        "models": {name: model for name, model in sorted(models.items()) if model},
    }


def _grouped(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    groups: dict[str, list[Any]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return {name: values if values[1:] else values[0] for name, values in groups.items()}


def _input(given: Input) -> Any:
    if given.HasField("file"):
        return _file(given.file.name, given.file.object)
    return without_credentials(given.database) or payloads.loads(given.json)


def _file(name: str, object: str) -> str:
    return f"{name} (content {object.removeprefix('sha256:')[:12]})"


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and str(value.get("object")).startswith("sha256:"):
        yield name, _file(value.get("name", ""), value["object"])
    elif value and isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(f"{name}[{key!r}]" if "." in key else f"{name}.{key}", member)
    elif value and isinstance(value, list):
        for index, member in enumerate(value):
            yield from _leaves(f"{name}[{index}]", member)
    else:
        yield name, value


def _facts(data: bytes) -> dict[str, Any]:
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
