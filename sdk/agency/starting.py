"""Starts runs over one held stream, so that concurrent ones share messages and commits."""

import asyncio
from contextlib import suppress
from itertools import count

import grpc

from agency import limits, tracing
from agency.batching import Outbox
from agency.errors import AgencyError, Refused, Unavailable
from agency.rpc import Connection, error_for
from agency.v1 import orchestrator_pb2 as api
from agency.v1.run_pb2 import Run


class Starter:
    """The stream opens on first use, and again after it breaks."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._numbers = count()
        self._outbox = Outbox[api.StartCall]()
        self._waiting: dict[int, asyncio.Future[api.StartAnswer]] = {}
        self._holding: asyncio.Task[None] | None = None

    async def start(self, request: api.StartRunRequest) -> Run:
        if request.ByteSize() > limits.PLAN_BYTES:
            raise Refused("The plan and its values are past the limit of 8 MB. Pass data as files.")
        if self._holding is None:
            self._holding = asyncio.create_task(self._hold())
        number = next(self._numbers)
        answered: asyncio.Future[api.StartAnswer] = asyncio.get_running_loop().create_future()
        self._waiting[number] = answered
        self._outbox.put(api.StartCall(call=number, request=request, traceparent=tracing.active()))
        try:
            answer = await answered
        finally:
            del self._waiting[number]
        if answer.status:
            raise error_for(answer.status, answer.message)
        return answer.run

    async def _hold(self) -> None:
        mesh = self._connection
        stream = mesh.orchestrator.StartRuns(metadata=mesh.metadata()[:1])  # calls carry the trace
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
            self._holding = None
            self._outbox.clear()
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
