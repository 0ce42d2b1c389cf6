"""The runs that this process owns: feeding the scheduler, and committing what it decides."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol
from weakref import WeakValueDictionary

from agency import payloads
from agency._client.runs import word
from agency._rpc import tracing
from agency.errors import AgencyError, NotFound, Outdated, Unavailable
from agency.v1 import run_pb2
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.apply import begin
from agency_services.orchestrator.core.keys import key_expiry
from agency_services.orchestrator.core.scheduler import decide
from agency_services.orchestrator.core.state import RunState, TaskState
from agency_services.orchestrator.journal.checksums import sealed
from agency_services.orchestrator.journal.protocol import (
    FORMAT,
    Append,
    DiskFull,
    Header,
    Journal,
    RunRow,
    RunStatus,
)
from agency_services.orchestrator.journal.replay import Replays
from agency_services.orchestrator.v1.events_pb2 import Event, EventBatch

log = logging.getLogger("agency.orchestrator")

_FIRST_EPOCH = 1
_QUICK_REPLAY_EVENTS = 100
_OUTAGE_RETRY_SECONDS = 0.2
_UNOWNED_POLL_SECONDS = 1


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class OwnedElsewhere(Exception):
    def __init__(self, address: str) -> None:
        self.address = address


class LiveRun:
    """An owned run. `state` is ahead of the journal by `batch` and any commit under way."""

    def __init__(
        self, state: RunState, epoch: int, batch: EventBatch, header: Header | None = None
    ) -> None:
        self.id, self.state, self.epoch, self.header = state.started.run_id, state, epoch, header
        self.submitter = state.started.facts.submitter
        self.batch = batch
        self.commands: list[signals.Command] = []
        self.status: tuple[int, bool, int | None] | None = None  # as last sent to the journal
        self.committing = self.dropped = self.fenced = self.has_news = self.unconfirmed = False
        self.journaled_bytes, self.counted_tasks, self.failure = 0, 0, ""
        self.released_at = 0  # the cursor when it was dropped
        self.next_commit: list[asyncio.Future[None]] = []
        self.this_commit: list[asyncio.Future[None]] = []
        self.until_settled: list[asyncio.Future[None]] = []
        self.until_event: dict[str, list[asyncio.Future[None]]] = {}  # by task
        self.watchers: set[asyncio.Queue[run_pb2.RunEvent | None]] = set()


class Driver(Protocol):
    """Carries out the scheduler's commands."""

    def enqueue(self, run: LiveRun, task: TaskState) -> None: ...

    def before_commit(self) -> None:
        """Feed whatever should share the coming commit."""

    def carry_out(self, run: LiveRun, command: signals.Command) -> None: ...

    def after_commit(self) -> None:
        """Everything that was fed before `before_commit` is durable, or its run is fenced."""

    def came_to_rest(self, run: LiveRun) -> None:
        """It is committed that the run has ended, or has become blocked."""

    def dropped(self, run: LiveRun) -> None:
        """This process no longer owns the run."""


