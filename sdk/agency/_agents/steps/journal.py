"""An attempt's side of its task's steps: it replays those of earlier attempts, and adds its own."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from agency._agents.host import AttemptHost, Blocked
from agency._agents.steps.keys import StepKeys
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.references import File
from agency._rpc.held_stream import HeldStream
from agency.errors import GuardError, Outdated, Refused
from agency.v1 import task_pb2
from agency.v1.executor_pb2 import Attempt
from agency.v1.task_pb2 import (
    ListStepsRequest,
    RecordStepsStreamRequest,
    RecordStepsStreamResponse,
    Step,
)
from agency.v1.values_pb2 import LogEntry, Meta

_MOST_READS = limits.TASK_STEPS // 2  # the rest are not journaled, so they never refuse a task
_MOST_READ_BYTES = 64 * limits.MB  # of those that wait for the next commit


class Reporter(Protocol):
    """The parts of an attempt's context that travel with its steps."""

    message: Attempt
    host: AttemptHost
    meta: Meta
    logs: list[LogEntry]

    @property
    def workspace(self) -> Workspace: ...

    async def flush(self) -> None: ...


class Scope:
    """A step that is under way. The steps that its own code takes are `within` it."""

    def __init__(self, outer: "Scope | None", key: str, acts: bool) -> None:
        self.outer = outer
        self.key: str = key or (outer.key if outer else "")
        self.acts: bool = acts or (outer is not None and outer.acts)
        self.waits = 0
        self.has_steps = False

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer


current_scope: ContextVar[Scope | None] = ContextVar("agency_step", default=None)


def within() -> str:
    scope = current_scope.get()
    return scope.key if scope else ""


