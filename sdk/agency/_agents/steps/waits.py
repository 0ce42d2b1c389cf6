"""Steps that wait. Once nothing else is under way, the attempt gives up its slot or ends."""

import asyncio
import itertools
import time
from dataclasses import dataclass

from agency._agents.host import AttemptHost, Blocked
from agency._agents.steps.journal import StepJournal, current_scope, within
from agency._agents.steps.keys import digest_of
from agency.errors import AgencyError, InputError, Outdated, Refused
from agency.v1 import task_pb2
from agency.v1.executor_pb2 import Attempt
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.task_pb2 import AwaitStepsRequest, BeginWaitRequest, Step, SuspendRequest

_IDLE_SECONDS = 0.01  # with no step under way, before the attempt counts as only waiting
_BRIEF_SECONDS = 5
_PINNED_SECONDS = 24 * 3600  # from the attempt's start; its token lasts for two days
_CATCH_UP_SECONDS, _CATCH_UP_TICKS = 0.025, 20
_NO_HOLD = task_pb2.HOLD_UNSPECIFIED
_FOR_PEOPLE = (
    task_pb2.STEP_KIND_QUESTION,
    task_pb2.STEP_KIND_APPROVAL,
    task_pb2.STEP_KIND_UNMATCHED,
)


@dataclass(eq=False)
class _Waiter:
    step: Step
    outcome: asyncio.Future[Step]
    may_restart: bool
    number: int


