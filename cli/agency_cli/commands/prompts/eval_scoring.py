"""Runs one agent on cases with known answers, under one or more prompts and models."""

import asyncio
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, Unpack

from agency import payloads
from agency._client.mesh import Mesh, Submission
from agency._client.runs import Run, Task
from agency.errors import NotFound, Refused, suggest
from agency.v1.spec_pb2 import AgentSpec

_AT_ONCE = 4
_TASK = "case"


@dataclass(frozen=True)
class Case:
    """`expected` maps dotted paths into the output, "" for all of it, to their values.

    The output must also hold each text in `contains`. With neither, any valid output passes.
    """

    name: str
    params: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, Path | list[Path]] = field(default_factory=dict)
    expected: Mapping[str, Any] = field(default_factory=dict)
    contains: Sequence[str] = ()


@dataclass(frozen=True)
class CaseOutcome:
    """`problem` is empty for a case that passed."""

    case: str
    problem: str
    run_id: str
    tokens: int
    cost: float
    duration_ms: float


@dataclass(frozen=True)
class Score:
    """How one prompt version and model did, as the runs recorded them."""

    prompt: str
    model: str
    passed: int
    pass_rate: float
    tokens: int
    cost: float
    median_ms: float
    outcomes: list[CaseOutcome]


async def find_agent(mesh: Mesh, name: str) -> AgentSpec:
    """The live agent of this name or capability, if running it alone can have no effect."""
    live = [spec for replica in await mesh.replicas() for spec in replica.agents]
    if not (named := [spec for spec in live if name in (spec.name, spec.capability)]):
        hint = suggest(name, {spec.name for spec in live})
        raise NotFound(f'No live agent is called "{name}". {hint} Add yours with --agents FILE.')
    chosen = named[-1]
    offering = [spec for spec in live if spec.capability == chosen.capability]
    if len({(spec.name, spec.version) for spec in offering}) > 1:
        raise Refused(
            f"Several agents or versions offer {chosen.capability}, so any of them might answer. "
            "Host only the one to evaluate."
        )
    for spec in [chosen, *(spec for spec in live if spec.capability == chosen.review)]:
        # A call that needs approval is safe, as none is ever given.
        if spec.effects or any(tool.effects and not tool.approval for tool in spec.tools):
            raise Refused(
                f"{spec.name} has effects that need no approval, and each case would have them. "
                "Evaluate a copy of it without those."
            )
    return chosen


async def evaluate(
    mesh: Mesh,
    agent: AgentSpec,
    cases: Sequence[Case],
    *,
    notify: Callable[[CaseOutcome], None] = lambda outcome: None,
    **options: Unpack[Submission],
) -> Score:
    """Each case is a run of its own, with these options and without the cache."""
    if not cases:
        raise Refused("There are no cases. Give at least one.")
    if (model := options.get("model")) and agent.model not in ("", model):
        raise Refused(
            f"{agent.name} has its own model, {agent.model}, which wins over --model. "
            "Take it out of the agent's options or agency.yaml to try another."
        )
    slots, runs = asyncio.Semaphore(_AT_ONCE), list[Run]()

    async def attempt(case: Case) -> CaseOutcome:
        task = {"id": _TASK, "capability": agent.capability, "params": dict(case.params)}
        submission = options | {"plan": {"tasks": [task]}, "inputs": case.files, "no_cache": True}
        async with slots:
            started = await mesh.start(**submission)
            runs.append(run := await mesh.get(started.run_id, wait=True))
            if run.state == "blocked":
                await mesh.cancel(run.run_id)
            problem, took = await _problem(mesh, run, case), _time(run.task(_TASK))
        notify(
            outcome := CaseOutcome(case.name, problem, run.run_id, **run.usage, duration_ms=took)
        )
        return outcome

    attempts = [asyncio.ensure_future(attempt(case)) for case in cases]
    try:
        outcomes = await asyncio.gather(*attempts)
    finally:
        for each in attempts:
            each.cancel()
    passed = sum(not outcome.problem for outcome in outcomes)
    models = sorted({run.task(_TASK).message.meta.model for run in runs} - {""})
    return Score(
        prompt=runs[0].message.origin.prompts.get(agent.name, ""),
        model=" and ".join(models) or runs[0].message.origin.models.get(agent.name, ""),
        passed=passed,
        pass_rate=passed / len(outcomes),
        tokens=sum(outcome.tokens for outcome in outcomes),
        cost=round(sum(outcome.cost for outcome in outcomes), 8),
        median_ms=median(outcome.duration_ms for outcome in outcomes),
        outcomes=outcomes,
    )


def _time(task: Task) -> float:
    """The first tasks also load the model's library, which would count against the first prompt."""
    meta = task.message.meta
    return round(meta.model_ms + meta.tool_ms if meta.model_ms else meta.duration_ms, 3)


async def _problem(mesh: Mesh, run: Run, case: Case) -> str:
    if run.state == "blocked":
        return f"It needed a person: {run.waiting[0].question}"
    if run.state != "done":
        return run.task(_TASK).error or run.error or f"The run is {run.state}."
    return "; ".join(mismatches(case, await mesh.output(run, _TASK)))


def mismatches(case: Case, output: Any) -> list[str]:
    """Letter case and spacing do not count, nor do fields that the case leaves out."""
    found = []
    for path, expected in case.expected.items():
        actual = payloads.select(output, path.split(".")) if path else output
        if not _matches(actual, expected):
            found.append(f"{path or 'the output'} is {_shown(actual)}, not {_shown(expected)}")
    texts = [_folded(text) for text in _texts(output)] if case.contains else []
    return found + [
        f"the output lacks {_shown(wanted)}"
        for wanted in case.contains
        if not any(_folded(wanted) in text for text in texts)
    ]


def _matches(actual: Any, expected: Any) -> bool:
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(_matches(actual.get(key), value) for key, value in expected.items())
    if isinstance(expected, list) and isinstance(actual, list):
        return len(actual) == len(expected) and all(map(_matches, actual, expected))
    if isinstance(expected, str) and isinstance(actual, str):
        return _folded(actual) == _folded(expected)
    if isinstance(expected, bool) or isinstance(actual, bool):
        return actual is expected
    if isinstance(actual, float) and isinstance(expected, int | float):
        return math.isclose(actual, expected, rel_tol=1e-12)
    return bool(actual == expected)


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return [text for member in members for text in _texts(member)]
    return [value if isinstance(value, str) else payloads.dumps(value).decode()]


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _shown(value: Any) -> str:
    return payloads.excerpt(payloads.dumps(value).decode(), 100)
