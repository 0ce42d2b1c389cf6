"""`ExecutorService`."""

import asyncio
from collections.abc import AsyncIterator

from agency._rpc.batching import Outbox
from agency.v1 import executor_pb2 as api
from agency_services.executor.host import Host
from agency_services.shared.authentication import Caller


class _Call:
    def __init__(self) -> None:
        self.result: asyncio.Future[api.Result] = asyncio.get_running_loop().create_future()

    def ended(self, result: api.Result) -> None:
        if not self.result.done():
            self.result.set_result(result)

    def paused(self, pause: api.Pause) -> None:
        pass


class _Stream(Outbox[api.Result]):
    def __init__(self) -> None:
        super().__init__()
        self._pauses: list[api.Pause] = []

    def ended(self, result: api.Result) -> None:
        self.put(result)

    def paused(self, pause: api.Pause) -> None:
        self._pauses.append(pause)
        self.ready.set()

    def batch(self, draining: bool) -> api.ExecuteStreamResponse:
        pauses, self._pauses = self._pauses, []
        return api.ExecuteStreamResponse(pauses=pauses, results=self.take(), draining=draining)


class Executor:
    def __init__(self, host: Host) -> None:
        self._host = host

    async def Execute(self, request: api.ExecuteRequest, caller: Caller) -> api.ExecuteResponse:
        self._host.submit(request.attempt, call := _Call())
        return api.ExecuteResponse(result=await call.result)

    async def Cancel(self, request: api.CancelRequest, caller: Caller) -> api.CancelResponse:
        self._host.cancel(request.attempt_id)
        return api.CancelResponse()

    async def ExecuteStream(
        self, requests: AsyncIterator[api.ExecuteStreamRequest], caller: Caller
    ) -> AsyncIterator[api.ExecuteStreamResponse]:
        self._host.expect(stream := _Stream())
        reading = asyncio.create_task(self._read(requests, stream))
        reading.add_done_callback(lambda _: stream.ready.set())
        try:
            while not reading.done():
                yield stream.batch(self._host.draining)
                await stream.ready.wait()
            reading.result()
        finally:
            reading.cancel()
            self._host.expect_no_more(stream)

    async def _read(
        self, requests: AsyncIterator[api.ExecuteStreamRequest], stream: _Stream
    ) -> None:
        host = self._host
        async for request in requests:
            for attempt in request.attempts:
                host.submit(attempt, stream)
            for attempt_id in request.cancel:
                host.cancel(attempt_id)
            for attempt_id in request.acknowledged:
                host.acknowledge(attempt_id)
            if request.drained:
                host.expect_no_more(stream)
