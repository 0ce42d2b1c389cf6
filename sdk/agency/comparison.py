"""What changed between two runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import PurePosixPath
from typing import Any

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.plan_files import plan_to_mapping
from agency._client.runs import Run
from agency.errors import NotFound, Outdated
from agency.redaction import without_credentials
from agency.v1.plan_pb2 import Input

_READERS = "agency.figures"
"""Entry points, each named for a delivered file, that turn its bytes into figures by name."""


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
    """Those of the delivered files that have a reader, or else the final tasks' outputs' values."""
    found: dict[str, Any] = {}
    readers = entry_points(group=_READERS)
    for file in run.message.files:
        if (path := PurePosixPath(file.name)).name in readers.names:
            read = readers[path.name].load()(await mesh.workspace(run).read(file.object))
            folder = "".join(f"{part}: " for part in path.parent.parts)
            found |= {folder + name: value for name, value in read.items()}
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
