"""Test agents on a real embedded mesh in a throwaway home."""

import atexit
import inspect
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any, Unpack

from agency import payloads
from agency._agents.definition import Agent
from agency._agents.loading import AgentSource
from agency._agents.tools import Tool
from agency._client.inputs import dump_with_files
from agency._client.mesh import Submission, connect
from agency._client.runs import Run
from agency._client.workspace import Workspace
from agency._contracts.bindings import ANSWER_PREFIX
from agency._contracts.references import Carried
from agency._models.calling.fake_model import FakeModel
from agency._models.calling.messages import ToolCall
from agency.errors import TaskError

__all__ = ["FakeModel", "ToolCall", "run_agent", "run_team"]


def _folder() -> Path:
    """It lasts until the process ends, so that returned files stay readable."""
    folder = tempfile.mkdtemp(prefix="agency-test-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


async def run_team(
    agents: Iterable[AgentSource],
    goal: str = "",
    *,
    out: str | Path | None = None,
    installed: bool = False,
    **submission: Unpack[Submission],
) -> Run:
    """Run a goal or `plan=` with only these agents, and the installed ones if asked."""
    folder = _folder()
    async with connect(home=folder / "home", agents=agents, installed=installed) as mesh:
        return await mesh.run(goal, out=out or folder / "out", **submission)


async def run_agent(
    agent: Agent[..., Any], /, *, answers: Mapping[str, str] | None = None, **inputs: Any
) -> Any:
    """Run one agent once, without its reviewer or approval, and return its typed output.

    A `Path` stands for a file, as with `-i`. `answers` settles its questions. A failure or an open
    question raises `TaskError`. `model=FakeModel(…)` stands in for the agent's model.
    """
    fake = inputs.pop("model") if isinstance(inputs.get("model"), FakeModel) else None
    options = agent.options.copy()
    options.update({"retries": 0, "review": "", "approval": False, "min_confidence": 0})
    alone, folder = agent.with_options(options), _folder()
    paths = {name: value for name, value in inputs.items() if _is_paths(value)}
    async with connect(home=folder, agents=[alone, *_within_reach(agent)], installed=False) as mesh:
        values = {name: value for name, value in inputs.items() if name not in paths}
        params = payloads.loads(await dump_with_files(values, mesh.workspace()))
        run = await mesh.run(
            plan={"tasks": [{"id": "alone", "capability": agent.capability, "params": params}]},
            inputs=paths,
            params={ANSWER_PREFIX + key: answer for key, answer in (answers or {}).items()},
            out=folder / "out",
            model=fake,
        )
        if run.state != "done":
            raise TaskError(run.task("alone").error or run.error or run.waiting[0].question)
        workspace, files = Workspace(mesh.connection, scratch=lambda: folder), Carried()
        data = await workspace.resolve(run.task("alone").message.output)
        output = agent.signature.parse_output(data, files)
        await workspace.fetch(*files)
        return output


def _within_reach(agent: Agent[..., Any]) -> list[Agent[..., Any]]:
    """The other agents that its code can name, since it may call them."""
    found, agents = {agent.name}, [agent]
    for each in agents:
        function, review = inspect.unwrap(each.function), each.options.get("review")
        named = [*each.options.get("tools", ()), *getattr(review, "reviewers", [review])]
        if inspect.isfunction(function):
            names = _names(function.__code__)
            named += (value for name, value in function.__globals__.items() if name in names)
            with suppress(ValueError):  # a variable that has no value yet
                named += (cell.cell_contents for cell in function.__closure__ or ())
        for other in (getattr(v, "agent", v) if isinstance(v, Tool) else v for v in named):
            if isinstance(other, Agent) and other.name not in found:
                found.add(other.name)
                agents.append(other)
    return agents[1:]


def _names(code: CodeType) -> set[str]:
    inner = (_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)


def _is_paths(value: object) -> bool:
    items = value if isinstance(value, list) and value else [value]
    return all(isinstance(item, Path) for item in items)
