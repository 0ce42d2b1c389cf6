"""`connect`, and the `Mesh` client that it gives."""

import asyncio
import math
import os
import uuid
import warnings
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from datetime import timedelta
from functools import cache, cached_property, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from agency import payloads
from agency._client import downloads, setup
from agency._client.home import Home
from agency._client.inputs import Inputs, dump_with_files, named_sources, prepare_input
from agency._client.plan_files import PlanLike, load_plan
from agency._client.run_starter import RunStarter
from agency._client.runs import Event, Run, Task, word
from agency._client.workspace import Workspace
from agency._rpc import keyring, tracing
from agency._rpc.connection import Connection, Token
from agency._wording.remedies import Interface, client_interface
from agency.errors import AgencyError, Refused, Unavailable, suggest
from agency.v1 import orchestrator_pb2 as api
from agency.v1 import run_pb2
from agency.v1.plan_pb2 import Parameter, Plan
from agency.v1.registry_pb2 import ListReplicasRequest
from agency.v1.spec_pb2 import Replica
from agency.v1.values_pb2 import Usage

if TYPE_CHECKING:
    from agency._agents.loading import AgentSource
    from agency._client.schedules import Schedules

_FIRST_CONTACT = 2  # seconds to wait for a mesh that has never answered
_OUTAGE = 120  # and for one that has


class Submission(TypedDict, total=False):
    """What to run, besides the goal.

    `inputs` maps names to sources, or lists unnamed ones. A source is a path, a URL, a database
    URL, `@connection`, a `File` or any other JSON value. Text in `params` is parsed as `-p` is.
    `max_tokens` and `max_cost` (US dollars) bound all of the run's model calls together. `prompts`
    maps agents' names to prompt versions. `rerun_of` links the run to one whose answers it reuses.
    `after` is a run to follow, its id, or "last" for the submitter's newest.
    """

    plan: PlanLike | None
    inputs: Inputs
    params: Mapping[str, Any] | Iterable[tuple[str, Any]]
    request_id: str | None
    timezone: str | None
    model: str | None
    model_url: str | None
    max_tokens: int | None
    max_cost: float | None
    prompts: Mapping[str, str]
    dry_run: bool
    no_cache: bool
    rerun_of: str
    after: Run | str | None
    client_data: bytes


