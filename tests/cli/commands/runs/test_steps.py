"""Steps as a user of the command meets them."""

import signal
from pathlib import Path

import pytest

from tests.models.server import ScriptedServer

TEAM = """
import os, signal
from pathlib import Path
from agency import Context, agent, tool

@tool(effects=True)
def send(text: str) -> None:
    with open("sent.txt", "a") as sent:
        print(text, file=sent)

@agent(examples=["mail a greeting"], tools=[send], uses_model=True)
def mail(ctx: Context) -> None:
    send(ctx.model.ask_sync("Draft a greeting."))
    if ctx.attempt == 1:
        os.kill(os.getpid(), signal.SIGKILL)

@agent
def nap(seconds: float, ctx: Context) -> str:
    ctx.sleep_sync(seconds)
    return "rested"

@agent(examples=["take a break"])
def take_break(seconds: float, ctx: Context) -> str:
    return ctx.call_sync(nap, seconds=seconds)
"""


@pytest.fixture(autouse=True)
def team(isolated):
    Path("steps.py").write_text(TEAM)


def test_a_killed_agent_that_is_resumed_sends_no_second_draft(agency, spawn):
    with ScriptedServer() as server:
        drafts = iter(["Hello.", "Hi."])
        server.follow(lambda request: next(drafts))
        model = "--model", "openai:any", "--model-url", server.url
        killed = spawn("run", "mail a greeting", "--agents", "steps.py", *model)
        assert killed.wait() == -signal.SIGKILL
        [run] = agency("runs", "--json").json
        resumed = spawn("resume", run["run_id"])
        assert (resumed.wait(), Path("sent.txt").read_text()) == (0, "Hello.\n")


def test_a_run_waits_out_a_sleep_and_shows_a_subtask_under_its_caller(agency):
    done = agency("run", "take a break", "-p", "seconds=0.3", "--agents", "steps.py", "--json")
    assert done.output("take_break") == "rested"
    assert "take_break.1: running (Sleeping until" in done.err
    assert "\n  take_break.1  nap " in agency("show", done.json["run_id"]).out


def test_why_gives_the_wake_time_of_a_run_whose_command_has_ended(agency, spawn):
    waiting = spawn("run", "take a break", "-p", "seconds=86400", "--agents", "steps.py")
    run_id = next(line.split()[1] for line in waiting.stderr if line.startswith("Run "))
    while 'Task "take_break.1" sleeps until' not in agency("why", run_id).out:
        pass
    waiting.kill()
    waiting.wait()
    assert "wakes at" in agency("show", run_id).out
    assert agency("cancel", run_id, "--json").json["state"] == "cancelled"
