"""The scheduler's scenarios, as text: a signal, then the events and commands that it leads to.

A file under `transcripts/` has a comment, the run in YAML, and then entries like this one:

    > finished fetch 1 output=[1, 2]
      event    task_done fetch
      command  Enqueue count

The lines after each `>` are the scheduler's. `AGENCY_TEST_REWRITE=1` writes them anew.
"""

import json
import os
import re
from pathlib import Path

import pytest
import yaml
from google.protobuf.json_format import ParseDict

from agency._client.plan_files import load_plan
from agency.errors import AgencyError
from agency.v1 import run_pb2, task_pb2, values_pb2, verifier_pb2
from agency.v1.executor_pb2 import Question, RunFacts
from agency.v1.plan_pb2 import Plan, PlanTask
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.values_pb2 import Error, Usage
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.apply import begin, replay
from agency_services.orchestrator.core.scheduler import decide
from agency_services.orchestrator.v1 import events_pb2 as ev
from tests.services.orchestrator.core.world import PLACE, output

FILES = sorted(Path(__file__).with_name("transcripts").glob("*.txt"))
TAKES = b'{"type":"object","properties":{"data":{},"item":{},"output":{}}}'


def error(code, message, **flags):
    number = values_pb2.ErrorCode.Value(f"ERROR_CODE_{code.upper()}")
    return Error(code=number, message=message, **flags)


def check(problem=""):
    outcome = verifier_pb2.CHECK_OUTCOME_FAILED if problem else verifier_pb2.CHECK_OUTCOME_PASSED
    return Check(name="format", outcome=outcome, detail=problem)


OUTCOMES = {
    "output": lambda text: output(json.loads(text)),
    "error": lambda text: error("agent", text, retryable=True),
    "lost": lambda text: error("lost", text, retryable=True),
    "question": lambda text: Question(key="choice", text=text),
}


def outcome(text):
    kind, _, rest = text.partition("=")
    return OUTCOMES[kind](rest)


def recorded(task, number, kind, key):
    step = task_pb2.Step(key=key, kind=f"STEP_KIND_{kind.upper()}", name=key, result={"json": b"1"})
    return signals.RecordSteps(task, int(number), [step])


def called(task, number, capability):
    spec = AgentSpec(name=capability, capability=capability, input_schema=TAKES, retries=0)
    program = ev.Program(plan=Plan(tasks=[PlanTask(capability=capability)]), specs=[spec])
    started = ev.SubtaskStarted(capability=capability, program=program.SerializeToString())
    return signals.BeginWait(task, int(number), capability, started)


SIGNALS = {
    "recorded": recorded,
    "called": called,
    "slept": lambda task, number, ms: signals.BeginWait(
        task, int(number), "sleep", task_pb2.Sleep(duration_ms=int(ms))
    ),
    "suspend": lambda task, number, hold="unspecified": signals.Suspend(
        task, int(number), task_pb2.SuspendRequest(hold=f"HOLD_{hold.upper()}")
    ),
    "timer_due": signals.TimerDue,
    "begin_effect": lambda task, number, tool, key: signals.BeginEffect(
        task, int(number), key, tool, b"{}"
    ),
    "end_effect": lambda task, number, key: signals.EndEffect(task, int(number), key, output(key)),
    "resume": signals.Resume,
    "placed": lambda task: signals.Placed(task, PLACE),
    "finished": lambda task, number, *rest: signals.Finished(
        task, int(number), outcome(" ".join(rest))
    ),
    "verified": lambda task, number, *problem: signals.Verified(
        task, int(number), [check(" ".join(problem))]
    ),
    "run_verified": lambda: signals.RunVerified([check()]),
    "woken": signals.Woken,
    "agent_missing": lambda task: signals.AgentMissing(task, 0),
    "agent_found": signals.AgentFound,
    "settle": lambda request, *answer: signals.Settle(request, " ".join(answer), "ann"),
    "cancel": lambda: signals.Cancel("ann"),
    "retry": lambda: signals.Retry("again", "", "ann"),
    "reserve_budget": lambda task, call, most: signals.ReserveBudget(
        task, call, Usage(tokens=int(most))
    ),
    "settle_budget": lambda call, used: signals.SettleBudget(call, Usage(tokens=int(used))),
}
DETAILS = {
    "attempt_failed": lambda failed: failed.error.message,
    "output_rejected": lambda rejected: ev.RejectionCause.Name(rejected.cause),
    "request_opened": lambda opened: f"{opened.request.request_id}: {opened.request.question}",
    "steps_recorded": lambda recorded: ", ".join(step.key for step in recorded.steps),
    "effect_started": lambda started: started.key,
    "subtask_started": lambda started: started.task_id,
    "wait_ended": lambda ended: ended.key,
    "undo_started": lambda started: started.key,
    "task_expanded": lambda expanded: f"{expanded.items} items",
    "task_failed": lambda failed: failed.message,
    "task_skipped": lambda skipped: skipped.reason,
    "run_ended": lambda ended: run_pb2.RunState.Name(ended.state),
}


