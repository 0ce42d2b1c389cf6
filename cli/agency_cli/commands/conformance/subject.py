"""The executor under test, called as the orchestrator calls it."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from agency import payloads
from agency._rpc.connection import Connection
from agency.errors import AgencyError
from agency.v1.executor_pb2 import Attempt, CancelRequest, ExecuteRequest, Result, RunFacts
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency.v1.values_pb2 import ErrorCode
from agency_cli.commands.conformance.listing import Listing

T = TypeVar("T")

PROBE = "conformance_probe"
PATIENCE = 10.0  # seconds for anything that should happen at once
LONG_MS = 60_000
_POLL_SECONDS = 0.05


class Fault(Exception):
    """What the executor did wrong, as a sentence."""


class Skipped(Exception):
    """Why a check does not apply."""


class Seen(BaseModel):
    """The probe's output."""

    value: Any = None
    idempotency_key: str = ""
    traceparent: str = ""
    starts: int
    running: int


class ExecutorUnderTest:
    def __init__(self, replicas: list[Replica], listing: Listing) -> None:
        self.replicas, self.listing = replicas, listing
        hosted = [(replica, spec) for replica in replicas for spec in replica.agents]
        probes = [pair for pair in hosted if _is_probe(pair[1])]
        self.replica = probes[0][0] if probes else replicas[0]
        self.probe = probes[0][1] if probes else None
        self.has_effects = any(_has_effects(spec) for _, spec in hosted)
        self.connection = Connection(self.replica.address, self.replica.token)
        self._unanswered: set[str] = set()
        self._calls: list[asyncio.Task[Result]] = []

    def attempt(self, **given: Any) -> Attempt:
        """An attempt of the probe, with `given` in its input."""
        if self.probe is None:
            raise Skipped("It needs the probe.")
        return self._attempt(self.probe.name, {"value": None, "sleep_ms": 0, "fail": ""} | given)

    def stray_attempt(self) -> Attempt:
        """An attempt of an agent that does not exist. A faulty executor may run any agent on it."""
        if self.has_effects:
            raise Skipped("The executor hosts an agent with effects, which might run by mistake.")
        return self._attempt(f"absent_{secrets.token_hex(4)}", {})

    def _attempt(self, agent_name: str, given: dict[str, Any]) -> Attempt:
        now_ms = time.time_ns() // 1_000_000
        return Attempt(
            id=f"conformance-{secrets.token_hex(8)}",
            run_id="conformance",
            task_id="probe",
            number=1,
            agent_name=agent_name,
            replica_id=self.replica.id,
            input=payloads.dumps(given),
            idempotency_key=secrets.token_hex(16),
            timeout_ms=2 * LONG_MS,
            epoch=2,
            traceparent=f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01",
            run=RunFacts(now_ms=now_ms, timezone="UTC"),
            started_at_ms=now_ms,
        )

    def begin(self, attempt: Attempt, via: Connection | None = None) -> asyncio.Task[Result]:
        async def call(connection: Connection, request: ExecuteRequest) -> Result:
            result = (await connection.call(connection.executor.Execute, request)).result
            self._unanswered.discard(attempt.id)
            return result

        self._unanswered.add(attempt.id)
        task = asyncio.create_task(call(via or self.connection, ExecuteRequest(attempt=attempt)))
        self._calls.append(task)
        return task

    async def execute(self, attempt: Attempt, via: Connection | None = None) -> Result:
        return await promptly(self.begin(attempt, via), "Execute did not answer")

    async def cancel(self, attempt_id: str, via: Connection | None = None) -> None:
        connection, request = via or self.connection, CancelRequest(attempt_id=attempt_id)
        call = connection.call(connection.executor.Cancel, request)
        await promptly(call, "Cancel did not answer")

    async def look(self, **given: Any) -> Seen:
        return seen_in(await self.execute(self.attempt(**given)))

    async def until(self, holds: Callable[[Seen], bool], otherwise: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds(await self.look()):
            if time.monotonic() > deadline:
                raise Fault(f"{otherwise} within {PATIENCE:g} s.")
            await asyncio.sleep(_POLL_SECONDS)

    async def tidy(self) -> None:
        """Leaves nothing of a check running."""
        while self._unanswered:
            with suppress(AgencyError, Fault):
                await self.cancel(self._unanswered.pop())
        calls, self._calls = self._calls, []
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)


async def promptly(work: Awaitable[T], otherwise: str, extra_seconds: float = 0) -> T:
    try:
        return await asyncio.wait_for(work, PATIENCE + extra_seconds)
    except TimeoutError:
        raise Fault(f"{otherwise} within {PATIENCE + extra_seconds:g} s.") from None


def describe(result: Result) -> str:
    if not result.HasField("error"):
        return "an output" if result.HasField("output") else "neither an output nor an error"
    code = result.error.code
    name = ErrorCode.Name(code) if code in ErrorCode.values() else f"the error code {code}"
    return f'{name} ("{payloads.excerpt(result.error.message)}")'


def seen_in(result: Result) -> Seen:
    if not result.HasField("output"):
        raise Fault(f"The probe gave {describe(result)} instead of an output.")
    try:
        return Seen.model_validate_json(result.output)
    except ValidationError as error:
        raise Fault(f"The probe's output is wrong: {payloads.describe_invalid(error)}") from None


def _has_effects(spec: AgentSpec) -> bool:
    return spec.effects or any(tool.effects for tool in spec.tools)


def _is_probe(spec: AgentSpec) -> bool:
    return spec.name.endswith(PROBE) and not _has_effects(spec)
