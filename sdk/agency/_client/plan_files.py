"""Plan files: YAML to `Plan` and back."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticSerializationError

from agency import payloads
from agency._contracts import limits
from agency.errors import Refused, suggest
from agency.v1.plan_pb2 import OnFailure, Plan, PlanTask, Wire
from agency.v1.values_pb2 import Goal

PlanLike = Plan | Mapping[str, Any] | Path | str


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, entry: Any) -> Any:
        """YAML reads a key with nothing after it as null, and 2022-10-05 as a date."""
        if not isinstance(entry, Mapping):
            return entry
        kept = {k: str(v) if isinstance(v, date) else v for k, v in entry.items() if v is not None}
        if isinstance(policy := kept.get("on_failure"), str):
            kept["on_failure"] = policy.lower()
        return kept


class TaskEntry(_Strict):
    id: str
    capability: str
    agent: str = ""
    params: dict[str, Any] = {}
    inputs: dict[str, str | list[str]] = {}
    for_each: dict[str, str] = {}
    when: dict[str, Any] = {}
    after: list[str] | str = []
    review: str = ""
    approval: bool = False
    on_failure: Literal["abort", "skip", "replan", "ask"] = "abort"
    timeout: float = Field(0, ge=0, le=10**9)
    retries: int | None = Field(None, ge=0, le=10**6)

    def message(self) -> PlanTask:
        return PlanTask(
            id=self.id,
            capability=self.capability,
            agent=self.agent,
            params={name: payloads.dumps(value) for name, value in self.params.items()},
            inputs={
                name: Wire(sources=[to]) if isinstance(to, str) else Wire(sources=to, as_list=True)
                for name, to in self.inputs.items()
            },
            for_each=self.for_each,
            when={source: payloads.dumps(value) for source, value in self.when.items()},
            after=[self.after] if isinstance(self.after, str) else self.after,
            review=self.review,
            approval=self.approval,
            on_failure=OnFailure.Value(f"ON_FAILURE_{self.on_failure.upper()}"),
            timeout_ms=max(round(self.timeout * 1000), int(self.timeout > 0)),
            retries=self.retries,
        )


class PlanFile(_Strict):
    goal: str = ""
    language: str = ""
    period: str = ""
    tasks: list[TaskEntry]


def load_plan(plan: PlanLike) -> Plan:
    """From a path, the mapping that a plan file holds, or a ready `Plan`."""
    if isinstance(plan, Plan):
        return plan
    name = "The plan" if isinstance(plan, Mapping) else str(plan)
    content = plan if isinstance(plan, Mapping) else _read(Path(plan))
    if not isinstance(content, Mapping) or "tasks" not in content:
        raise Refused(f"{name} has no tasks. Start it with `tasks:` and list them below.")
    try:
        parsed = PlanFile.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        hint = "See docs/plans.md."
        if first["type"] == "extra_forbidden":
            known = TaskEntry if len(first["loc"]) > 1 else PlanFile
            hint = suggest(str(first["loc"][-1]), known.model_fields)
        raise Refused(f"{name} is not valid: {payloads.describe_invalid(error)}. {hint}") from None
    goal = Goal(text=parsed.goal, language=parsed.language, period=parsed.period)
    try:
        return Plan(tasks=[task.message() for task in parsed.tasks], goal=goal)
    except PydanticSerializationError:
        raise Refused(f"{name} holds a value with no JSON form. Use plain values.") from None


def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(limits.PLAN_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read the plan {path}: {error.strerror}. Check the path.") from None
    if len(data) > limits.PLAN_BYTES:
        raise Refused(f"{path} is past the limit of 8 MB for a plan. Use for_each or input files.")
    return payloads.load_yaml(payloads.decode_text(data, str(path)), str(path))


def plan_to_mapping(plan: Plan) -> dict[str, Any]:
    """What a plan file would hold, without the keys that are at their defaults."""
    tasks = [
        TaskEntry(
            id=task.id,
            capability=task.capability,
            agent=task.agent,
            params={name: payloads.loads(task.params[name]) for name in sorted(task.params)},
            inputs={
                name: list(wire.sources) if wire.as_list else wire.sources[0]
                for name, wire in sorted(task.inputs.items())
            },
            for_each=dict(sorted(task.for_each.items())),
            when={source: payloads.loads(task.when[source]) for source in sorted(task.when)},
            after=list(task.after),
            review=task.review,
            approval=task.approval,
            on_failure=OnFailure.Name(task.on_failure or 1).removeprefix("ON_FAILURE_").lower(),  # type: ignore[arg-type]
            timeout=task.timeout_ms / 1000,
            retries=task.retries if task.HasField("retries") else None,
        )
        for task in plan.tasks
    ]
    goal = plan.goal
    file = PlanFile(goal=goal.text, language=goal.language, period=goal.period, tasks=tasks)
    return file.model_dump(exclude_defaults=True)


def plan_to_yaml(plan: Plan) -> str:
    import yaml

    return yaml.safe_dump(plan_to_mapping(plan), sort_keys=False, allow_unicode=True, width=100)
