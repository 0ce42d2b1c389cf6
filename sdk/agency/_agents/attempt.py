"""What a running attempt knows and may ask for."""

import asyncio
import logging
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar, copy_context
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic_core import to_json

from agency import payloads, redaction
from agency._agents.host import AttemptHost, Blocked
from agency._agents.steps.journal import StepJournal
from agency._agents.steps.waits import Waits
from agency._agents.text_stream import TextStream
from agency._agents.threads import in_thread
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.references import Database, File, file_name_problem
from agency.errors import AgencyError, TaskError
from agency.settings import Settings
from agency.v1.executor_pb2 import Attempt
from agency.v1.registry_pb2 import AcquireRequest, ReleaseRequest
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.task_pb2 import ReportProgressRequest, RevealDatabaseRequest
from agency.v1.values_pb2 import Goal, LogEntry, Meta

if TYPE_CHECKING:
    from agency._agents.history import Turn
    from agency._agents.outside_usage import OutsideUsage

R = TypeVar("R")

_PROGRESS_INTERVAL = 0.1
_HOLD_MARGIN_MS = 2000
_first_use = threading.Lock()

current: ContextVar["AttemptContext"] = ContextVar("agency_context")
hosting: dict[object, threading.Thread] = {}
"""The executors in this process, and the thread of each one's loop."""