class OwnedRuns:
    def __init__(self, journal: Journal, driver: Driver, patience: float, most_tasks: int) -> None:
        """Runs wait `patience` seconds for a journal that cannot be written."""
        self.journal, self._driver, self._patience = journal, driver, patience
        self.live: dict[str, LiveRun] = {}
        self._most_tasks, self._tasks = most_tasks, 0
        self._largest: LiveRun | None = None
        self._dirty: dict[str, LiveRun] = {}
        self._claims: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._claimed: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self.abandoned: set[str] = set()  # ours in the journal, perhaps, but not loaded
        self.observer: Callable[[RunState, list[Event]], None] | None = None
        self.replays = Replays(journal)
        self._due = asyncio.Event()
        self._committing = asyncio.create_task(self._commit_for_ever())

    def start(self, event: Event, header: Header) -> LiveRun:
        """If the id turns out to be taken, the run is fenced before it has done anything."""
        event.run_started.format = FORMAT
        batch = EventBatch(events=[event])
        run = LiveRun(begin(batch.events[0]), _FIRST_EPOCH, batch, header)
        self.live[run.id] = run
        if self.observer:
            self.observer(run.state, [event])
        self.feed(run, signals.Resume(run.state.incarnation))
        return run

    def feed(self, run: LiveRun, signal: signals.Signal) -> None:
        if run.dropped:
            return
        crowded = self._tasks >= self._most_tasks and self._going_first() not in (run, None)
        turn = decide(run.state, signal, now_ms(), run.batch, crowded)
        self._tasks += len(run.state.tasks) - run.counted_tasks
        run.counted_tasks = len(run.state.tasks)
        if self.observer:
            self.observer(run.state, turn.events)
        for event in turn.events if run.until_event else ():
            _release(run.until_event.pop(event.task_id, []))
        for command in turn.commands:
            if type(command) is signals.Enqueue:
                self._driver.enqueue(run, command.task)
            else:
                run.commands.append(command)
        self._dirty[run.id] = run
        self._due.set()

    def _going_first(self) -> LiveRun | None:
        """One run may always grow, so that runs which wait for room never wait for each other."""
        run = self._largest
        if run is None or not run.state.busy:
            busy = (run for run in self.live.values() if run.state.busy)
            self._largest = max(busy, key=lambda run: run.counted_tasks, default=None)
        return self._largest

    def wake(self) -> None:
        """Have the driver's `before_commit` called soon."""
        self._due.set()

    async def own(self, run_id: str) -> LiveRun:
        """The run, taken over if nobody owns it. Feed it before awaiting anything else."""
        while run_id not in self.live:
            async with self._claims.setdefault(run_id, asyncio.Lock()):
                if run_id not in self.live:
                    await self._claim(run_id)
        return self.live[run_id]

    async def _claim(self, run_id: str) -> None:
        self.abandoned.add(run_id)  # unless this gets to its end
        if (epoch := await self.journal.claim(run_id)) is None:
            self.abandoned.discard(run_id)
            if owner := (await self.row(run_id)).owner:
                raise OwnedElsewhere(owner)
            return
        incarnation = await self.journal.incarnation()
        self.live[run_id] = run = LiveRun(await self.replays.take(run_id), epoch, EventBatch())
        self.abandoned.discard(run_id)
        self.feed(run, signals.Resume(incarnation))
        if claimed := self._claimed.pop(run_id, None):
            claimed.set()

    async def row(self, prefix: str, submitter: str | None = None) -> RunRow:
        rows = await self.journal.find(prefix, submitter) if len(prefix) >= 4 else []
        if len(rows) != 1:
            problem = "Several runs start with" if rows else "There is no run"
            raise NotFound(f'{problem} "{payloads.excerpt(prefix, 40)}". See `agency runs`.')
        if rows[0].format > FORMAT:
            raise Outdated(f"Run {rows[0].run_id} is from a newer Agency. Upgrade to read it.")
        return rows[0]

    def tidy(self) -> None:
        self.replays.tidy()

    async def durable(self, run: LiveRun) -> None:
        """Wait until all that the run's state shows now is committed."""
        if self._dirty.get(run.id) is run:
            await _join(run.next_commit)
        elif run.committing:
            await _join(run.this_commit)
        if run.failure:
            raise AgencyError(f"{run.failure} `agency runs` shows what was kept.")
        if run.fenced:
            raise Unavailable(f"Run {run.id} has moved to another orchestrator. Try again.")

    async def confirm(self, run: LiveRun) -> None:
        """As `durable`, but it writes even with nothing new, which proves that the run is ours."""
        run.unconfirmed, self._dirty[run.id] = True, run
        self._due.set()
        await self.durable(run)

    async def settled(self, run: LiveRun) -> None:
        """Wait until the run is no longer running, or no longer ours."""
        if not run.dropped and run.state.status == run_pb2.RUN_STATE_RUNNING:
            await _join(run.until_settled)

    async def next_event(self, run: LiveRun, task_id: str) -> None:
        """Wait until something is decided about the task, or the run is no longer ours."""
        await _join(run.until_event.setdefault(task_id, []))

    async def stirred(self, run: LiveRun) -> None:
        """Wait until a run that this process let go is due, or has been taken here or elsewhere."""
        claimed = self._claimed.setdefault(run.id, asyncio.Event())
        while not (run.fenced or claimed.is_set() or run.id in self.live):
            assert run.status
            left = ((run.status[2] or math.inf) - now_ms()) / 1000
            if left <= 0 or (await self.row(run.id)).cursor != run.released_at:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(claimed.wait(), min(left, _UNOWNED_POLL_SECONDS))

    async def _commit_for_ever(self) -> None:
        while True:
            await self._due.wait()
            try:
                await self._commit()
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("A commit failed, so its runs are loaded again")
                for run in [run for run in self.live.values() if run.committing]:
                    run.failure = str(error) if isinstance(error, Unavailable) else ""
                    self._drop(run, fenced=True)
                    self.abandoned.add(run.id)
                await asyncio.sleep(_OUTAGE_RETRY_SECONDS)

    async def _commit(self) -> None:
        self._driver.before_commit()
        self._due.clear()
        runs, self._dirty = list(self._dirty.values()), {}
        taken = [self._take(run) for run in runs]
        refused = await self._append([append for append, _ in taken if append])
        for run, (_, commands) in zip(runs, taken, strict=True):
            if run.id in refused:
                self._drop(run, fenced=True)
            else:
                self._committed(run, commands)
        self._driver.after_commit()

    def _take(self, run: LiveRun) -> tuple[Append | None, list[signals.Command]]:
        state, events, commands = run.state, run.batch.SerializeToString(), run.commands
        run.batch, run.commands, run.committing = EventBatch(), [], True
        run.this_commit, run.next_commit = run.next_commit, []
        status = state.status, state.needs_owner, state.wake_at
        if not events and status == run.status and not run.unconfirmed:
            return None, commands
        run.unconfirmed = False
        data = sealed(events) if events else b""
        append = Append(run.id, run.epoch, state.cursor, data, state.updated_at, run.header)
        append.objects = payloads.named_objects(data)
        if status != run.status:
            error = state.ended.error.SerializeToString() if state.ended else b""
            append.status = RunStatus(status[0], error, *status[1:])
            if state.graph.writers:
                done = status[0] == run_pb2.RUN_STATE_DONE
                append.expiries = key_expiry.object_expiries(state) if done else {}
            if events and log.isEnabledFor(logging.INFO):
                with tracing.under(state.started.traceparent):
                    log.info("Run %s is %s", run.id, word(run_pb2.RunState, status[0]))
        run.header, run.status, run.has_news = None, status, run.has_news or bool(events)
        run.journaled_bytes += len(data)
        return append, commands

    async def _append(self, batch: list[Append]) -> set[str]:
        """Nothing in a batch takes effect before it is durable, so an outage is only a wait."""
        since = None
        while batch:
            try:
                return await self.journal.append(batch)
            except Unavailable as error:
                if since is None:
                    log.warning("Runs wait until the journal can be written: %s", error)
                    since = time.monotonic()
                if isinstance(error, DiskFull) or time.monotonic() - since >= self._patience:
                    raise
                await asyncio.sleep(_OUTAGE_RETRY_SECONDS)
        return set()

    def _committed(self, run: LiveRun, commands: list[signals.Command]) -> None:
        for command in commands:
            self._driver.carry_out(run, command)
        run.committing = False
        if run.this_commit:
            _release(run.this_commit)
        for watcher in run.watchers:
            watcher.put_nowait(None)
        assert run.status
        if run.id in self._dirty:
            return
        if run.status[0] != run_pb2.RUN_STATE_RUNNING:
            _release(run.until_settled)
            if run.has_news:
                run.has_news = False
                self._driver.came_to_rest(run)
        if not run.status[1]:
            self._drop(run, fenced=False)
            if run.state.cursor > _QUICK_REPLAY_EVENTS:
                self.replays.keep(run.state)

    def _drop(self, run: LiveRun, fenced: bool) -> None:
        run.dropped, run.fenced, run.committing = True, fenced, False
        run.released_at = run.state.cursor
        del self.live[run.id]
        self._tasks -= run.counted_tasks
        if run is self._largest:
            self._largest = None
        self._dirty.pop(run.id, None)
        self._driver.dropped(run)
        for waiters in (
            run.this_commit,
            run.next_commit,
            run.until_settled,
            *run.until_event.values(),
        ):
            _release(waiters)
        for watcher in run.watchers:
            watcher.put_nowait(None)

    async def flush(self, patience: float) -> None:
        """Wait for what is decided to be committed."""
        pending = [asyncio.create_task(self.durable(run)) for run in self.live.values()]
        if pending:
            await asyncio.wait(pending, timeout=patience)
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)

    async def close(self) -> None:
        """Let go of every run."""
        self._committing.cancel()
        await asyncio.wait([self._committing])
        for run in list(self.live.values()):
            self._drop(run, fenced=True)
        await self.journal.close()


async def _join(waiters: list[asyncio.Future[None]]) -> None:
    waiters.append(waiter := asyncio.get_running_loop().create_future())
    await waiter


def _release(waiters: list[asyncio.Future[None]]) -> None:
    for waiter in waiters:
        if not waiter.done():
            waiter.set_result(None)
    waiters.clear()