class Mesh:
    """A client of one mesh. A refusal raises `Refused`; a run that fails is returned as such."""

    def __init__(
        self, connection: Connection, home: Home | None = None, interface: Interface = "terminal"
    ) -> None:
        """With a `home`, the mesh is that home's `agency up`."""
        self._home, self._interface = home, interface
        self.connection, self._api = connection, connection.orchestrator
        self._starter = RunStarter(connection)
        self._patience = _FIRST_CONTACT

    @cached_property
    def schedules(self) -> "Schedules":
        """`add`, `list`, `pause`, `resume` and `remove`."""
        from agency._client.schedules import Schedules

        return Schedules(self.connection, self._request)

    async def run(
        self, goal: str = "", *, out: str | Path | None = None, **submission: Unpack[Submission]
    ) -> Run:
        """Run a goal or plan until it ends or waits for a person, and `save` its files."""
        if out is not None:
            downloads.check_folder(Path(out).expanduser())
        run = await self._start(goal, submission, wait=True)
        await self.save(run, out)
        return run

    async def start(self, goal: str = "", **submission: Unpack[Submission]) -> Run:
        """Return as soon as the run is journaled."""
        return await self._start(goal, submission, wait=False)

    async def plan(self, goal: str = "", **submission: Unpack[Submission]) -> Plan:
        """The checked plan that `run` would carry out."""
        with self._worded():
            request = api.PlanRunRequest(start=await self._request(goal, submission))
        plan: Plan = (await self._call(self._api.PlanRun, request)).plan
        return plan

    async def get(self, run_id: str, *, wait: bool = False) -> Run:
        """With `wait`, return once the run is no longer running."""
        request = api.GetRunRequest(run_id=run_id, wait=wait, with_origin=True)
        return await self._whole((await self._call(self._api.GetRun, request)).run)

    async def wait(self, run_id: str, *, out: str | Path | None = None) -> Run:
        """Wait as `run` does, for a run that was started, answered or resumed."""
        run = await self.get(run_id, wait=True)
        await self.save(run, out)
        return run

    async def runs(self, *, limit: int = 50, state: str = "", search: str = "") -> list[Run]:
        """The newest runs, without their tasks."""
        states = {word(run_pb2.RunState, value): value for value in run_pb2.RunState.values()[1:]}
        if state and state not in states:
            raise Refused(f'"{state}" is not a run state. {suggest(state, states)}')
        wanted = states.get(state, run_pb2.RUN_STATE_UNSPECIFIED)
        request, found = api.ListRunsRequest(state=wanted, search=search), list[Run]()
        while len(found) < limit:
            request.page_size = min(limit - len(found), 1000)
            page = await self._call(self._api.ListRuns, request)
            found += (Run(run, self._interface) for run in page.runs)
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
        return found

    async def items(self, run_id: str, task_id: str) -> list[Task]:
        """The items of a `for_each` task."""
        first = await self._call(
            self._api.GetRun, api.GetRunRequest(run_id=run_id, items_of=task_id)
        )
        return (await self._whole(first.run, task_id)).tasks

    async def events(
        self, run_id: str, *, cursor: int = 0, follow: bool = True
    ) -> AsyncGenerator[Event, None]:
        """A run's events after `cursor`, until it is no longer running. It rides out restarts."""
        mesh, request = self.connection, api.WatchRunRequest(run_id=run_id, no_follow=not follow)
        request.cursor = cursor
        while True:
            stream = self._api.WatchRun(request, metadata=mesh.metadata())
            try:
                with mesh.typed_errors():
                    async for batch in stream:
                        self._patience = _OUTAGE
                        for event in batch.events:
                            request.cursor = event.cursor or request.cursor
                            yield Event.of(event)
                return
            except Unavailable:
                await self._call(self._api.GetRun, api.GetRunRequest(run_id=run_id))
                await asyncio.sleep(0.05)  # only the stream may be failing
            finally:
                stream.cancel()

    async def approve(self, run_id: str, request_id: str = "", *, comment: str = "") -> Run:
        """Like `reject` and `answer`, it gives the run without its tasks and requests."""
        return await self._settle(run_id, request_id, comment, approve=True)

    async def reject(self, run_id: str, request_id: str = "", *, comment: str = "") -> Run:
        return await self._settle(run_id, request_id, comment, approve=False)

    async def answer(
        self, run_id: str, value: str, request_id: str = "", *, comment: str = "", key: str = ""
    ) -> Run:
        """With the `key` that an agent asks by, the answer may come before the question."""
        return await self._settle(run_id, request_id, comment, answer=value, key=key)

    async def cancel(self, run_id: str) -> Run:
        return await self._steer(self._api.CancelRun, api.CancelRunRequest(run_id=run_id))

    async def resume(self, run_id: str) -> Run:
        """Go on with a run whose process died. Finished tasks are not repeated."""
        return await self._steer(self._api.ResumeRun, api.ResumeRunRequest(run_id=run_id))

    async def retry(self, run_id: str, *, from_task: str = "") -> Run:
        """Run an ended run's unfinished tasks again, and `from_task` with its dependants."""
        request_id = uuid.uuid4().hex
        request = api.RetryRunRequest(run_id=run_id, request_id=request_id, from_task=from_task)
        return await self._steer(self._api.RetryRun, request)

    async def output(self, run: Run, task_id: str) -> Any:
        """A task's whole output, however large."""
        task, workspace = run.task(task_id).message, self.workspace(run)
        if task.HasField("items") and not task.HasField("output"):
            outputs = [item.message.output for item in await self.items(run.run_id, task_id)]
            return [payloads.loads(await workspace.resolve(output)) for output in outputs]
        return payloads.loads(await workspace.resolve(task.output))

    async def read_key(self, run: Run, key: str) -> Any:
        found = await self._call(self._api.ReadKey, api.ReadKeyRequest(run_id=run.run_id, key=key))
        return payloads.loads(await self.workspace(run).resolve(found.value))

    async def save(
        self,
        run: Run,
        out: str | Path | None = None,
        *,
        notify: Callable[[str], None] = warnings.warn,
    ) -> list[str]:
        """Download a run's deliverables, by default to `agency-runs/RUN_ID`.

        `notify` hears of each edited file of an earlier run that had to be moved aside.
        """
        folder = downloads.default_folder(run.run_id) if out is None else Path(out).expanduser()
        # A done run without files still clears an earlier run's from the folder.
        if run.message.files or (run.state == "done" and downloads.read_manifest(folder)[1]):
            saved = await downloads.save_files(
                self.workspace(run), run.run_id, run.message.files, folder, notify
            )
            run.files = [str(path) for path in saved]
        return run.files

    async def replicas(self) -> list[Replica]:
        """The live registry."""
        listed = await self._call(self.connection.registry.ListReplicas, ListReplicasRequest())
        return list(listed.replicas)

    async def prompts(self, agent_name: str = "") -> list[api.PromptRecord]:
        """Every prompt version that the mesh has seen, by agent and oldest first."""
        request = api.ListPromptsRequest(agent_name=agent_name)
        return list((await self._call(self._api.ListPrompts, request)).prompts)

    async def pin_prompt(self, agent_name: str, version: str | None) -> None:
        """Make new runs use this version, whatever the agent's code says. None unpins."""
        request = api.PinPromptRequest(agent_name=agent_name, version=version or "")
        await self._call(self._api.PinPrompt, request)

    async def collect_garbage(self, older_than: timedelta | None = None) -> dict[str, int]:
        """Remove ended runs and cache entries, by default those past `retention_days`."""
        age = None if older_than is None else older_than // timedelta(milliseconds=1)
        if age is not None and age < 0:
            raise Refused("An age cannot be negative. Give one such as 30 days.")
        request = api.CollectGarbageRequest(older_than_ms=age)
        removed = await self._call(self._api.CollectGarbage, request)
        return {field.name: getattr(removed, field.name) for field in removed.DESCRIPTOR.fields}

    def workspace(self, run: Run | None = None) -> Workspace:
        return Workspace(self.connection, run.message.submitter if run else "")

    async def _start(self, goal: str, submission: Submission, wait: bool) -> Run:
        # The span is over before a long wait, so that it is exported even if the client is killed.
        span = tracing.Span("client", "submit", tracing.active(), kind="CLIENT")
        with self._worded(), span:
            request = await self._request(goal, submission)
        request.wait = wait
        with self._worded(), tracing.under(span.traceparent):
            run = await self.connection.persist(
                partial(self._starter.start, request), self._patience
            )
            self._patience = _OUTAGE
            return await self._whole(run)

    async def _request(self, goal: str, submission: Submission) -> api.StartRunRequest:
        if unknown := submission.keys() - Submission.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        plan, params = submission.get("plan"), submission.get("params") or ()
        after = submission.get("after")
        if after == "":
            raise Refused('`after` is empty. Give a run\'s id or "last", or leave it out.')
        request = api.StartRunRequest(
            after=after.run_id if isinstance(after, Run) else after or "",
            request_id=submission.get("request_id") or uuid.uuid4().hex,
            goal=goal,
            plan=None if plan is None else load_plan(plan),
            client_data=submission.get("client_data", b""),
            options=_options(submission),
            rerun_of=submission.get("rerun_of", ""),
        )
        if self._home:
            setup.check(self._home)
            request.options.folder = str(Path.cwd())
        workspace = self.workspace()
        for name, source in named_sources(submission.get("inputs")):
            request.inputs.append(await prepare_input(name, source, workspace))
        for name, value in params.items() if isinstance(params, Mapping) else params:
            request.parameters.append(
                Parameter(name=name, text=value)
                if isinstance(value, str)
                else Parameter(name=name, json=await dump_with_files(value, workspace))
            )
        return request

    async def _settle(self, run_id: str, request_id: str, comment: str, **decision: Any) -> Run:
        request = api.SettleRequestRequest(
            run_id=run_id, request_id=request_id, comment=comment, **decision
        )
        # Without an id, a repeat could settle the next request instead.
        return await self._steer(
            self._api.SettleRequest, request, repeatable=bool(request_id or request.key)
        )

    async def _steer(self, method: Any, request: Any, repeatable: bool = True) -> Run:
        if self._home and not isinstance(request, api.CancelRunRequest):
            setup.check(self._home)
        answered = (
            self._call(method, request) if repeatable else self.connection.call(method, request)
        )
        with self._worded():
            return await self._whole((await answered).run)

    async def _whole(self, message: run_pb2.Run, items_of: str = "") -> Run:
        while token := message.next_page_token:
            request = api.GetRunRequest(run_id=message.run_id, page_token=token, items_of=items_of)
            page = (await self._call(self._api.GetRun, request)).run
            message.tasks.extend(page.tasks)
            message.next_page_token = page.next_page_token
        return Run(message, self._interface)

    async def _call(self, method: Any, request: Any) -> Any:
        with self._worded():
            response = await self.connection.call(method, request, patience=self._patience)
        self._patience = _OUTAGE
        return response

    @contextmanager
    def _worded(self) -> Iterator[None]:
        try:
            yield
        except AgencyError as error:
            error.interface = self._interface
            raise


