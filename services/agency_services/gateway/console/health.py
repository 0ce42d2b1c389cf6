"""How the agents have fared, and the tasks that are held up now."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from agency._client.runs import word
from agency.statistics import Tally, statistics
from agency.v1 import run_pb2
from agency_services.gateway.console.agents import running_items
from agency_services.gateway.console.forms import Form, read, reply
from agency_services.gateway.console.inbox import open_runs
from agency_services.gateway.console.wording import said
from agency_services.gateway.credentials import mesh_for

_SLOW_FACTOR, _SLOW_MS, _SLOW_WITHOUT_HISTORY_MS = 10, 10_000, 60_000
_HOLD_UPS = ("agent", "effect", "undo", "failure")  # the requests that come of a fault


class _Window(Form):
    runs: int = 100


async def show(request: Request) -> Response:
    mesh, form = mesh_for(request), await read(request, _Window)
    found, now = await statistics(mesh, runs=form.runs), time.time_ns() // 1_000_000
    runs = {
        r.run_id: r for state in ("running", "blocked") for r in (await open_runs(mesh, state))[0]
    }
    for run in runs.values():
        run.tasks.extend(await running_items(mesh, run))
    stuck = [task for run in runs.values() for task in stuck_tasks(run, found.agents, now)]
    shown = asdict(found)
    for error in chain.from_iterable(shown["errors"].values()):
        error["message"] = said(error["message"])
    return reply(shown | {"stuck": stuck})


def stuck_tasks(run: run_pb2.Run, agents: dict[str, Tally], now: int) -> Iterator[dict[str, Any]]:
    """`cause` is `slow`, or the kind of request that the task waits on."""
    where = {"run_id": run.run_id, "goal": run.goal}
    for task in run.tasks:
        since = max(task.ready_at_ms, task.started_at_ms)
        usual = agents.get(task.agent_name, Tally()).median_ms
        most = _SLOW_WITHOUT_HISTORY_MS if usual is None else max(_SLOW_MS, _SLOW_FACTOR * usual)
        waits = task.waits_for or task.wake_at_ms or task.HasField("items")
        working = task.state == run_pb2.TASK_STATE_RUNNING and not waits
        # A task counts as running throughout its review, which is listed in its own right.
        if task.stuck or (working and now - since > most and not _in_review(run, task)):
            yield where | {"task_id": task.task_id, "since": since, "cause": "slow"}
    for request in run.waiting:
        if (kind := word(run_pb2.RequestKind, request.kind)) in _HOLD_UPS:
            yield where | {"task_id": request.task_id, "since": request.since_ms, "cause": kind}


def _in_review(run: run_pb2.Run, task: run_pb2.Task) -> bool:
    review = f"{task.task_id}:review"
    return any(each.task_id.startswith(review) and not each.ended_at_ms for each in run.tasks)
