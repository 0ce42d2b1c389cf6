"""`TaskService`: what a running attempt may ask."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import islice

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.bindings import parse_json
from agency._rpc.connection import Connections
from agency.errors import NotAllowed, NotFound, Outdated, Refused, Unavailable
from agency.v1 import task_pb2 as api
from agency.v1.run_pb2 import RunEvent
from agency.v1.values_pb2 import Error, LogEntry, StoredValue, Usage, Value
from agency_services.orchestrator.api import step_views
from agency_services.orchestrator.api.routing import consult, routed
from agency_services.orchestrator.api.subtask_admission import SubtaskAdmission
from agency_services.orchestrator.core import budget, signals, values
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.driver.dispatcher import Dispatcher
from agency_services.orchestrator.driver.executors.attempts import parse_attempt_id
from agency_services.orchestrator.driver.owned_runs import LiveRun, now_ms
from agency_services.orchestrator.v1.events_pb2 import Output, SubtaskStarted, TextStreamed
from agency_services.shared.authentication import Caller

_BUDGET_POLL_SECONDS = 0.05
_MOST_DOCUMENTS = 256
_AWAIT_SECONDS = 60


class TaskServicer:
    def __init__(self, dispatcher: Dispatcher, peers: Connections) -> None:
        self.peers, self._dispatcher, self._runs = peers, dispatcher, dispatcher.runs
        self._nested: dict[str, set[str]] = {}
        self._reading = asyncio.Lock()
        self._subtasks = SubtaskAdmission(dispatcher)

    @routed("tasks")
    async def Heartbeat(
        self, request: api.HeartbeatRequest, caller: Caller
    ) -> api.HeartbeatResponse:
        run, _ = await self._running(request.attempt_id, caller)
        await self._runs.confirm(run)
        return api.HeartbeatResponse()

    async def ReportProgress(
        self, request: api.ReportProgressRequest, caller: Caller
    ) -> api.ReportProgressResponse:
        run_id, task_id, _ = _own_attempt(request.attempt_id, caller)
        entry = LogEntry(
            at_ms=now_ms(), event="progress", message=payloads.excerpt(request.message)
        )
        event = RunEvent(task_id=task_id, entry=entry)
        if request.HasField("fraction"):
            event.fraction = request.fraction
        for watcher in run.watchers if (run := self._runs.live.get(run_id)) else ():
            watcher.put_nowait(event)
        return api.ReportProgressResponse()

    @routed("tasks")
    async def StreamText(
        self, request: api.StreamTextRequest, caller: Caller
    ) -> api.StreamTextResponse:
        if not 0 <= request.offset <= limits.STREAM_CHARS - len(request.text):
            raise Refused("An attempt streams at most a million characters. Deliver a file.")
        run, task, number = await self._attempt(request.attempt_id, caller)
        piece = TextStreamed(offset=request.offset, text=request.text, truncate=request.truncate)
        self._runs.feed(run, signals.StreamText(task.id, number, piece))
        await self._runs.durable(run)
        return api.StreamTextResponse()

    @routed("tasks")
    async def ListSteps(
        self, request: api.ListStepsRequest, caller: Caller
    ) -> api.ListStepsResponse:
        run, task = await self._running(request.attempt_id, caller)
        found = step_views.page(task, request.page_token)
        await self._runs.durable(run)
        return found

    @routed("tasks")
    async def RecordSteps(
        self, request: api.RecordStepsRequest, caller: Caller
    ) -> api.RecordStepsResponse:
        used = request.used
        if min(used.prompt_tokens, used.completion_tokens) < 0 or not used.cost >= 0:
            raise Refused("The usage is negative. Give what the attempt has used so far.")
        for step in request.steps:
            if len(step.result.json) > limits.INLINE_BYTES:
                raise Refused("A step's result is past 64 KB. Put it in the workspace.")
            if not step.result.HasField("stored"):
                parse_json(step.result.json, "A step's result")
        run, task, number = await self._attempt(request.attempt_id, caller)
        signal = signals.RecordSteps(
            task.id, number, request.steps, used, request.logs, request.objects
        )
        self._runs.feed(run, signal)
        await self._runs.durable(run)
        return api.RecordStepsResponse()

    async def RecordStepsStream(
        self, calls: AsyncIterator[api.RecordStepsStreamRequest], caller: Caller
    ) -> AsyncIterator[api.RecordStepsStreamResponse]:
        async for call in calls:
            await self.RecordSteps(call.request, caller)
            yield api.RecordStepsStreamResponse()

    @routed("tasks")
    async def BeginWait(
        self, request: api.BeginWaitRequest, caller: Caller
    ) -> api.BeginWaitResponse:
        if (form := request.WhichOneof("wait")) is None:
            raise Refused("The call waits for nothing. Set one of `wait`.")
        what = getattr(request, form)
        if form == "approval":
            parse_json(request.approval.arguments, "`arguments`")
        elif form == "subtask":
            run, task = await self._running(request.attempt_id, caller)
            known = task.wait(request.key)
            what = SubtaskStarted() if known else await self._subtasks.check(run, request)
        run, task, number = await self._attempt(request.attempt_id, caller)
        self._runs.feed(run, signals.BeginWait(task.id, number, request.key, what))
        wait = task.wait(request.key)
        shown = step_views.step_view(wait) if wait else None
        await self._runs.durable(run)
        return api.BeginWaitResponse(step=shown)

    @routed("tasks")
    async def AwaitSteps(
        self, request: api.AwaitStepsRequest, caller: Caller
    ) -> api.AwaitStepsResponse:
        found, size = api.AwaitStepsResponse(), 0
        with suppress(TimeoutError):
            async with asyncio.timeout(_AWAIT_SECONDS):
                run, task = await self._news(request, caller)
            for wait in islice(task.ended_waits or (), max(0, request.seen), None):
                if size > limits.BATCH_BYTES:
                    break
                found.steps.append(shown := step_views.step_view(wait))
                size += shown.ByteSize()
            await self._runs.durable(run)
        return found

    async def _news(
        self, request: api.AwaitStepsRequest, caller: Caller
    ) -> tuple[LiveRun, TaskState]:
        while True:
            run, task = await self._running(request.attempt_id, caller)
            while not run.dropped and len(task.ended_waits or ()) <= request.seen:
                await self._runs.next_event(run, task.id)
            if len(task.ended_waits or ()) > request.seen:
                return run, task
            if task.hold == api.HOLD_BRIEFLY and not run.fenced:
                raise Outdated("The wait will be long, so this attempt is over.")
            await self._runs.stirred(run)

    @routed("tasks")
    async def Suspend(self, request: api.SuspendRequest, caller: Caller) -> api.SuspendResponse:
        run, task, number = await self._attempt(request.attempt_id, caller)
        self._runs.feed(run, signals.Suspend(task.id, number, request))
        suspended = task.phase is not Phase.RUNNING
        await self._runs.durable(run)
        return api.SuspendResponse(suspended=suspended)

    @routed("tasks")
    async def BeginEffect(
        self, request: api.BeginEffectRequest, caller: Caller
    ) -> api.BeginEffectResponse:
        parse_json(request.arguments, "`arguments`")
        run, task, number = await self._attempt(request.attempt_id, caller)
        key, arguments, kept = request.key, request.arguments, None
        undoable = any(tool.undo and tool.name == request.tool for tool in task.node.spec.tools)
        if undoable and len(arguments) > limits.INLINE_BYTES:
            kept = (await self._kept(arguments, request.attempt_id, caller)).value
            run, task, number = await self._attempt(request.attempt_id, caller)
        self._runs.feed(
            run,
            signals.BeginEffect(
                task.id, number, key, request.tool, arguments, request.within, kept
            ),
        )
        blocked, effect = task.phase is Phase.BLOCKED and not task.hold, task.effect(key)
        await self._runs.confirm(run)
        if blocked or effect is None:
            return api.BeginEffectResponse(blocked=True)
        if not effect.finished:
            return api.BeginEffectResponse(proceed=True, idempotency_key=effect.idempotency_key)
        if effect.output is None:
            return api.BeginEffectResponse(result=b"null")
        result = await self._dispatcher.dependencies.workspace_of(run.state).resolve(
            effect.output.value
        )
        return api.BeginEffectResponse(result=result)

    @routed("tasks")
    async def EndEffect(
        self, request: api.EndEffectRequest, caller: Caller
    ) -> api.EndEffectResponse:
        outcome: Output | Error = request.error
        if request.HasField("result"):
            parse_json(request.result, "`result`")
            outcome = await self._kept(request.result, request.attempt_id, caller)
        elif not request.HasField("error"):
            raise Refused("The call has no outcome. Set `result` or `error`.")
        run, task, number = await self._attempt(request.attempt_id, caller)
        self._runs.feed(run, signals.EndEffect(task.id, number, request.key, outcome, request.type))
        await self._runs.durable(run)
        return api.EndEffectResponse()

    async def _kept(self, data: bytes, attempt_id: str, caller: Caller) -> Output:
        if len(data) <= limits.INLINE_BYTES:
            return Output(value=Value(json=data))
        run, task, _ = await self._attempt(attempt_id, caller)
        document = await self._dispatcher.dependencies.workspace_of(run.state).store_json(
            data, task.id
        )
        return Output(
            value=Value(stored=StoredValue(document=document)), objects=payloads.named_objects(data)
        )

    @routed("tasks")
    async def ReportResult(
        self, request: api.ReportResultRequest, caller: Caller
    ) -> api.ReportResultResponse:
        run, task, number = await self._attempt(request.result.attempt_id, caller)
        signal = await self._dispatcher.calls.validate(run, task, number, request.result)
        run, _, _ = await self._attempt(request.result.attempt_id, caller)
        self._runs.feed(run, signal)
        await self._runs.durable(run)
        return api.ReportResultResponse()

    @routed("tasks")
    async def ReserveBudget(
        self, request: api.ReserveBudgetRequest, caller: Caller
    ) -> api.ReserveBudgetResponse:
        _check_usage(request.call_id, request.most)
        while True:
            run, task_id, _ = await self._run_of(request.attempt_id, caller)
            if run.state.ended:
                raise Outdated("The run has ended, so it may make no further model call.")
            self._runs.feed(run, signals.ReserveBudget(task_id, request.call_id, request.most))
            if budget.is_granted(run.state, request.call_id):
                await self._runs.durable(run)
                return api.ReserveBudgetResponse()
            if refusal := budget.refusal(run.state, request.most, now_ms()):
                return api.ReserveBudgetResponse(refusal=refusal)
            await asyncio.sleep(_BUDGET_POLL_SECONDS)

    @routed("tasks")
    async def SettleBudget(
        self, request: api.SettleBudgetRequest, caller: Caller
    ) -> api.SettleBudgetResponse:
        _check_usage(request.call_id, request.used)
        run, _, _ = await self._run_of(request.attempt_id, caller)
        self._runs.feed(run, signals.SettleBudget(request.call_id, request.used))
        await self._runs.durable(run)
        return api.SettleBudgetResponse(spent=run.state.budget_settled)

    @routed("tasks")
    async def RevealDatabase(
        self, request: api.RevealDatabaseRequest, caller: Caller
    ) -> api.RevealDatabaseResponse:
        run, _ = await self._running(request.attempt_id, caller)
        started = run.state.started
        if not request.database or all(i.database != request.database for i in started.inputs):
            raise NotAllowed("That database is not an input of this run. Give it with -i.")
        secrets = self._dispatcher.dependencies.secrets
        return api.RevealDatabaseResponse(
            url=secrets.reveal(request.database, started.facts.submitter)
        )

    @routed("tasks")
    async def ListInputObjects(
        self, request: api.ListInputObjectsRequest, caller: Caller
    ) -> api.ListInputObjectsResponse:
        run, task = await self._running(request.attempt_id, caller)
        arguments = values.arguments(run.state, task)
        objects = payloads.named_objects(values.shown(arguments))
        if request.nested:
            objects |= step_views.named_objects(task)
            for earlier in run.state.started.inheritance.history:
                objects |= payloads.named_objects(earlier.SerializeToString())
            workspace = self._dispatcher.dependencies.workspace_of(run.state)
            for document in values.documents(arguments):
                objects |= await self._named_in(workspace, document)
        return api.ListInputObjectsResponse(objects=objects)

    async def _named_in(self, workspace: Workspace, document: str) -> set[str]:
        """The items of a `for_each` all ask about one document, which is read once."""
        async with self._reading:
            if document not in self._nested:
                if len(self._nested) >= _MOST_DOCUMENTS:
                    del self._nested[next(iter(self._nested))]
                self._nested[document] = payloads.named_objects(await workspace.read(document))
            return self._nested[document]

    async def _running(self, attempt_id: str, caller: Caller) -> tuple[LiveRun, TaskState]:
        run, task, number = await self._attempt(attempt_id, caller)
        if not task.is_current(number):
            raise Outdated("This attempt is over. Stop working on it.")
        return run, task

    async def _run_of(self, attempt_id: str, caller: Caller) -> tuple[LiveRun, str, int]:
        run_id, task_id, number = _own_attempt(attempt_id, caller)
        await self._dispatcher.fleet.loaded.wait()
        if run_id not in self._runs.live and not self._dispatcher.placing:
            raise Unavailable("This orchestrator is stopping. Try again.")
        return await consult(self._runs, run_id), task_id, number

    async def _attempt(self, attempt_id: str, caller: Caller) -> tuple[LiveRun, TaskState, int]:
        run, task_id, number = await self._run_of(attempt_id, caller)
        if task_id not in run.state.tasks:
            raise NotFound(f'Run {run.id} has no task "{task_id}". Send `Attempt.id` as it came.')
        return run, run.state.tasks[task_id], number


def _check_usage(call_id: str, usage: Usage) -> None:
    if not call_id or usage.tokens < 0 or not usage.cost >= 0:
        raise Refused("A model call needs an id and a usage that is not negative. Set both.")


def _own_attempt(attempt_id: str, caller: Caller) -> tuple[str, str, int]:
    if caller.attempt_id not in ("", attempt_id):
        raise NotAllowed("The token is for another attempt. Use `Attempt.token`.")
    return parse_attempt_id(attempt_id)