def _options(submission: Submission) -> api.RunOptions:
    tokens, cost = submission.get("max_tokens"), submission.get("max_cost")
    # The API reads zero as no limit, which is the opposite of what a caller would mean by it.
    for limit, most in (tokens, 2**63), (cost, math.inf):
        if limit is not None and not 0 < limit < most:
            raise Refused(f"{limit} is not a usable budget. Give a number above zero, or none.")
    return api.RunOptions(
        timezone=submission.get("timezone") or _local_timezone(),
        model=submission.get("model") or os.environ.get("AGENCY_MODEL", ""),
        model_url=submission.get("model_url") or "",
        budget=Usage(tokens=tokens or 0, cost=cost or 0) if tokens or cost else None,
        prompts=submission.get("prompts"),
        dry_run=submission.get("dry_run", False),
        no_cache=submission.get("no_cache", False),
    )


@cache
def _local_timezone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return "UTC"


def _token_for(address: str, given: str | None, home: Home) -> Token:
    if address.lower().startswith("http://"):
        raise Refused("A mesh's address is not a web address. Write it as HOST:PORT.")
    if given and given.strip():
        return keyring.checked_token(given.strip(), "it, or AGENCY_TOKEN")
    if keys := keyring.configured():
        return lambda: keys().token
    return home.token() if address == home.served_at() else ""


