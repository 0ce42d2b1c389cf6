"""The commands that settle, stop or continue a run."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from agency._client import downloads
from agency._client.mesh import Mesh, connect
from agency._client.runs import Run
from agency.errors import Refused
from agency_cli.arguments import agent_files, path_after
from agency_cli.commands.runs.follow import follow
from agency_cli.display import output, results
from agency_cli.display.output import ExitStatus
from agency_cli.saved_launch import Launch

Step = Callable[[Mesh, str], Awaitable[Run]]


async def go_on(run_id: str, agents: list[str] | None, out: str | None, step: Step) -> int:
    """Host what the run was started with, take one step on it, and wait as `run` does."""
    async with connect(installed=False) as mesh:
        run = await mesh.get(run_id)
    launch = relaunch(run, agents, out)
    folder = launch.destination(run.run_id)
    launch.enter()
    async with connect(agents=launch.agents) as mesh:
        await _report_changed_agents(mesh, run)
        text_from = 0 if run.state in ("running", "interrupted") else run.message.cursor
        run = await step(mesh, run.run_id)
        run = run if run.tasks else await mesh.get(run.run_id)
        return await follow(mesh, run, folder, text_from=text_from)


def relaunch(run: Run, agents: list[str] | None, out: str | None) -> Launch:
    """What the run was started with, overridden by these options and known to be usable."""
    launch = _overridden(Launch.of(run) or Launch(), agents, out)
    if launch.out:
        downloads.check_folder(launch.destination(run.run_id))
    for file in launch.agents:
        if not agents and not Path(file).is_file():
            raise Refused(
                f"Run {run.run_id} was started with the agents in {file}, which is gone. "
                "Put it back, or name its new place with --agents FILE."
            )
    return launch


def _overridden(launch: Launch, agents: list[str] | None, out: str | None) -> Launch:
    if agents:
        launch = replace(launch, agents=[str(file) for file in agent_files(agents)])
    if out is not None:
        folder = path_after("--out", out)
        stays = Path(launch.folder) == Path.cwd()
        launch = replace(launch, out=str(folder if stays else folder.absolute()))
    return launch


async def _report_changed_agents(mesh: Mesh, run: Run) -> None:
    output.answer_like(run.goal)
    pinned = run.message.origin.agent_versions
    live = (spec for replica in await mesh.replicas() for spec in replica.agents)
    changed = {spec.name for spec in live if pinned.get(spec.name, spec.version) != spec.version}
    if changed:
        output.tell(
            f"The code of {', '.join(sorted(changed))} has changed since the run started. "
            "Finished tasks keep their outputs, and the rest use the new code."
        )


async def answer(
    run_id: str,
    words: list[str],
    comment: str,
    agents: list[str] | None,
    out: str | None,
    key: str,
) -> int:
    if len(words) > 2:
        raise Refused("An answer is one value. Put quotes around it if it has spaces.")
    request_id, value = ["", *words][-2:]

    async def step(mesh: Mesh, run_id: str) -> Run:
        waiting = [] if request_id or key else (await mesh.get(run_id)).waiting
        if any(value == r.request_id and value not in r.options for r in waiting):
            whole = output.command("answer", run_id, value, "VALUE")
            raise Refused(f"{value} is the request's id. Add the answer: {whole}")
        return await mesh.answer(run_id, value, request_id, comment=comment, key=key)

    return await go_on(run_id, agents, out, step)


async def cancel(run_id: str) -> int:
    async with connect(installed=False) as mesh:
        run = await mesh.get(run_id)
        if run.state in results.ENDED:
            output.tell("The run had already ended, so nothing was cancelled.")
        else:
            run = await mesh.cancel(run.run_id)
        if run.state in results.ENDED:
            await results.write(mesh, await mesh.get(run.run_id))
            return ExitStatus.DONE
    # Its effects are being undone, which needs its agents.
    status = await go_on(run.run_id, None, None, lambda mesh, run_id: mesh.resume(run_id))
    async with connect(installed=False) as mesh:
        return ExitStatus.DONE if (await mesh.get(run.run_id)).state == "cancelled" else status
