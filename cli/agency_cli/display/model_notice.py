"""Says on standard error which model gets what."""

import os
from collections import defaultdict

from agency import payloads
from agency._client.mesh import Mesh, Submission
from agency._client.runs import Run
from agency._models.calling.choice import ModelChoice, ModelSettings, choose
from agency._models.calling.messages import FAILED_CALL
from agency.errors import Refused
from agency.redaction import without_credentials
from agency.settings import Settings, load_settings
from agency.v1.executor_pb2 import RunFacts
from agency.v1.plan_pb2 import Plan, PlanTask
from agency_cli.display import output
from agency_services.shared.plan_checker import catalog_of

_MOST_LINES = 20
_ELSEWHERE = "the running mesh's default model, if it has one"


class _Models:
    """Only a mesh in this process is known to have this command's settings."""

    def __init__(self, mesh: Mesh, submission: Submission) -> None:
        self.settings: Settings | None = load_settings() if mesh.connection.hosted else None
        self._facts = RunFacts(
            model=submission.get("model") or os.environ.get("AGENCY_MODEL", ""),
            model_url=submission.get("model_url") or "",
        )

    def of(self, name: str, role: str = "", own: str = "") -> str:
        if self.settings is None:
            return own or self._facts.model or _ELSEWHERE * bool(role)
        try:
            choice = choose(self.settings, name, role, self._facts, own)
        except Refused:  # whoever calls it says why, and sends nothing
            return ""
        return _described(choice) if choice else ""

    def cell_values(self) -> str:
        if self.settings is None:
            return "That mesh's settings decide on any judge, and whether cell values are sent."
        if self.settings.section("models", ModelSettings).cell_values:
            return "Cell values may be sent; `models.cell_values: false` in agency.yaml stops that."
        return "No cell value of a table is sent. Texts are."


def _described(choice: ModelChoice) -> str:
    return ", or if it fails ".join(
        endpoint.label + f" at {without_credentials(endpoint.url)}" * bool(endpoint.url)
        for endpoint in choice.endpoints
    )


def before_planning(mesh: Mesh, submission: Submission) -> None:
    if submission.get("plan") is None and not submission.get("dry_run"):
        model = _Models(mesh, submission).of("planner")
        if model:
            output.tell(
                f"If the goal needs a model to plan it, {model} gets the goal, your parameters, "
                "the inputs' names and the agents' descriptions."
            )


async def for_run(mesh: Mesh, run: Run, submission: Submission) -> None:
    """A repeated request whose run is done sends nothing."""
    if not (run.state == "done" and submission.get("request_id")):
        await for_plan(mesh, (await mesh.get(run.run_id)).message.origin.plan, submission)


async def for_plan(
    mesh: Mesh, plan: Plan, submission: Submission, hypothetical: bool = False
) -> None:
    models = _Models(mesh, submission)
    catalog = catalog_of(spec for replica in await mesh.replicas() for spec in replica.agents)
    uses: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for task in plan.tasks:
        given = [(task.capability, _inputs(task)), (task.review, _reviewed(task))]
        for capability, inputs in given:
            for spec in (spec for spec in catalog.get(capability, ()) if spec.uses_model):
                uses[spec.name, models.of(spec.name, spec.role, spec.model)].update(inputs)
    lines = [
        f"{name} sends {model}: {payloads.excerpt(', '.join(inputs), 300) or 'no input'}"
        for (name, model), inputs in uses.items()
        if model
    ]
    if len(lines) > _MOST_LINES:
        rest = dict.fromkeys([model for _, model in uses if model][_MOST_LINES:])
        lines[_MOST_LINES:] = [f"{len(lines) - _MOST_LINES:,} more agents: {'; '.join(rest)}"]
    if lines and submission.get("after"):
        lines.append("A model may also get the goals and results of the runs that this follows.")
    if models.settings and (judge := models.of("judge")):
        lines.append(f"the judge sends {judge}: the goal, and the results that it checks")
    if lines:
        would = hypothetical or submission.get("dry_run")
        heading = "What a real run would send to models:" if would else "What goes to models:"
        listed = "".join(f"\n  {output.label(line)}" for line in [*lines, models.cell_values()])
        output.tell(heading + listed)


def of_failed_calls(run: Run) -> None:
    """An agent may catch its model's failure, and finish with less."""
    failures = {
        note.removeprefix(FAILED_CALL): task.task_id
        for task in run.tasks
        if task.state == "done"
        for note in task.message.meta.notes
        if note.startswith(FAILED_CALL)
    }
    for cause, task_id in list(failures.items())[:_MOST_LINES]:
        output.tell(f"Warning: {task_id} finished although a model call failed.{cause}")


def _inputs(task: PlanTask) -> dict[str, None]:
    wired = {name: " and ".join(wire.sources) for name, wire in task.inputs.items()}
    sources = sorted((wired | dict(task.for_each)).items())
    return dict.fromkeys([*(f"{name} (from {at})" for name, at in sources), *sorted(task.params)])


def _reviewed(task: PlanTask) -> dict[str, None]:
    return {f"the inputs and output of {task.id}": None}
