"""`run`, `plan` and `agents call`: the commands that submit something new."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agency._client import downloads
from agency._client.home import Home
from agency._client.mesh import Submission, connect
from agency._client.plan_files import load_plan, plan_to_mapping, plan_to_yaml
from agency.errors import Refused
from agency.settings import settings_path
from agency_cli.arguments import agent_files, parse_input, parse_parameter, path_after
from agency_cli.commands.runs.follow import follow
from agency_cli.display import model_notice, output, results
from agency_cli.display.output import ExitStatus
from agency_cli.run_options import RunOptions
from agency_cli.saved_launch import Launch, is_own, uses_server


@dataclass(frozen=True)
class RunRequest:
    """What to run, as it was typed."""

    goal: str
    plan: str | Mapping[str, Any] | None
    inputs: list[str]
    params: list[str]
    agents: list[str]
    terms: RunOptions
    after: str | None = None

    def submission(self) -> Submission:
        output.answer_like(self.goal)
        if self.plan is None and not self.goal.strip():
            raise Refused(
                'Say what to do: give a goal in quotes, such as "summarise monthly sales", '
                "or --plan FILE."
            )
        if self.after is not None and not self.after.strip():
            raise Refused("--after is empty. Give a run's id or `last`, or drop it.")
        plan = path_after("--plan", self.plan) if isinstance(self.plan, str) else self.plan
        return {
            **self.terms.submission(),
            "after": self.after,
            "plan": None if plan is None else load_plan(plan),
            "inputs": [parse_input(typed) for typed in self.inputs],
            "params": [parse_parameter(typed) for typed in self.params],
        }


def alone(capability: str) -> Mapping[str, Any]:
    """The plan that calls one capability."""
    task_id = re.sub(r"[^\w-]", "_", capability)
    task_id = "call" if task_id in ("", "input") else task_id
    return {"tasks": [{"id": task_id, "capability": capability}]}


async def run(
    order: RunRequest, out: str | None, request_id: str | None = None, detach: bool = False
) -> int:
    submission, agents = order.submission(), await _agents(order)
    if request_id == "":
        raise Refused("--request-id is empty, so it would not stop a second run. Give it a key.")
    if detach:
        _check_detach(agents)
    if out is not None:
        downloads.check_folder(folder := path_after("--out", out))
        out = str(folder)
    launch = Launch(
        agents=[str(file) for file in agents],
        out=out,
        settings=str(settings) if (settings := settings_path()) else None,
        inputs=[parse_input(typed) for typed in order.inputs],
        plan=str(path_after("--plan", order.plan)) if isinstance(order.plan, str) else None,
    )
    client_data = launch.client_data(from_goal=order.plan is None)
    submission.update({"request_id": request_id, "client_data": client_data})
    async with connect(agents=agents) as mesh:
        model_notice.before_planning(mesh, submission)
        started = await mesh.start(order.goal, **submission)
        if not detach:
            return await follow(mesh, started, launch.destination(started.run_id), submission)
        await model_notice.for_run(mesh, started, submission)
        await results.write(mesh, await mesh.get(started.run_id))
        if out is not None and uses_server():
            wait = output.command("resume", started.run_id, "--out", out)
            output.note(f"A server's run does not remember --out. Get the files with: {wait}")
        return ExitStatus.DONE


async def _agents(order: RunRequest) -> list[Path]:
    """A follow-up hosts the agent files of the run before it, unless it names its own."""
    if order.agents or not order.after or uses_server():
        return agent_files(order.agents)
    async with connect(installed=False) as mesh:
        earlier = order.after
        if earlier == "last":  # an admin's list has everyone's runs
            earlier = next((run.run_id for run in await mesh.runs() if is_own(run)), "")
        launch = Launch.of(await mesh.get(earlier)) if earlier else None
    return [file for file in agent_files(launch.agents if launch else []) if file.is_file()]


def _check_detach(agents: list[Path]) -> None:
    if agents:
        raise Refused(
            "--detach cannot host --agents, as this process would end. "
            "Host them with `agency serve executor --agents FILE`, and drop --agents here."
        )
    if not (uses_server() or Home().served_at()):
        raise Refused(
            "--detach needs a running mesh. Start `agency up` or set AGENCY_SERVER, "
            "or drop --detach."
        )


async def plan(order: RunRequest) -> int:
    submission = order.submission()
    async with connect(agents=await _agents(order)) as mesh:
        model_notice.before_planning(mesh, submission)
        checked = await mesh.plan(order.goal, **submission)
        await model_notice.for_plan(mesh, checked, submission, hypothetical=True)
    if output.as_json():
        output.write_json(plan_to_mapping(checked))
    else:
        output.write_document(plan_to_yaml(checked))
    return ExitStatus.DONE