class Scenario:
    """Besides signals it takes `crash`, which forgets all but the journal, and `clock MS`.

    `steps TASK` shows what the task's next attempt would replay.
    """

    def __init__(self, setup):
        plan = load_plan({"tasks": setup["tasks"]})
        names = {name for task in plan.tasks for name in (task.capability, task.review) if name}
        specs = [
            ParseDict(
                setup.get("agents", {}).get(name, {}),
                AgentSpec(name=name, capability=name, input_schema=TAKES, retries=1),
            )
            for name in sorted(names)
        ]
        started = ev.RunStarted(
            run_id="run",
            program=ev.Program(plan=plan, specs=specs).SerializeToString(),
            facts=RunFacts(now_ms=1),
            review_rounds=2,
            repeated_outputs=3,
            steps=100,
        )
        first = ev.Event(at_ms=1, run_started=ParseDict(setup.get("run", {}), started))
        self.journal, self.state, self.now = [first], begin(first), 1

    def play(self, line):
        word, *arguments = line.split()
        if word == "crash":
            self.state = replay(self.journal)
        elif word == "steps":
            yield f"replays  {', '.join(self.state.tasks[arguments[0]].steps or ()) or 'nothing'}"
        elif word == "clock":
            self.now = int(arguments[0])
        else:
            yield from self.feed(SIGNALS[word](*arguments))

    def feed(self, signal):
        try:
            turn = decide(self.state, signal, self.now, ev.EventBatch())
        except AgencyError as refusal:
            yield f"refused  {refusal}"
            return
        self.journal += [ev.Event.FromString(event.SerializeToString()) for event in turn.events]
        yield from map(event_line, turn.events)
        yield from map(command_line, turn.commands)
        if not turn.events and not turn.commands:
            yield "nothing"


def event_line(event):
    kind = event.WhichOneof("kind")
    detail = DETAILS[kind](getattr(event, kind)) if kind in DETAILS else ""
    return " ".join(filter(None, ["event   ", kind, event.task_id, detail and f"({detail})"]))


def command_line(command):
    fields = {name: getattr(command, name) for name in command.__slots__}
    task = [fields.pop("task").id] if "task" in fields else []
    rest = [name if value is True else f"{name}={value}" for name, value in fields.items() if value]
    return " ".join(["command ", type(command).__name__, *task, *rest])


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_scheduler_decides_as_the_transcript_says(file):
    written = file.read_text()
    setup, first, rest = written.partition("\n> ")
    scenario, lines = Scenario(yaml.safe_load(setup)), [setup]
    for line in re.findall(r"^(?! ).*\n", (first + rest).lstrip(), re.MULTILINE):
        lines.append(line.rstrip())
        if line.startswith(">"):
            lines += [f"  {each}" for each in scenario.play(line[1:])]
    played = "\n".join(lines) + "\n"
    if os.environ.get("AGENCY_TEST_REWRITE"):
        file.write_text(played)
    else:
        assert played == written