class StepJournal:
    def __init__(self, ctx: Reporter) -> None:
        self.keys = StepKeys()
        self.unmatched: set[str] = set()  # earlier attempts' steps that acted
        self.claimed = 0
        self.unclaimed_calls = Counter[str]()  # earlier attempts' sub-tasks, by capability
        self.calls = Counter[str]()  # and this one's
        self.locks: list[str] = []
        self.over = False  # it may take no further step
        self.interrupted = False  # the agent was told so, and may have swallowed that
        self.changed = asyncio.Event()  # a step began or ended
        self.sent_logs = 0
        self._ctx = ctx
        self._earlier: dict[str, Step] = {}
        self._sleeps: dict[str, dict[str, None]] = {}
        self._running: set[Scope] = set()
        self._reads: list[tuple[Step, Sequence[File]]] = []
        self._read_bytes = self._read_count = self._sent_tokens = 0
        self._sending = asyncio.Lock()
        self._outbox: list[Step] = []
        self._objects: list[str] = []
        self._stream: HeldStream[RecordStepsStreamRequest, RecordStepsStreamResponse] | None = None

    async def load(self) -> None:
        ctx = self._ctx
        mesh, request = ctx.host.mesh(), ListStepsRequest(attempt_id=ctx.message.id)
        while True:
            page = await mesh.call(mesh.tasks.ListSteps, request, patience=None)
            for step in page.steps:
                self._earlier[step.key] = step
                if step.acted:
                    self.unmatched.add(step.key)
                if step.kind == task_pb2.STEP_KIND_SLEEP:
                    self._sleeps.setdefault(step.name, {})[step.key] = None
                elif step.kind == task_pb2.STEP_KIND_SUBTASK:
                    self.unclaimed_calls[step.name] += 1
                elif step.kind == task_pb2.STEP_KIND_READ:
                    self._read_count += 1
                    if step.result.HasField("stored"):  # a read may be replayed where none can wait
                        step.result.json = await ctx.workspace.resolve(step.result)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def claim(self, key: str) -> Step | None:
        """The step as an earlier attempt finished it. It is given only once."""
        if (step := self._earlier.pop(key, None)) is None:
            return None
        self.claimed += 1
        self.unmatched.discard(key)
        if step.kind == task_pb2.STEP_KIND_SLEEP:
            del self._sleeps[step.name][key]
        elif step.kind == task_pb2.STEP_KIND_SUBTASK:
            self.unclaimed_calls[step.name] -= 1
        return step if step.WhichOneof("outcome") else None

    def unclaimed_sleeps(self, name: str) -> dict[str, None]:
        return self._sleeps.get(name, {})

    async def result_of(self, step: Step) -> bytes:
        return step.result.json or await self._ctx.workspace.resolve(step.result)

    def begin(self) -> None:
        """Every step but a read starts with this, whether it is replayed or not."""
        if self.over:
            raise self.interruption()
        if scope := current_scope.get():
            for each in scope.chain():
                each.has_steps = True

    def interruption(self) -> Blocked:
        self.over = self.interrupted = True
        return Blocked()

    @contextmanager
    def running(self, key: str = "", *, acts: bool = False) -> Iterator[Scope]:
        """The attempt is not suspended meanwhile, unless this step itself waits."""
        token = current_scope.set(scope := Scope(current_scope.get(), key, acts))
        self._running.add(scope)
        self.changed.set()
        try:
            yield scope
        finally:
            self._running.discard(scope)
            self.changed.set()
            current_scope.reset(token)

    @property
    def busy(self) -> bool:
        return any(not scope.waits for scope in self._running)

    def has_room_for_read(self, size: int = 0) -> bool:
        return self._read_count < _MOST_READS and self._read_bytes + size <= _MOST_READ_BYTES

    def add_read(self, step: Step, files: Sequence[File]) -> None:
        """It goes with the next commit. If none follows, it costs the journal nothing."""
        if self.has_room_for_read(size := len(step.result.json)):
            step.locked = bool(self.locks)
            self._read_count, self._read_bytes = self._read_count + 1, self._read_bytes + size
            self._reads.append((step, files))

    async def record(self, step: Step, files: Sequence[File] = ()) -> None:
        """Returns once the step is journaled. Concurrent steps share a commit."""
        step.locked = bool(self.locks) and step.kind != task_pb2.STEP_KIND_CODE
        await self._store(step, files)
        self._outbox.append(step)
        await self._send(logs=step.kind == task_pb2.STEP_KIND_MODEL)

    async def flush(self, *, logs: bool = False) -> None:
        """Journal all that the attempt has seen or used so far."""
        await self._ctx.flush()
        await self._send(logs)

    async def _store(self, step: Step, files: Sequence[File]) -> None:
        if files:
            await self._ctx.workspace.store(*files)
        if len(data := step.result.json) > limits.INLINE_BYTES:
            document = await self._ctx.workspace.store_json(data, step.name[:100] or "step")
            step.result.stored.document.CopyFrom(document)
            self._objects += (file.object for file in files)

    async def _send(self, logs: bool) -> None:
        async with self._sending:
            steps = await self._stored_reads() if self._reads else []
            steps, self._outbox = steps + self._outbox, []
            try:
                await self._commit(steps, logs)
            except BaseException as error:
                self._outbox[:0] = steps  # their other callers try for themselves
                if isinstance(error, Outdated):
                    raise self.interruption() from None
                if isinstance(error, Refused):
                    raise GuardError("task_steps", str(error)) from None
                raise

    async def _stored_reads(self) -> list[Step]:
        reads, self._reads, self._read_bytes, stored = self._reads, [], 0, []
        for step, files in reads:
            try:
                await self._store(step, files)
            except (Refused, OSError):  # its file has changed or gone, so it will be read afresh
                continue
            stored.append(step)
        return stored

    async def _commit(self, steps: list[Step], logs: bool) -> None:
        ctx, meta = self._ctx, self._ctx.meta
        tokens, lines = meta.prompt_tokens + meta.completion_tokens, len(ctx.logs)
        new_logs = ctx.logs[self.sent_logs : lines] if logs else []
        if not (steps or new_logs or tokens > self._sent_tokens):
            return
        *earlier, last = self._calls_with(steps)
        if tokens > self._sent_tokens:
            last.request.used.CopyFrom(meta)
        if new_logs:
            last.request.logs.extend(new_logs)
        if objects := len(self._objects):
            last.request.objects.extend(self._objects)
        if self._stream is None:
            mesh = ctx.host.mesh()
            self._stream = HeldStream(mesh, mesh.tasks.RecordStepsStream)
        for call in (*earlier, last):
            await self._stream.call(call)
        del self._objects[:objects]
        self._sent_tokens, self.sent_logs = tokens, self.sent_logs + len(new_logs)

    def _calls_with(self, steps: list[Step]) -> list[RecordStepsStreamRequest]:
        """At least one, and as many as keep each within a batch's size."""
        calls, size = [self._new_call()], 0
        for step in steps:
            if size > limits.BATCH_BYTES:
                calls.append(self._new_call())
                size = 0
            calls[-1].request.steps.add().CopyFrom(step)
            size += step.ByteSize()
        return calls

    def _new_call(self) -> RecordStepsStreamRequest:
        call = RecordStepsStreamRequest()
        call.request.attempt_id = self._ctx.message.id
        return call

    def close(self) -> None:
        self.over = True
        if self._stream:
            self._stream.release()
