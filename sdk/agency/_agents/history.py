"""`ctx.history`: the runs that a run follows."""

from dataclasses import dataclass, field
from typing import Any

from agency import payloads
from agency._contracts.references import File, reference_json
from agency._models.calling.choice import ModelSettings
from agency.settings import Settings
from agency.v1.executor_pb2 import Attempt, EarlierRun


@dataclass(frozen=True)
class Turn:
    """One earlier run. With `models.cell_values` off, it holds only outputs that a model wrote."""

    run_id: str
    goal: str
    state: str
    """`done`, `failed`, `cancelled` or `blocked`."""
    problem: str = ""
    """Why it failed, or the question that it waits on."""
    capabilities: list[str] = field(default_factory=list)
    result: Any = None
    """The output of its final task, or of several by task id."""
    outputs: dict[str, Any] = field(default_factory=dict)
    """By task id. A large output is a file's reference."""
    files: dict[str, File] = field(default_factory=dict)
    """What it delivered, by name. `await ctx.workspace.fetch(file)` makes one readable."""


def visible_history(attempt: Attempt, settings: Settings) -> list[EarlierRun]:
    if settings.section("models", ModelSettings).cell_values:
        return list(attempt.history)
    return [
        EarlierRun(
            run_id=run.run_id,
            goal=run.goal,
            state=run.state,
            capabilities=run.capabilities,
            tasks=[task for task in run.tasks if task.by_model],
            files=run.files,
            parameters=run.parameters,
        )
        for run in attempt.history
    ]


def turn_of(run: EarlierRun) -> Turn:
    outputs = {task.task_id: payloads.loads(task.output) for task in run.tasks}
    final = {task.task_id: outputs[task.task_id] for task in run.tasks if task.final}
    return Turn(
        run.run_id,
        run.goal,
        run.state,
        run.problem,
        list(run.capabilities),
        final if len(final) > 1 else next(iter(final.values()), None),
        outputs,
        {file.name: File(**reference_json(file)) for file in run.files},
    )