class AttemptContext:
    """All of `Context` but its model and its steps' calls. Tools and models stand on this."""

    def __init__(self, attempt: Attempt, spec: AgentSpec, host: AttemptHost) -> None:
        self.message, self.spec, self.host = attempt, spec, host
        self.confidence: float | None = None
        self.cacheable = True
        """Whether this output may be reused, if the agent has a `cache`."""
        self.meta = Meta()
        self.delivered: dict[str, File] = {}
        self.logs: list[LogEntry] = []
        self.previous: Any = None
        """The output that was last rejected, or None."""
        self.stopped = False
        """The attempt was cancelled or has timed out. Long work on a thread should then end."""
        self.answers: dict[str, str] = {}
        self.had_effect = False
        self.effects_in_doubt: set[str] = set()  # begun, and with no outcome in the journal
        self.has_steps = False
        self.task: asyncio.Task[Any] | None = None
        self.text_stream: TextStream | None = None
        self.outside_usage: OutsideUsage | None = None
        self._logged_bytes = 0
        self._progress_at = 0.0
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @property
    def run_id(self) -> str:
        return self.message.run_id

    @property
    def task_id(self) -> str:
        return self.message.task_id

    @property
    def attempt(self) -> int:
        """Counts from 1."""
        return self.message.number

    @property
    def idempotency_key(self) -> str:
        """The same in every attempt of this task."""
        return self.message.idempotency_key

    @property
    def feedback(self) -> list[str]:
        """Why earlier attempts failed or were rejected, oldest first."""
        return list(self.message.feedback)

    @property
    def goal(self) -> Goal:
        """The user's `text`, its `language` and the `period` that it names; each may be empty."""
        return self.message.run.goal

    @cached_property
    def history(self) -> "list[Turn]":
        """The runs that this one follows, oldest first."""
        from agency._agents.history import turn_of, visible_history

        return list(map(turn_of, visible_history(self.message, self.settings)))

    @property
    def now(self) -> datetime:
        """When the run started, in the run's time zone. It is the same in every attempt."""
        run = self.message.run
        return datetime.fromtimestamp(run.now_ms / 1000, ZoneInfo(run.timezone or "UTC"))

    @property
    def settings(self) -> Settings:
        """The `agency.yaml` of the process that hosts the agent."""
        return self.host.settings

    @property
    def submitter(self) -> str:
        """Who started the run."""
        return self.message.run.submitter

    @property
    def scratch(self) -> Path:
        """A folder that goes when the attempt ends. Files returned from it need no copying."""
        if self._scratch is None:
            self._scratch = tempfile.TemporaryDirectory(
                prefix="agency-task-", ignore_cleanup_errors=True
            )
        return Path(self._scratch.name)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.host.mesh(), scratch=lambda: self.scratch)

    @property
    def dry_run(self) -> bool:
        """Models and tools with effects give made-up values."""
        return self.message.run.dry_run

    @property
    def on_loop(self) -> bool:
        """Whether the caller is async code, which must not block."""
        try:
            return asyncio.get_running_loop() is self.host.loop
        except RuntimeError:
            return False

    def wait(self, work: Coroutine[Any, Any, R]) -> R:
        """`await` for agents and tools that are not async: `ctx.wait(ctx.reveal(database))`."""
        if self.on_loop:
            work.close()
            raise TaskError(
                f"{self.spec.name} is async, so waiting would stall it. Use `await` instead.",
                retryable=False,
            )

        async def carry() -> R | Blocked:
            try:
                return await work
            except Blocked as blocked:
                return blocked

        result = asyncio.run_coroutine_threadsafe(carry(), self.host.loop).result()
        if isinstance(result, Blocked):
            raise result
        return result

    def bind(self, function: Callable[..., R]) -> Callable[..., R]:
        """Lets a thread that the agent starts call tools: `pool.map(ctx.bind(send), rows)`."""
        bound = copy_context()
        return lambda *args, **kwargs: bound.copy().run(function, *args, **kwargs)

    async def on_own_loop(self, work: Coroutine[Any, Any, R]) -> R:
        """`await` that also works on an event loop which a sync agent has started."""
        return await (work if self.on_loop else in_thread(lambda: self.wait(work)))

    def _start_steps(self) -> None:
        """Only on first use, since most agents take no step."""
        with _first_use:
            if not self.has_steps:
                self._steps = StepJournal(self)
                self._waits = Waits(self.message, self.spec, self.host, self._steps)
                self.has_steps = True

    @property
    def steps(self) -> StepJournal:
        if not self.has_steps:
            self._start_steps()
        return self._steps

    @property
    def waits(self) -> Waits:
        if not self.has_steps:
            self._start_steps()
        return self._waits

    def names_scratch(self, text: str) -> bool:
        return self._scratch is not None and Path(self._scratch.name).name in text

    async def reveal(self, database: Database) -> str:
        """A database URL that the user gave, with its password. Keep it out of outputs and logs."""
        mesh = self.host.mesh()
        request = RevealDatabaseRequest(attempt_id=self.message.id, database=database.database)
        return (await mesh.call(mesh.tasks.RevealDatabase, request, patience=None)).url

    def deliver(self, name: str, data: bytes | str | Path | File) -> File:
        """Put a file in the run's output folder, once this task's output has passed its checks."""
        if problem := file_name_problem(name):
            raise TaskError(problem, retryable=False)
        if isinstance(data, File):
            file = data.model_copy(update={"name": name})
        elif isinstance(data, Path):
            # A copy, since the agent may reuse or remove its file before the attempt ends.
            file = File.from_path(shutil.copyfile(data, self.scratch / uuid.uuid4().hex), name=name)
        elif isinstance(data, str | bytes):
            file = File.from_bytes(name, data)
        else:
            raise TaskError(
                f"{name} cannot be made from a {type(data).__name__}. "
                "Deliver text, bytes, a Path or a File.",
                retryable=False,
            )
        self.delivered[name] = file
        return file

    def log(self, message: str, /, *, event: str = "log", **data: Any) -> None:
        """Add a line to the task's log, which `agency logs` shows."""
        message = redaction.without_secrets(str(message))
        logging.getLogger("agency.task").debug("%s: %s", self.task_id, message)
        if self._logged_bytes > limits.LOG_BYTES:
            return
        dumped = (
            to_json(data, fallback=repr, inf_nan_mode="strings", bytes_mode="hex") if data else b""
        )
        details = redaction.without_known(dumped.decode()).encode()
        self._logged_bytes += len(message) + len(details) + 50
        if self._logged_bytes > limits.LOG_BYTES:
            event, message, details = "log_full", "The log is at its limit of 1 MB.", b""
        at_ms = time.time_ns() // 1_000_000
        self.logs.append(LogEntry(at_ms=at_ms, event=event, message=message, data=details))

    def progress(self, message: str, fraction: float | None = None) -> None:
        """Tell whoever watches the run how far this task is. It does not wait."""
        if (now := time.monotonic()) - self._progress_at >= _PROGRESS_INTERVAL:
            self._progress_at = now
            request = ReportProgressRequest(
                attempt_id=self.message.id, message=payloads.excerpt(message), fraction=fraction
            )
            asyncio.run_coroutine_threadsafe(self._report(request), self.host.loop)

    async def _report(self, request: ReportProgressRequest) -> None:
        mesh = self.host.mesh()
        with suppress(AgencyError):
            await mesh.call(mesh.tasks.ReportProgress, request, timeout=5)

    def stream(self, text: str) -> None:
        """Add to the text that watchers get, whole and in order. It does not wait."""
        with _first_use:
            self.text_stream = self.text_stream or TextStream(
                self.message.id, self.host.mesh, self.host.loop
            )
        self.text_stream.write(text)

    def record_usage(self, model: str, input_tokens: int, output_tokens: int) -> None:
        """Count a model call that the agent made by itself. It raises once the budget is passed."""
        from agency._agents.outside_usage import OutsideUsage

        with _first_use:
            self.outside_usage = self.outside_usage or OutsideUsage(
                self.message, self.meta, self.host.mesh, self.host.loop
            )
        self.outside_usage.record(self.settings, model, input_tokens, output_tokens)

    async def flush(self) -> None:
        """Journal streamed text and recorded usage. It comes before anything ends the attempt."""
        if self.text_stream:
            await self.text_stream.flush()
        if self.outside_usage:
            await self.outside_usage.flush()

    @asynccontextmanager
    async def slot(
        self, name: str, concurrency: int = 0, rate: int = 0, per: float = 1, *, hold: float = 0
    ) -> AsyncIterator[int]:
        """Hold one slot of a mesh-wide quota, and get its fencing number.

        It returns by itself after `hold` seconds, by default the task's timeout.
        """
        registry, request_id = self.host.registry(), f"{self.message.id}#{uuid.uuid4().hex}"
        request = AcquireRequest(
            request_id=request_id,
            name=name,
            concurrency=concurrency,
            rate=rate,
            window_ms=round(per * 1000),
            hold_ms=(round(hold * 1000) or self.message.timeout_ms) + _HOLD_MARGIN_MS,
        )
        try:
            self.host.pause(f"quota {name}")
            try:
                grant = await registry.call(registry.registry.Acquire, request, patience=None)
            finally:
                self.host.resume()
            yield grant.fence
        finally:
            release = ReleaseRequest(request_id=request_id, name=name)
            with suppress(AgencyError):  # the slot then returns at its deadline
                await registry.call(registry.registry.Release, release, timeout=5, patience=2)

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[int]:
        """`async with ctx.lock("ledger") as fence:` excludes every other holder in the mesh."""
        if name in self.message.callers_locks:
            raise TaskError(
                f'{self.spec.name} wants the lock "{name}", which the task that called it holds. '
                "Take it in only one of the two.",
                retryable=False,
            )
        async with self.slot(f"lock/{name}", concurrency=1) as fence:
            self.steps.locks.append(name)
            self.steps.changed.set()
            try:
                yield fence
            finally:
                self.steps.locks.remove(name)
                self.steps.changed.set()

    def end_steps(self) -> None:
        """The attempt is over, so nothing of it waits any longer."""
        if self.has_steps:
            self._waits.close()

    def close(self) -> None:
        self.end_steps()
        if self._scratch is not None:
            self._scratch.cleanup()
