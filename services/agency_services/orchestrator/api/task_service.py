"""`TaskService`: what a running attempt may ask."""

import asyncio

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.bindings import parse_json
from agency._rpc.connection import Connections
from agency.errors import NotAllowed, NotFound, Outdated, Refused, Unavailable
from agency.v1 import task_pb2 as api
from agency.v1.run_pb2 import RunEvent
from agency.v1.values_pb2 import Error, LogEntry, StoredValue, Usage, Value
from agency_services.orchestrator.api.routing import consult, routed
from agency_services.orchestrator.core import budget, signals, values
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.driver.dispatcher import Dispatcher
from agency_services.orchestrator.driver.executors.attempts import parse_attempt_id
from agency_services.orchestrator.driver.owned_runs import LiveRun, now_ms
from agency_services.orchestrator.v1.events_pb2 import Output, TextStreamed
from agency_services.shared.authentication import Caller

_BUDGET_POLL_SECONDS = 0.05
_MOST_DOCUMENTS = 256


class TaskServicer:
    def __init__(self, dispatcher: Dispatcher, peers: Connections) -> None:
        self.peers, self._dispatcher, self._runs = peers, dispatcher, dispatcher.runs
        self._nested: dict[str, set[str]] = {}
        self._reading = asyncio.Lock()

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
    async def BeginEffect(
        self, request: api.BeginEffectRequest, caller: Caller
    ) -> api.BeginEffectResponse:
        parse_json(request.arguments, "`arguments`")
        run, task, number = await self._attempt(request.attempt_id, caller)
        signal = signals.BeginEffect(task.id, number, request.key, request.tool, request.arguments)
        self._runs.feed(run, signal)
        blocked, effect = task.phase is Phase.BLOCKED, (task.effects or {}).get(request.key)
        await self._runs.confirm(run)
        if blocked or effect is None:
            return api.BeginEffectResponse(blocked=True)
        if not effect.happened:
            return api.BeginEffectResponse(proceed=True)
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
            outcome = await self._kept(request, caller)
        elif not request.HasField("error"):
            raise Refused("The call has no outcome. Set `result` or `error`.")
        run, task, number = await self._attempt(request.attempt_id, caller)
        self._runs.feed(run, signals.EndEffect(task.id, number, request.key, outcome))
        await self._runs.durable(run)
        return api.EndEffectResponse()

    async def _kept(self, request: api.EndEffectRequest, caller: Caller) -> Output:
        data = request.result
        parse_json(data, "`result`")
        if len(data) <= limits.INLINE_BYTES:
            return Output(value=Value(json=data))
        run, task, _ = await self._attempt(request.attempt_id, caller)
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
        if task.phase is not Phase.RUNNING or task.attempts != number:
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