@asynccontextmanager
async def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    agents: "Iterable[AgentSource]" = (),
    home: str | Path | None = None,
    installed: bool = True,
) -> AsyncIterator[Mesh]:
    """A client of the mesh at `address`, at `AGENCY_SERVER`, of `agency up`, or in this process.

    `agents` (agents, modules or files) are hosted in this process for the length of the block.
    An embedded mesh also hosts the installed teams, unless `installed` is false. Naming a `home`
    ignores `AGENCY_SERVER`.
    """
    tracing.configure()
    agents, state = list(agents), Home(home)
    address = address or (None if home else os.environ.get("AGENCY_SERVER"))
    if address and agents:
        raise Refused(
            f"The mesh at {address} cannot reach agents in this process. "
            "Host them with `agency serve executor --agents FILE`."
        )
    async with AsyncExitStack() as stack:
        stack.callback(tracing.flush)
        credential: Token
        served = None
        if address:
            credential = _token_for(address, token, state)
        else:
            # An issued token is this home's; any other in the environment is another mesh's.
            given = token or os.environ.get("AGENCY_TOKEN", "").strip()
            issued = given.startswith(keyring.ISSUED_PREFIX)
            credential = keyring.checked_token(given, "AGENCY_TOKEN") if issued else state.token()
            address = served = state.served_at()
            if agents or not address:
                host = entry_points(group="agency.mesh")["embedded"].load()
                address = await stack.enter_async_context(host(state, agents, installed, address))
        assert address
        connection = Connection(address, credential)
        stack.push_async_callback(connection.close)
        yield Mesh(connection, state if served else None, client_interface.get())
