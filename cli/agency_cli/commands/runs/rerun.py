"""`rerun`: a new run like an earlier one, on today's files."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agency import payloads
from agency._client.mesh import connect
from agency._client.plan_files import load_plan
from agency._client.runs import Run
from agency._contracts.bindings import ANSWER_PREFIX
from agency.errors import Refused
from agency.v1.plan_pb2 import Input, Plan
from agency_cli.arguments import parse_input, parse_parameter
from agency_cli.commands.runs.follow import follow
from agency_cli.commands.runs.steer import relaunch
from agency_cli.display import model_notice, output
from agency_cli.display.results import ENDED
from agency_cli.run_options import RunOptions
from agency_cli.saved_launch import Launch, came_from_goal

_PIPES = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


@dataclass(frozen=True)
class _Source:
    """An input under the name that was typed. `held` is what the earlier run made of it."""

    name: str
    typed: str
    held: Input | None = None

    def to_read(self) -> str | Input:
        """A pipe is spent, and a URL's credentials were not kept, so the mesh's copy stands in."""
        if self.held is None:
            return self.typed
        if not self.held.HasField("file"):
            return self.held
        cut = "://" in self.typed and "…" in self.typed
        if self.typed and not cut and not self.typed.startswith(_PIPES):
            return self.typed
        output.tell(
            f"{self.held.file.name} cannot be read again from here, so the earlier run's copy is "
            f"used. For fresh data, give -i {self.held.name}=SOURCE."
        )
        return self.held


async def rerun(
    run_id: str,
    inputs: list[str],
    params: list[str],
    agents: list[str] | None,
    out: str | None,
    terms: RunOptions,
) -> int:
    async with connect(installed=False) as mesh:
        earlier = await mesh.get(run_id)
    launch = relaunch(earlier, agents, out)
    terms, from_goal = RunOptions.of(earlier).overridden(terms), came_from_goal(earlier)
    if terms.dry_run and not earlier.message.dry_run and earlier.state not in ENDED:
        raise Refused(
            f"A rerun would cancel run {earlier.run_id}, which a dry run must not do. "
            "Use `agency run --dry-run` instead."
        )
    given = [(name, _from(launch, typed)) for name, typed in map(parse_input, inputs)]
    sources = _replaced(_sources(earlier, launch), given)
    launch = replace(launch, inputs=[(source.name, source.typed) for source in sources])
    here = Path.cwd()
    launch.enter()
    plan, filled_in = _plan(earlier, launch, from_goal)
    submission = terms.submission()
    submission.update(
        {
            "plan": plan,
            "inputs": [(source.name, source.to_read()) for source in sources],
            "params": _parameters(earlier, params, filled_in),
            "rerun_of": earlier.run_id,
            "client_data": launch.client_data(from_goal),
            "timezone": earlier.message.origin.timezone,
            "prompts": dict(earlier.message.origin.asked_prompts),
        }
    )
    async with connect(agents=launch.agents) as mesh:
        model_notice.before_planning(mesh, submission)
        run = await mesh.start("" if filled_in else earlier.goal, **submission)
        if (await mesh.get(earlier.run_id)).state != earlier.state:
            output.tell(f"Run {earlier.run_id} is cancelled, and its requests are withdrawn.")
        folder = launch.destination(run.run_id)
        folder = folder if Path.cwd() == here else folder.absolute()
        return await follow(mesh, run, folder, submission)


def _from(launch: Launch, source: str) -> str:
    """A path as seen from the run's folder, where the rerun works."""
    moves = Path(launch.folder) != Path.cwd()
    special = "://" in source or (source.startswith("@") and not os.path.lexists(source))
    return str(Path(source).expanduser().absolute()) if moves and not special else source


def _sources(run: Run, launch: Launch) -> list[_Source]:
    held = list(run.message.origin.inputs)
    if launch.inputs is None or len(launch.inputs) != len(held):
        return [_Source(given.name, "", given) for given in held]
    # The run groups its inputs by name, and gave its own name to any that fitted none.
    names, typed_names = {given.name for given in held}, {name for name, _ in launch.inputs}
    adopted = next(iter(names - typed_names), "")
    groups = {name: iter([given for given in held if given.name == name]) for name in names}
    return [
        _Source(name, _in(launch, typed), next(groups[name if name in names else adopted]))
        for name, typed in launch.inputs
    ]


def _in(launch: Launch, source: str) -> str:
    """With the run's folder gone, a relative path must not mean another file of that name."""
    gone = source and "://" not in source and not Path(launch.folder).is_dir()
    return str(Path(launch.folder, source)) if gone and not source.startswith("~") else source


def _replaced(old: list[_Source], given: list[tuple[str, str]]) -> list[_Source]:
    """A named input replaces those of its name, and an unnamed one the unnamed or the only ones."""
    names = {source.name for source in old}
    typed_as = {source.held.name: source.name for source in old if source.held}
    if len(names) == 1:
        typed_as[""] = next(iter(names))
    new = [_Source(typed_as.get(name, name), typed) for name, typed in given]
    return [source for source in old if source.name not in {each.name for each in new}] + new


def _plan(run: Run, launch: Launch, from_goal: bool) -> tuple[Plan | None, bool]:
    """The plan, if any, and whether it already holds the earlier run's parameters."""
    if from_goal:
        return None, False
    if launch.plan and Path(launch.folder, launch.plan).is_file():
        return load_plan(Path(launch.folder, launch.plan)), False
    return run.message.origin.plan, True


def _parameters(run: Run, typed: list[str], filled_in: bool) -> list[tuple[str, Any]]:
    new = [parse_parameter(each) for each in typed]
    tasks, given = run.message.origin.plan.tasks, {name for name, _ in new}
    settable = {name for task in tasks for name in task.params}
    kept = [
        (p.name, payloads.loads(p.json) if p.json else p.text)
        for p in run.message.origin.parameters
        if p.name not in given
        and (not filled_in or p.name in settable or p.name.startswith(ANSWER_PREFIX))
    ]
    return [*kept, *new]
