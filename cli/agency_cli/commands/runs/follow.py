"""Waits for a run, with progress and questions, then saves its files and prints the result."""

import asyncio
import signal
from contextlib import aclosing, suppress
from pathlib import Path

from agency import _system
from agency._client import downloads
from agency._client.mesh import Mesh, Submission
from agency._client.runs import Run
from agency.errors import AgencyError
from agency_cli.display import model_notice, output, requests, results
from agency_cli.display.output import ExitStatus
from agency_cli.display.progress import Progress, progress_for

_STATUS = {"done": ExitStatus.DONE, "blocked": ExitStatus.BLOCKED}
_LAST_LOOK = 2  # seconds that Ctrl-C waits for the run's state


async def follow(
    mesh: Mesh,
    run: Run,
    folder: Path,
    submitted: Submission | None = None,
    text_from: int | None = None,
) -> int:
    """`submitted` is what a new run was started with. Text shows from the cursor `text_from`."""
    task = asyncio.current_task()
    assert task
    follower = _Follower(mesh, run)
    output.answer_like(run.goal)
    output.note(output.label(f"Run {run.run_id}"))
    try:
        with _system.on_signal(signal.SIGTERM, task.cancel):
            if submitted is not None:
                await model_notice.for_run(mesh, run, submitted)
            await follower.wait(text_from)
            await _save(mesh, follower.run, folder)
    except asyncio.CancelledError:
        task.uncancel()
        return await _leave(mesh, follower.run)
    except AgencyError as error:
        await results.write(mesh, follower.run, problem=str(error))
        return ExitStatus.FAILED
    model_notice.of_failed_calls(follower.run)
    await results.write(mesh, follower.run)
    return _STATUS.get(follower.run.state, ExitStatus.FAILED)


class _Follower:
    def __init__(self, mesh: Mesh, run: Run) -> None:
        self.mesh, self.run, self._asking = mesh, run, output.can_ask()

    async def wait(self, text_from: int | None) -> None:
        """Until the run ends, or waits for a person who is not here."""
        with progress_for(self.run) as progress:
            if text_from is not None:
                progress.cursor = text_from
            while True:
                if self.run.state == "running":
                    await self._watch(progress)
                self.run = await self.mesh.get(self.run.run_id)
                await self._catch_up(progress)
                if self.run.state == "blocked" and self._asking:
                    await self._ask(progress)
                elif self.run.state != "running":
                    return progress.settle(self.run)

    async def _watch(self, progress: Progress) -> None:
        if self.run.waiting and self._asking:
            await self._catch_up(progress)
            await self._ask(progress)
        async with aclosing(self.mesh.events(self.run.run_id, cursor=progress.cursor)) as events:
            async for event in events:
                progress.add(event)
                new = event.cursor > self.run.message.cursor
                if event.task_state == "blocked" and new and self._asking:
                    self.run = await self.mesh.get(self.run.run_id)
                    await self._ask(progress)

    async def _catch_up(self, progress: Progress) -> None:
        """Show the text that came before the run's present state."""
        if progress.cursor < self.run.message.cursor:
            async for event in self.mesh.events(
                self.run.run_id, cursor=progress.cursor, follow=False
            ):
                progress.add(event)

    async def _ask(self, progress: Progress) -> None:
        """Other tasks go on meanwhile. A missing agent is no question while it may still come."""
        while self._asking:
            stuck = self.run.state == "blocked"
            request = next((r for r in self.run.waiting if stuck or r.kind != "agent"), None)
            if request is None:
                self._asking = not stuck
                return
            with progress.paused():
                self._asking = await requests.ask(self.mesh, self.run, request)
            self.run = await self.mesh.get(self.run.run_id)


async def _save(mesh: Mesh, run: Run, folder: Path) -> None:
    await mesh.save(run, folder, notify=output.tell)
    earlier, names = downloads.read_manifest(folder)
    if names and earlier != run.run_id:
        output.tell(f"{folder} still holds the files of the earlier run {earlier}.")


async def _leave(mesh: Mesh, run: Run) -> int:
    with suppress(AgencyError, TimeoutError):
        run = await asyncio.wait_for(mesh.get(run.run_id), _LAST_LOOK)
    if run.state == "running" and mesh.connection.hosted:
        run.state = "interrupted"  # as it will be once this process has gone
    output.note("")
    await results.write(mesh, run)
    if output.as_json():
        output.note(f"Go on with: {output.command('resume', run.run_id)}")
    return ExitStatus.INTERRUPTED
