import asyncio
import re
from itertools import count
from pathlib import Path

import pytest

from agency import Context, InputError, Quota, TaskError, Verdict, agent, tool
from agency._client.runs import Run
from agency.diagnosis import diagnose
from agency.v1 import run_pb2, values_pb2

LIMITS = (Path(__file__).parents[2] / "docs/limits.md").read_text().partition("## Limits")[0]
GUARDS = [*re.findall(r"^\| `(\w+)`", LIMITS, re.M), "context", "tool_calls", "repeated_tool_call"]
drafts = count()


@agent(approval=True)
def announce() -> str:
    return "said"


@agent
async def pick(ctx: Context) -> str:
    return await ctx.ask("colour", "Which?", ["red"])


@agent(retries=1)
def flaky() -> str:
    raise TaskError("The line is busy.")


@agent
def picky() -> str:
    raise InputError("That is no table.")


@agent(effects=True)
def pay() -> str:
    raise ConnectionError("the line dropped")


@agent(review="audit_report")
def report() -> str:
    return f"draft {next(drafts)}"


@agent(review="critic")
def essay() -> str:
    return "the same"


@agent
def audit_report(output: str) -> Verdict:
    return Verdict(approved=False, feedback="March is 12, not 21.")


@agent
def critic(output: str) -> Verdict:
    return Verdict(approved=False, feedback="Dull.")


def alone(capability):
    return {"tasks": [{"id": "it", "capability": capability}]}


async def findings(mesh, run):
    return diagnose(await mesh.get(run.run_id))


@pytest.mark.parametrize(
    ("subject", "kind", "cause", "command"),
    [
        (announce, "approval", "May task", "approve"),
        (pick, "question", "Which?", "answer"),
        (flaky, "retries", "after 2 attempts: The line is busy", "retry"),
        (picky, "input", "no table", "rerun"),
        (pay, "effect", "may have had its effect", "answer"),
        (report, "audit", "March is 12, not 21", "logs"),
        (essay, "guard", "repeated_output", "rerun"),
    ],
)
async def test_a_stopped_run_has_a_cause_and_a_command(host, subject, kind, cause, command):
    mesh = await host(subject, audit_report, critic)
    run = await mesh.run(plan=alone(subject.name))
    [finding] = await findings(mesh, run)
    assert (finding.kind, finding.task_id, cause in finding.cause) == (kind, "it", True)
    assert any(line.startswith(f"agency {command} {run.run_id}") for line in finding.commands)


async def test_a_person_s_rejection_is_not_taken_for_a_fault(host):
    mesh = await host(announce)
    run = await mesh.run(plan=alone("announce"))
    await mesh.reject(run.run_id)
    assert [finding.kind for finding in await findings(mesh, run)] == ["rejected"]


async def test_a_cancelled_run_keeps_its_doubtful_effect_in_view(host):
    mesh = await host(pay)
    run = await mesh.cancel((await mesh.run(plan=alone("pay"))).run_id)
    assert [finding.kind for finding in await findings(mesh, run)] == ["cancelled", "effect"]


async def test_a_task_that_waits_for_a_quota_is_named(host):
    holding, loop = asyncio.Event(), asyncio.get_running_loop()

    @tool(quota=Quota(concurrency=1))
    async def lookup() -> int:
        """Never answers."""
        loop.call_soon_threadsafe(holding.set)
        await asyncio.Event().wait()

    @agent(tools=[lookup])
    async def asker() -> int:
        return await lookup()

    mesh = await host(asker)
    run = await mesh.start(plan={"tasks": [{"id": n, "capability": "asker"} for n in "ab"]})
    await holding.wait()
    async with asyncio.timeout(30):  # no event marks a wait, so it is polled for
        while (found := diagnose(seen := await mesh.get(run.run_id)))[0].kind != "quota":
            pass
    assert "waits for quota tool/lookup" in found[0].cause
    assert "quota tool/lookup" in [task.get("waits_for") for task in seen.to_dict()["tasks"]]
    await mesh.cancel(run.run_id)


def test_a_stuck_task_is_named():
    task = run_pb2.Task(task_id="it", state=run_pb2.TASK_STATE_RUNNING, stuck=True)
    run = Run(run_pb2.Run(run_id="r", state=run_pb2.RUN_STATE_RUNNING, tasks=[task]))
    assert [(f.kind, f.commands[-1]) for f in diagnose(run)] == [("stuck", "agency cancel r")]
    assert run.to_dict()["tasks"][0]["stuck"] is True


@pytest.mark.parametrize("guard", GUARDS)
def test_every_documented_guard_has_advice(guard):
    error = values_pb2.Error(code=values_pb2.ERROR_CODE_GUARD, guard=guard, message="Stopped.")
    [finding] = diagnose(Run(run_pb2.Run(state=run_pb2.RUN_STATE_FAILED, error=error)))
    assert guard in finding.cause
    assert finding.advice
    assert finding.commands
