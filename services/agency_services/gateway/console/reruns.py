"""What an earlier run was given, to change it and run it again."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh, Submission
from agency._client.runs import Run
from agency._contracts.bindings import ANSWER_PREFIX
from agency._contracts.references import reference_json
from agency.errors import NotFound
from agency.redaction import without_credentials
from agency.v1.plan_pb2 import Input, Parameter, Plan
from agency_services.gateway.console.fields import settable_in
from agency_services.gateway.console.forms import reply
from agency_services.gateway.console.graphs import needs_of
from agency_services.gateway.console.wording import labels, said
from agency_services.gateway.credentials import mesh_for


async def show(request: Request) -> Response:
    """`others` are the inputs that are no files. A browser keeps one by its index."""
    mesh = mesh_for(request)
    run = await mesh.get(request.path_params["run"])
    inputs = run.message.origin.inputs
    return reply(
        {
            "goal": run.goal,
            "dry_run": run.message.dry_run,
            "files": [upload(given) for given in inputs if given.HasField("file")],
            "others": [
                {"index": index, "name": given.name, "text": _excerpt(given)}
                for index, given in enumerate(inputs)
                if not given.HasField("file")
            ],
            "params": [[given.name, text_of(given)] for given in parameters_of(run)],
            "fields": await settable_in(mesh, plan_of(run)),
            "answers": await answers_of(mesh, run),
        }
    )


def upload(given: Input) -> dict[str, Any]:
    """A file input, as the browser lists one that was just uploaded."""
    return {"name": given.name, "title": given.file.name, "file": reference_json(given.file)}


def _excerpt(given: Input) -> str:
    return payloads.excerpt(without_credentials(given.database) or given.json.decode())


def text_of(parameter: Parameter) -> str:
    return parameter.json.decode() or parameter.text


def parameters_of(run: Run) -> list[Parameter]:
    """Those that a task takes by name. Any other stood for an input, and the plan now holds it."""
    origin = run.message.origin
    taken = {name for task in origin.plan.tasks for name in task.params}
    return [given for given in origin.parameters if given.name in taken]


def value_of(parameter: Parameter) -> Any:
    """As `Submission` takes it."""
    return payloads.loads(parameter.json) if parameter.json else parameter.text


async def answers_of(mesh: Mesh, run: Run) -> list[dict[str, Any]]:
    """Each under the name of the parameter that gives it beforehand."""
    answers: dict[str, dict[str, Any]] = {
        given.name: {"question": given.name.removeprefix(ANSWER_PREFIX), "answer": given.text}
        for given in run.message.origin.parameters
        if given.name.startswith(ANSWER_PREFIX)
    }
    asked = {}
    async for event in mesh.events(run.run_id, follow=False):
        data = event.data
        if event.event == "request_opened" and "key" in data:
            asked[data["request_id"]] = event
        elif (
            event.event == "request_settled" and data.get("answer") and data["request_id"] in asked
        ):
            question = asked[data["request_id"]]
            answers[ANSWER_PREFIX + question.data["key"]] = {
                "question": said(question.message),
                "options": question.data["options"],
                "labels": labels(question.data["key"], question.data["options"]),
                "answer": data["answer"],
            }
    return [{"name": name, "options": []} | answer for name, answer in answers.items()]


def plan_of(run: Run) -> Plan:
    """Without what its parameters filled in, so that one can be taken away."""
    plan = Plan()
    plan.CopyFrom(run.message.origin.plan)
    for given in parameters_of(run):
        for task in plan.tasks:
            task.params.pop(given.name, None)
    return plan


def plan_up_to(run: Run, task_id: str) -> Plan:
    """One task of a run's plan, and those that it needs."""
    plan = run.message.origin.plan
    needs, wanted = needs_of(plan), [task_id]
    if task_id not in needs:
        raise NotFound(f"Run {run.run_id} has no task {payloads.excerpt(task_id)}. Open it again.")
    for name in wanted:
        wanted += needs[name].difference(wanted)
    return Plan(tasks=[task for task in plan.tasks if task.id in wanted])


def options_of(run: Run) -> Submission:
    origin = run.message.origin
    return {
        "timezone": origin.timezone,
        "model": origin.model,
        "model_url": origin.model_url,
        "max_tokens": origin.budget.tokens or None,
        "max_cost": origin.budget.cost or None,
        "prompts": dict(origin.asked_prompts),
        "no_cache": origin.no_cache,
    }