class Waits:
    def __init__(
        self, attempt: Attempt, spec: AgentSpec, host: AttemptHost, journal: StepJournal
    ) -> None:
        self._attempt, self._host, self._journal = attempt, host, journal
        self._acts = spec.effects and not spec.idempotent
        self._waiters: dict[_Waiter, None] = {}
        self._ended: dict[str, Step] = {}
        self._seen = 0
        self._behind = False  # the orchestrator has an ended wait that this has not seen
        self._numbers = itertools.count()
        self._watching: asyncio.Task[None] | None = None
        self._polling: asyncio.Task[None] | None = None

    async def wait(self, request: BeginWaitRequest, nothing_happened: bool = False) -> Step:
        """The finished step. With `nothing_happened`, an agent with effects may start again."""
        journal, mesh, number = self._journal, self._host.mesh(), next(self._numbers)
        request.attempt_id, request.within = self._attempt.id, within()
        with journal.running():
            await journal.flush()
            try:
                step = (await mesh.call(mesh.tasks.BeginWait, request, patience=None)).step
            except Outdated:
                raise journal.interruption() from None
            except Refused as refusal:
                raise InputError(str(refusal)) from None
        journal.begin()
        if (step := self._ended.get(step.key, step)).WhichOneof("outcome"):
            return step
        scope = current_scope.get()
        acted = (self._acts and not nothing_happened) or (scope is not None and scope.acts)
        waiter = _Waiter(step, self._host.loop.create_future(), not acted, number)
        self._waiters[waiter], scopes = None, list(scope.chain()) if scope else []
        for each in scopes:
            each.waits += 1
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            return await waiter.outcome
        finally:
            for each in scopes:
                each.waits -= 1
            self._waiters.pop(waiter, None)
            journal.changed.set()

    async def require_matched(self, next_call: str) -> None:
        """Before something new happens, a person hears of effects that this attempt has missed."""
        journal, quiet = self._journal, 0
        if not journal.unmatched:
            return
        with journal.running():  # concurrent parts of the agent may be about to come to them
            while next_call and journal.unmatched and quiet < _CATCH_UP_TICKS:
                before = journal.claimed
                await asyncio.sleep(_CATCH_UP_SECONDS)
                quiet = quiet + 1 if journal.claimed == before else 0
        if keys := sorted(journal.unmatched):
            request = BeginWaitRequest(key=f"unmatched-{digest_of('', keys)}")
            request.unmatched.keys.extend(keys)
            request.unmatched.next = next_call
            await self.wait(request)
            journal.unmatched.difference_update(keys)

    async def _watch(self) -> None:
        try:
            while self._waiters:
                self._journal.changed.clear()
                busy = self._journal.busy
                listens = busy or self._behind or self._hold()[0] != _NO_HOLD
                if not await self._news(None if busy or self._behind else _IDLE_SECONDS, listens):
                    await self._suspend()
                self._deliver()
        except AgencyError as error:
            self.end(None if isinstance(error, Outdated) else error)
        except Blocked:
            self.end()

    async def _news(self, seconds: float | None, listens: bool = True) -> bool:
        """Whether, in that time, a wait ended or the agent did something."""
        if listens and self._polling is None:
            self._polling = asyncio.create_task(self._poll())
        changed = asyncio.create_task(self._journal.changed.wait())
        try:
            done, _ = await asyncio.wait(
                [changed, self._polling] if self._polling else [changed],
                timeout=seconds,
                return_when=asyncio.FIRST_COMPLETED,
            )
        finally:
            changed.cancel()
        if (polling := self._polling) and polling.done():
            self._polling, self._behind = None, False
            polling.result()
        return bool(done)

    async def _poll(self) -> None:
        mesh = self._host.mesh()
        request = AwaitStepsRequest(attempt_id=self._attempt.id, seen=self._seen)
        while not (steps := (await mesh.call(mesh.tasks.AwaitSteps, request, patience=None)).steps):
            pass
        self._seen += len(steps)
        self._ended.update((step.key, step) for step in steps)

    def _deliver(self) -> None:
        for waiter in [each for each in self._waiters if each.step.key in self._ended]:
            del self._waiters[waiter]
            if not waiter.outcome.done():
                waiter.outcome.set_result(self._ended[waiter.step.key])

    async def _suspend(self) -> None:
        journal, host, seen = self._journal, self._host, self._seen
        await journal.flush(logs=True)
        if journal.changed.is_set() or self._seen > seen:
            return
        hold, seconds = self._hold()
        # A lock is granted for the task's timeout, so under one the clock runs on.
        host.free_slot(stop_clock=not journal.locks)
        left = suspended = await self._tell(hold, seen)
        if suspended and hold:
            left = not await self._news(seconds) and await self._tell(_NO_HOLD, seen)
            if not left and self._seen == seen:
                await self._call(SuspendRequest(attempt_id=self._attempt.id, resume=True))
        if left:
            journal.interruption()
            self.end()
        else:
            await host.take_slot()

    def _hold(self) -> tuple["task_pb2.Hold.ValueType", float | None]:
        if self._journal.locks:
            return task_pb2.HOLD_PINNED, None
        now = time.time()
        if not all(waiter.may_restart for waiter in self._waiters):
            return task_pb2.HOLD_PINNED, self._attempt.started_at_ms / 1000 + _PINNED_SECONDS - now
        soon = any(
            waiter.step.kind == task_pb2.STEP_KIND_SUBTASK
            or 0 < waiter.step.wake_at_ms / 1000 <= now + _BRIEF_SECONDS
            for waiter in self._waiters
        )
        if soon and self._host.has_room_to_wait():
            return task_pb2.HOLD_BRIEFLY, _BRIEF_SECONDS + 1
        return _NO_HOLD, None

    async def _tell(self, hold: "task_pb2.Hold.ValueType", seen: int) -> bool:
        asked = [(w.number, w.step.key) for w in self._waiters if w.step.kind in _FOR_PEOPLE]
        request = SuspendRequest(
            attempt_id=self._attempt.id,
            seen=seen,
            asks=min(asked)[1] if asked else "",
            hold=hold,
            nothing_happened=self._acts and all(waiter.may_restart for waiter in self._waiters),
        )
        suspended = await self._call(request)
        self._behind = not suspended and self._seen == seen
        return suspended

    async def _call(self, request: SuspendRequest) -> bool:
        mesh = self._host.mesh()
        return (await mesh.call(mesh.tasks.Suspend, request, patience=None)).suspended

    def end(self, error: AgencyError | None = None) -> None:
        """Ends every wait: with the error, or else as the end of the attempt."""
        waiters, self._waiters = self._waiters, {}
        for waiter in waiters:
            if not waiter.outcome.done():
                waiter.outcome.set_exception(error or self._journal.interruption())

    async def settle(self) -> None:
        """The agent's code has ended. Its result is taken only from an attempt that runs."""
        self._journal.over = True
        for waiter in self._waiters:
            waiter.outcome.cancel()
        if self._watching:
            await asyncio.wait([self._watching])

    def close(self) -> None:
        self._journal.close()
        self.end()
        for task in filter(None, [self._watching, self._polling]):
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
