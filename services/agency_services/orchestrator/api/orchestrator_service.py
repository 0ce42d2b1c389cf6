"""`OrchestratorService`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import nullcontext, suppress
from typing import Any

from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._rpc import tracing
from agency._rpc.batching import Outbox
from agency._rpc.connection import Connections
from agency.errors import Conflict, NotAllowed, Outdated, Overloaded, Refused, Unavailable
from agency.v1 import orchestrator_pb2 as api
from agency.v1 import run_pb2
from agency_services.orchestrator.api import admission, follow_ups, run_views
from agency_services.orchestrator.api.load_shedding import LoadShedder
from agency_services.orchestrator.api.public_events import PublicEvents
from agency_services.orchestrator.api.routing import consult, routed
from agency_services.orchestrator.core import decisions, signals, values
from agency_services.orchestrator.core.keys import key_expiry
from agency_services.orchestrator.core.state import RunState
from agency_services.orchestrator.driver import retention
from agency_services.orchestrator.driver.dispatcher import Dispatcher
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedElsewhere, now_ms
from agency_services.orchestrator.driver.planner_client import live_catalog
from agency_services.orchestrator.journal.protocol import Header, RunRow
from agency_services.shared.authentication import Caller
from agency_services.shared.grpc_server import status_of

_EVENTS_PER_BATCH = 500
_WATCH_INTERVAL = 0.02  # gathers a busy run's commits, so that a watcher costs it little
_POLL_SECONDS = 0.1


class Orchestrator:
    def __init__(self, dispatcher: Dispatcher, peers: Connections) -> None:
        self.peers, self._dispatcher, self._runs = peers, dispatcher, dispatcher.runs
        self._replays = self._runs.replays
        self._admission = admission.RunAdmission(
            dispatcher.dependencies, dispatcher.fleet, self._runs.journal
        )
        self._pressure = LoadShedder(self._runs, dispatcher.dependencies.settings.admission)

    async def StartRun(self, request: api.StartRunRequest, caller: Caller) -> api.StartRunResponse:
        with nullcontext() if tracing.current.get() else tracing.Span("orchestrator", "run"):
            return api.StartRunResponse(run=await self._start_once(request, caller))

    async def _start_once(self, request: api.StartRunRequest, caller: Caller) -> run_pb2.Run:
        if len(request.client_data) > limits.CLIENT_DATA_BYTES:
            raise Refused("client_data is past the limit of 64 KB. Keep it in a file.")
        self._conceal(request, caller)
        if request.rerun_of:
            earlier = await self._runs.row(request.rerun_of, caller.name)
            request.rerun_of = earlier.run_id
            admission.carry_over_answers(await self._replays.read(earlier), request)
        run_id, content = (
            admission.run_id_for(caller.name, request.request_id),
            admission.fingerprint(request),
        )
        # Planning is costly, so a goal looks for its run first; a plan finds out when it commits.
        if request.HasField("plan") or not await self._runs.journal.find(run_id):
            try:
                if run := await self._start(request, content, run_id, caller):
                    return run
            except (Refused, Overloaded):
                if not await self._runs.journal.find(run_id):
                    raise
        return await self._repeat(request, content, run_id, caller)

    async def StartRuns(
        self, requests: AsyncIterator[api.StartRunsRequest], caller: Caller
    ) -> AsyncIterator[api.StartRunsResponse]:
        answers, running = Outbox[api.StartAnswer](), set[asyncio.Task[None]]()

        async def answer(call: api.StartCall) -> None:
            try:
                with tracing.Span("orchestrator", "run", call.traceparent, kind="SERVER"):
                    run = await self._start_once(call.request, caller)
                answers.put(api.StartAnswer(call=call.call, run=run))
            except Exception as error:
                status, message = status_of(error, "StartRun")
                answers.put(api.StartAnswer(call=call.call, status=status, message=message))

        async def read() -> None:
            async for request in requests:
                for call in request.calls:
                    running.add(task := asyncio.create_task(answer(call)))
                    task.add_done_callback(running.discard)
            await asyncio.gather(*running)

        reading = asyncio.create_task(read())
        reading.add_done_callback(lambda _: answers.ready.set())
        try:
            while (batch := answers.take()) or not reading.done():
                if batch:
                    yield api.StartRunsResponse(answers=batch)
                else:
                    await answers.ready.wait()
        finally:
            for task in [reading, *running]:
                task.cancel()

    async def _start(
        self, request: api.StartRunRequest, content: bytes, run_id: str, caller: Caller
    ) -> run_pb2.Run | None:
        """None if a run of this id exists."""
        await self._dispatcher.fleet.loaded.wait()
        with self._pressure.entering(caller.name, len(request.plan.tasks), request.ByteSize()):
            follows = await self._follows(request, caller)
            pinned = await self._admission.check(request, content, caller, follows)
            event = await self._admission.first_event(request, pinned, run_id, caller.name, follows)
        if request.rerun_of:
            with suppress(Outdated):  # it has ended
                await self.CancelRun(api.CancelRunRequest(run_id=request.rerun_of), caller)
        if not self._dispatcher.placing:
            raise Unavailable("This orchestrator is stopping. Try again.")
        if existing := self._runs.live.get(run_id):
            await self._runs.durable(existing)
            return None
        started = event.run_started
        trace_id = tracing.trace_id(started.traceparent)
        names = run_views.listed_names(started.inputs, pinned.checked.specs.values())
        run = self._runs.start(
            event, Header(caller.name, content, trace_id, started.facts.goal.text, *names)
        )
        try:
            return await self._view(run, request.wait)
        except (Unavailable, OwnedElsewhere):
            return None

    async def _follows(
        self, request: api.StartRunRequest, caller: Caller
    ) -> follow_ups.FollowUp | None:
        if request.after:
            return await follow_ups.follow_up(self._runs, request, caller.name)
        if request.rerun_of:
            earlier = await self._replays.read(await self._runs.row(request.rerun_of, caller.name))
            if earlier.started.HasField("inheritance"):
                return follow_ups.repeated(earlier)
        return None

    async def _repeat(
        self, request: api.StartRunRequest, content: bytes, run_id: str, caller: Caller
    ) -> run_pb2.Run:
        rows = await self._runs.journal.find(run_id) if self._dispatcher.placing else []
        if not rows:
            raise Unavailable("This orchestrator could not start the run. Try again.")
        if rows[0].fingerprint != content:
            raise Conflict(
                f"The request id is taken by run {run_id}, which has another goal, plan, input or "
                "parameter. Use a new id for new work."
            )
        asleep = rows[0].state == run_pb2.RUN_STATE_RUNNING and not rows[0].owner
        if rows[0].orphaned or asleep:
            await self.ResumeRun(api.ResumeRunRequest(run_id=run_id), caller)
        return (await self.GetRun(api.GetRunRequest(run_id=run_id, wait=request.wait), caller)).run

    async def PlanRun(self, request: api.PlanRunRequest, caller: Caller) -> api.PlanRunResponse:
        await self._dispatcher.fleet.loaded.wait()
        self._conceal(request.start, caller)
        with self._pressure.entering(caller.name, 0, 0):
            content = admission.fingerprint(request.start)
            follows = await self._follows(request.start, caller)
            pinned = await self._admission.check(request.start, content, caller, follows)
        return api.PlanRunResponse(plan=pinned.checked.plan)

    @routed("orchestrator")
    async def GetRun(self, request: api.GetRunRequest, caller: Caller) -> api.GetRunResponse:
        options: dict[str, Any] = {
            "page_token": request.page_token,
            "items_of": request.items_of,
            "with_origin": request.with_origin,
        }
        row = await self._row(request.run_id, caller)
        run = self._runs.live.get(row.run_id)
        if run and row.cursor > run.state.cursor:  # it was taken while this process was frozen
            await self._runs.confirm(run)
        goes_on = not row.orphaned or self._dispatcher.dependencies.standing
        if run is None and request.wait and row.state == run_pb2.RUN_STATE_RUNNING and goes_on:
            run = await self._own(row.run_id)
        if run:
            return api.GetRunResponse(run=await self._view(run, request.wait, **options))
        shown = run_views.view(await self._replays.read(row), **options)
        if shown.state == row.state:
            shown.state = run_views.row_state(row)
        if request.wait and shown.state == run_pb2.RUN_STATE_RUNNING:
            raise Unavailable(f"Run {row.run_id} has just gone on. Try again.")
        return api.GetRunResponse(run=shown)

    async def GetTask(self, request: api.GetTaskRequest, caller: Caller) -> api.GetTaskResponse:
        events = await self._replays.events((await self._row(request.run_id, caller)).run_id)
        history, log = PublicEvents(next(events)), list[run_pb2.RunEvent]()
        for number, event in enumerate(events):
            log += history.fold(event, shown=event.task_id == request.task_id)
            if number % _EVENTS_PER_BATCH == 0:
                await asyncio.sleep(0)
        task, given = run_views.task_view(history.state, request.task_id)
        return api.GetTaskResponse(task=task, input=given, events=log)

    async def ListRuns(self, request: api.ListRunsRequest, caller: Caller) -> api.ListRunsResponse:
        if request.page_token and not request.page_token.isdecimal():
            raise Refused("That is no page token. Pass `next_page_token` as it came.")
        size = min(request.page_size if request.page_size > 0 else 50, 1000)
        interrupted = request.state == run_pb2.RUN_STATE_INTERRUPTED
        rows = await self._runs.journal.page(
            None if caller.approves else caller.name,
            run_pb2.RUN_STATE_RUNNING if interrupted else request.state,
            request.search,
            int(request.page_token or 0),
            size,
        )
        return api.ListRunsResponse(
            runs=[run for run in map(run_views.listed, rows) if request.state in (0, run.state)],
            next_page_token=str(rows[-1].number) if len(rows) == size else "",
        )

    async def WatchRun(
        self, request: api.WatchRunRequest, caller: Caller
    ) -> AsyncIterator[api.WatchRunResponse]:
        run_id = (await self._row(request.run_id, caller)).run_id
        events = await self._replays.events(run_id)
        history = PublicEvents(next(events))
        batch = [] if request.cursor else list(history.opening())
        news: asyncio.Queue[run_pb2.RunEvent | None] = asyncio.Queue()
        while True:
            for event in events:
                batch += history.fold(event, shown=history.state.cursor >= request.cursor)
                if len(batch) >= _EVENTS_PER_BATCH:
                    yield api.WatchRunResponse(events=batch)
                    batch = []
                    await asyncio.sleep(0)
            if batch:
                yield api.WatchRunResponse(events=batch)
            if request.no_follow or history.state.status != run_pb2.RUN_STATE_RUNNING:
                return
            if (progress := await self._next_news(run_id, history.state.cursor, news)) is None:
                return
            batch = progress
            events = await self._replays.events(run_id, history.state.cursor)

    async def _next_news(
        self, run_id: str, cursor: int, news: asyncio.Queue[run_pb2.RunEvent | None]
    ) -> list[run_pb2.RunEvent] | None:
        """Waits for a commit or for progress, and gives the progress. None if nothing will come."""
        if (run := self._runs.live.get(run_id)) is None:
            row = await self._runs.row(run_id)
            if row.cursor == cursor:
                if row.orphaned and not self._dispatcher.dependencies.standing:
                    return None
                await asyncio.sleep(_POLL_SECONDS)
            return []
        run.watchers.add(news)
        try:
            arrived = [await news.get()] if run.state.cursor == cursor else []
            await asyncio.sleep(_WATCH_INTERVAL if run.state.needs_owner else 0.001)
            arrived += [news.get_nowait() for _ in range(news.qsize())]
        finally:
            run.watchers.discard(news)
        return [event for event in arrived if event]

    @routed("orchestrator")
    async def SettleRequest(
        self, request: api.SettleRequestRequest, caller: Caller
    ) -> api.SettleRequestResponse:
        if (form := request.WhichOneof("decision")) is None:
            raise Refused("The call decides nothing. Set `answer` or `approve`.")
        decision = getattr(request, form)

        if request.key and (form != "answer" or request.request_id):
            raise Refused("A key goes with an answer, and without a request's id. Drop one.")

        def settle(state: RunState) -> signals.Settle | signals.Answer:
            if request.key:
                return signals.Answer(request.key, request.answer, caller.name, request.comment)
            kind = decisions.find_request(state, request.request_id).kind
            if kind == run_pb2.REQUEST_KIND_APPROVAL and not caller.approves:
                raise NotAllowed(
                    "An approval needs a token with the approve role. Ask an approver."
                )
            return signals.Settle(
                request.request_id, decision, caller.name, request.comment, request.content_hash
            )

        goes_on = decision not in (False, "reject", "fail")
        run = await self._steer(request.run_id, caller, settle, needs_files=goes_on, settles=True)
        return api.SettleRequestResponse(run=run)

    @routed("orchestrator")
    async def CancelRun(
        self, request: api.CancelRunRequest, caller: Caller
    ) -> api.CancelRunResponse:
        cancel = signals.Cancel(caller.name)
        run = await self._steer(request.run_id, caller, lambda _: cancel, needs_files=False)
        return api.CancelRunResponse(run=run)

    @routed("orchestrator")
    async def ResumeRun(
        self, request: api.ResumeRunRequest, caller: Caller
    ) -> api.ResumeRunResponse:
        return api.ResumeRunResponse(run=await self._steer(request.run_id, caller, lambda _: None))

    @routed("orchestrator")
    async def RetryRun(self, request: api.RetryRunRequest, caller: Caller) -> api.RetryRunResponse:
        retry = signals.Retry(request.request_id, request.from_task, caller.name)
        run = await self._steer(request.run_id, caller, lambda _: retry, reopens=True)
        return api.RetryRunResponse(run=run)

    async def ReadKey(self, request: api.ReadKeyRequest, caller: Caller) -> api.ReadKeyResponse:
        state = await self._replays.read(await self._row(request.run_id, caller))
        return api.ReadKeyResponse(
            value=values.to_value(key_expiry.read_key(state, request.key, now_ms()))
        )

    async def CollectGarbage(
        self, request: api.CollectGarbageRequest, caller: Caller
    ) -> api.CollectGarbageResponse:
        return await retention.collect(self._runs.journal, self._dispatcher.dependencies, request)

    async def ListPrompts(
        self, request: api.ListPromptsRequest, caller: Caller
    ) -> api.ListPromptsResponse:
        catalog = await live_catalog(self._dispatcher.dependencies)
        live = (spec for specs in catalog.values() for spec in specs)
        found = await self._admission.prompts.versions(request.agent_name, live)
        return api.ListPromptsResponse(prompts=found)

    async def PinPrompt(
        self, request: api.PinPromptRequest, caller: Caller
    ) -> api.PinPromptResponse:
        await self.ListPrompts(api.ListPromptsRequest(agent_name=request.agent_name), caller)
        await self._admission.prompts.pin(request.agent_name, request.version)
        return api.PinPromptResponse()

    def _conceal(self, request: api.StartRunRequest, caller: Caller) -> None:
        for given in request.inputs:
            if given.database:
                given.database = self._dispatcher.dependencies.secrets.conceal(
                    given.database, caller.name
                )

    async def _row(self, prefix: str, caller: Caller) -> RunRow:
        return await self._runs.row(prefix, None if caller.approves else caller.name)

    async def _own(self, run_id: str) -> LiveRun:
        await self._dispatcher.fleet.loaded.wait()
        if not self._dispatcher.placing:
            raise Unavailable("This orchestrator is stopping. Try again.")
        return await consult(self._runs, run_id)

    async def _steer(
        self,
        prefix: str,
        caller: Caller,
        signal_for: Callable[[RunState], signals.Signal | None],
        *,
        needs_files: bool = True,
        reopens: bool = False,
        settles: bool = False,
    ) -> run_pb2.Run:
        row = await self._row(prefix, caller)
        if not settles:
            caller.acting_for(row.submitter)
        unfinished = row.state in (run_pb2.RUN_STATE_RUNNING, run_pb2.RUN_STATE_BLOCKED)
        if needs_files and (unfinished or reopens) and not row.owner:
            started = (await self._replays.read(row)).started
            workspace = Workspace(self._dispatcher.dependencies.workspace, row.submitter)
            await admission.check_files(started, workspace)
        run = await self._own(row.run_id)
        if signal := signal_for(run.state):
            self._runs.feed(run, signal)
        if not settles:
            return await self._view(run, wait=False, with_origin=True)
        shown = run_views.heading(run.state)
        await self._runs.durable(run)
        return shown

    async def _view(self, run: LiveRun, wait: bool, **options: Any) -> run_pb2.Run:
        """Clients hear only of what is committed."""
        while wait and not run.fenced:
            if run.dropped and run.status and run.status[0] == run_pb2.RUN_STATE_RUNNING:
                await self._runs.stirred(run)  # it sleeps, without an owner
                run = await self._own(run.id)
            elif not run.dropped and run.state.status == run_pb2.RUN_STATE_RUNNING:
                await self._runs.settled(run)
            else:
                break
        shown = run_views.view(run.state, **options)
        if attempts := self._dispatcher.placed.of_run(run):
            run_views.add_placed_attempts(shown, attempts)
        await self._runs.durable(run)
        return shown
