"""Starts runs over one held stream, so that concurrent ones share messages and commits."""

import asyncio
import time
from contextlib import suppress
from itertools import count

import grpc

from agency._contracts import limits
from agency._rpc import channels, tracing
from agency._rpc.batching import Outbox
from agency._rpc.connection import Connection, error_for
from agency.errors import AgencyError, Refused, Unavailable
from agency.v1 import orchestrator_pb2 as api
from agency.v1.run_pb2 import Run


class RunStarter:
    """A stream opens on first use, after it breaks, and with age, which reaches new replicas."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stream: _Stream | None = None

    async def start(self, request: api.StartRunRequest) -> Run:
        if request.ByteSize() > limits.PLAN_BYTES:
            raise Refused("The plan and its values are past the limit of 8 MB. Pass data as files.")
        if (stream := self._stream) and time.monotonic() - stream.opened_at > channels.AGE_SECONDS:
            stream.retire()
        if stream is None or stream.retired:
            stream = self._stream = _Stream(self._connection)
        return await stream.start(request)


class _Stream:
    def __init__(self, connection: Connection) -> None:
        self._connection, self.opened_at, self.retired = connection, time.monotonic(), False
        self._numbers = count()
        self._outbox = Outbox[api.StartCall]()
        self._waiting: dict[int, asyncio.Future[api.StartAnswer]] = {}
        self._holding = asyncio.create_task(self._hold())

    def retire(self) -> None:
        """It takes no more calls, and ends with the last that it has."""
        self.retired = True
        if not self._waiting:
            self._holding.cancel()

    async def start(self, request: api.StartRunRequest) -> Run:
        number = next(self._numbers)
        answered: asyncio.Future[api.StartAnswer] = asyncio.get_running_loop().create_future()
        self._waiting[number] = answered
        self._outbox.put(api.StartCall(call=number, request=request, traceparent=tracing.active()))
        try:
            answer = await answered
        finally:
            del self._waiting[number]
            if self.retired:
                self.retire()
        if answer.status:
            raise error_for(answer.status, answer.message)
        return answer.run

    async def _hold(self) -> None:
        mesh = self._connection
        untraced = tuple(each for each in mesh.metadata() if each[0] != "traceparent")
        stream = mesh.orchestrator.StartRuns(metadata=untraced)  # each call carries its own trace
        writing = asyncio.create_task(self._write(stream))
        failure: AgencyError = Unavailable(f"The mesh at {mesh.address} has stopped.")
        try:
            with mesh.typed_errors():
                async for batch in stream:
                    for answer in batch.answers:
                        self._answer(answer)
        except AgencyError as error:
            failure = error
        finally:
            writing.cancel()
            stream.cancel()
            self.retired = True
            for call in self._waiting:
                self._answer(
                    api.StartAnswer(call=call, status=failure.status, message=str(failure))
                )

    def _answer(self, answer: api.StartAnswer) -> None:
        if (answered := self._waiting.get(answer.call)) and not answered.done():
            answered.set_result(answer)

    async def _write(
        self, stream: "grpc.aio.StreamStreamCall[api.StartRunsRequest, api.StartRunsResponse]"
    ) -> None:
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # the reader sees why
            while await self._outbox.ready.wait():
                await stream.write(api.StartRunsRequest(calls=self._outbox.take()))
