"""The list of runs, and one run."""

import re
import time
from typing import Any, Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run, word
from agency._contracts.references import reference_json
from agency._wording.remedies import remedies_field
from agency.diagnosis import Finding, diagnose
from agency.redaction import without_credentials
from agency.v1 import orchestrator_pb2 as api
from agency.v1 import run_pb2
from agency.v1.plan_pb2 import Input
from agency.v1.verifier_pb2 import CheckOutcome
from agency_services.gateway.console import graphs, inbox, timeline
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.values import Tree, tree
from agency_services.gateway.console.wording import said
from agency_services.gateway.credentials import mesh_for

PAGE = 50
_MOST_PAGES = 20
_MOST_EVENTS = 5000
_MOST_FINDINGS = 10
_MOST_REQUESTS = 20


class _Search(Form):
    state: Literal["", "running", "blocked", "done", "failed", "cancelled", "interrupted"] = ""
    search: str = ""
    page: str = ""


class _Rows(Form):
    """Which of a run's tasks to list."""

    items: str = ""
    state: str = ""
    search: str = ""
    page: int = Field(0, ge=0)


class _Steering(Form):
    action: Literal["cancel", "resume", "retry"]
    from_task: str = ""


def heading(run: run_pb2.Run) -> dict[str, Any]:
    return {
        "run_id": run.run_id,
        "state": word(run_pb2.RunState, run.state),
        "goal": run.goal,
        "submitter": run.submitter,
        "created": run.created_at_ms,
        "updated": run.updated_at_ms,
        "large": run.cursor > _MOST_EVENTS,
        "error": payloads.excerpt(said(run.error.message)),
    }


def _mentions(run: run_pb2.Run, text: str) -> bool:
    """A number is not looked for in the middle of a longer one: 7 does not find 47."""
    start = r"(?<!\d)" if text[0].isdigit() else ""
    said = " ".join([run.goal, run.run_id, *run.source_names, *run.agent_names])
    return bool(re.search(start + re.escape(text), said.lower()))


async def listing(request: Request) -> Response:
    connection, form = mesh_for(request).connection, await read(request, _Search)
    words = form.search.lower().split()
    asked = api.ListRunsRequest(
        page_size=PAGE,
        page_token=form.page,
        state=f"RUN_STATE_{(form.state or 'unspecified').upper()}",  # type: ignore[arg-type]
        search=max(words, key=len, default=""),
    )
    # The mesh looks for one text, so the other words are looked for here.
    found: list[run_pb2.Run] = []
    for _ in range(_MOST_PAGES):
        page = await connection.call(connection.orchestrator.ListRuns, asked)
        found += [run for run in page.runs if all(_mentions(run, each) for each in words)]
        asked.page_token = page.next_page_token
        if len(found) >= PAGE or not asked.page_token:
            break
    listed = [heading(run) | {"sources": list(run.source_names)} for run in found]
    return reply({"runs": listed, "next": asked.page_token})


async def show(request: Request) -> Response:
    mesh, form = mesh_for(request), await read(request, _Rows)
    run = await mesh.get(request.path_params["run"])
    message, origin = run.message, run.message.origin
    tasks = {task.task_id: task for task in message.tasks}
    needs = graphs.needs_of(origin.plan)
    critical = graphs.critical_path(needs, tasks)
    listed = list(tasks.values())
    if form.items:
        listed = [item.message for item in await mesh.items(run.run_id, form.items)]
    ended = run.state in ("done", "failed", "cancelled")
    now = message.updated_at_ms if ended else time.time_ns() // 1_000_000
    findings = [finding for finding in diagnose(run) if finding.kind not in ("done", "running")]
    return reply(
        heading(message)
        | {
            "now": now,
            "trace_id": run.trace_id,
            "dry_run": message.dry_run,
            "rerun_of": origin.rerun_of,
            "after": origin.after,
            "has_uploads": any(given.HasField("file") for given in origin.inputs),
            "usage": run.usage,
            "findings": [_finding(finding) for finding in findings[:_MOST_FINDINGS]],
            "requests": await inbox.requests_of(mesh, message, _MOST_REQUESTS),
            "waiting": len(message.waiting),
            "graph": graphs.drawing(origin.plan, needs, tasks, critical),
            **await _rows(mesh, message, listed, form, critical, now),
            **_details(run),
        }
    )


def _finding(finding: Finding) -> dict[str, Any]:
    """Its commands are left out: the page has a button for each thing that can be done there."""
    return {
        "kind": finding.kind,
        "cause": said(finding.cause),
        "advice": said(finding.advice),
        "task_id": finding.task_id,
        "request_id": finding.request_id,
    } | remedies_field(finding.cause)


async def _never_failed(mesh: Mesh, run: run_pb2.Run, tasks: list[run_pb2.Task]) -> set[str]:
    """Of the tasks that became ready again after they had started, those that only waited."""
    resumed = {task.task_id for task in tasks if 0 < task.started_at_ms < task.ready_at_ms}
    if not resumed or run.cursor > _MOST_EVENTS:
        return set()
    return resumed - {
        event.task_id
        async for event in mesh.events(run.run_id, follow=False)
        if event.event in ("attempt_failed", "output_rejected")
    }


async def _rows(
    mesh: Mesh,
    run: run_pb2.Run,
    tasks: list[run_pb2.Task],
    form: _Rows,
    critical: set[str],
    now: int,
) -> dict[str, Any]:
    if form.state:
        tasks = [task for task in tasks if word(run_pb2.TaskState, task.state) == form.state]
    if wanted := form.search.strip().casefold():
        tasks = [t for t in tasks if wanted in f"{t.task_id} {t.capability}".casefold()]
    asked = {request.task_id: request.since_ms for request in run.waiting}
    shown = tasks[form.page * PAGE :][:PAGE]
    waited = await _never_failed(mesh, run, shown)
    rows = [
        timeline.row(task, now, asked.get(task.task_id, 0), task.task_id in waited)
        | {"critical": re.split(r":review|\.", task.task_id)[0] in critical}
        for task in shown
    ]
    return {"rows": rows, "matching": len(tasks), "page_size": PAGE}


def _details(run: Run) -> dict[str, Any]:
    message, origin = run.message, run.message.origin
    given = [[each.name, _input(each)] for each in origin.inputs]
    given += [
        [p.name, tree(payloads.loads(p.json) if p.json else p.text)] for p in origin.parameters
    ]
    return {
        "given": given,
        "files": [reference_json(file) for file in message.files],
        "checks": checks(message.checks),
        "effects": [[e.task_id, e.tool, e.done, e.undone] for e in message.effects[:PAGE]],
        "effect_count": len(message.effects),
    }


def checks(found: Any) -> list[list[str]]:
    return [[check.name, word(CheckOutcome, check.outcome), said(check.detail)] for check in found]


def _input(given: Input) -> Tree:
    if given.HasField("file"):
        return {"file": reference_json(given.file)}
    if len(given.json) > 10_000:
        return tree(payloads.excerpt(given.json.decode(), 10_000))
    return tree(without_credentials(given.database) or payloads.loads(given.json or b"null"))


async def steer(request: Request) -> Response:
    mesh, form = mesh_for(request), await read(request, _Steering)
    run_id = request.path_params["run"]
    if form.action == "retry":
        run = await mesh.retry(run_id, from_task=form.from_task)
    else:
        run = await (mesh.cancel if form.action == "cancel" else mesh.resume)(run_id)
    return reply(heading(run.message))
