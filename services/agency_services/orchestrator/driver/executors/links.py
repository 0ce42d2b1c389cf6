"""Connections to executors: the batched stream, and plain unary calls for any other language."""

import asyncio
import logging
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Protocol

import grpc

from agency._rpc import tracing
from agency._rpc.batching import Outbox
from agency._rpc.connection import Connection
from agency.errors import AgencyError, Unavailable
from agency.v1 import executor_pb2 as api
from agency.v1 import values_pb2
from agency.v1.spec_pb2 import Replica
from agency.v1.values_pb2 import Error

log = logging.getLogger("agency.orchestrator")

_RECONNECT_SECONDS = 0.25
_CONNECT_SECONDS = 2
_ACKNOWLEDGE_SECONDS = 0.05


class Held(Protocol):
    """An attempt that is placed on a link. `attempt` is set once it has been sent."""

    attempt: api.Attempt | None


class LinkListener(Protocol):
    def result(self, link: "Link", result: api.Result) -> None: ...
    def paused(self, link: "Link", pause: api.Pause) -> None: ...
    def link_changed(self) -> None: ...


def lost(attempt_id: str, why: str) -> api.Result:
    error = Error(code=values_pb2.ERROR_CODE_LOST, message=why, retryable=True)
    return api.Result(attempt_id=attempt_id, error=error)


class Link(ABC):
    """One executor process. A broken call is rejoined at once; if that fails, it is lost."""

    def __init__(self, replica: Replica, listener: LinkListener) -> None:
        self.address, self._token, self._listener = replica.address, replica.token, listener
        self.reads_stored_inputs, self._keeps = replica.reads_stored_inputs, replica.keeps_attempts
        self.up: bool | None = None  # None until it is known
        self.attempts: dict[str, Held] = {}
        self.placed = 0
        self._closed = self._draining = False
        self.exclusive = False  # it runs, or is being cleared for, a task that must run alone
        self._connection = Connection(self.address, self._token)
        self._holding = asyncio.create_task(self._hold())

    @property
    def takes_work(self) -> bool:
        return bool(self.up) and not (self.exclusive or self._draining)

    @abstractmethod
    def send(self, attempt: api.Attempt) -> None: ...

    @abstractmethod
    def cancel(self, attempt_id: str) -> None: ...

    @abstractmethod
    def acknowledge(self, attempt_id: str) -> None: ...

    @abstractmethod
    async def _hold(self) -> None:
        """Keep `up` true to the connection, for ever."""

    def hurry(self) -> None:  # noqa: B027
        """Acknowledge without delay from now on, as a draining executor waits for that."""

    def _died(self, attempt_id: str) -> api.Result:
        return lost(attempt_id, f"The executor at {self.address} died.")

    async def close(self) -> None:
        self._closed = True
        self._holding.cancel()
        await asyncio.wait([self._holding])
        await self._connection.close()


class StreamLink(Link):
    def __init__(self, replica: Replica, listener: LinkListener) -> None:
        super().__init__(replica, listener)
        self._attempts = Outbox[api.Attempt]()
        self._cancels: list[str] = []
        self._acknowledged: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._delay = _ACKNOWLEDGE_SECONDS

    def send(self, attempt: api.Attempt) -> None:
        self._attempts.put(attempt)

    def cancel(self, attempt_id: str) -> None:
        self._cancels.append(attempt_id)
        self._attempts.ready.set()

    def acknowledge(self, attempt_id: str) -> None:
        """It rides on the next batch, if one comes soon."""
        self._acknowledged.append(attempt_id)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._delay, self._flush)

    def hurry(self) -> None:
        self._delay = 0
        self._flush()

    def _flush(self) -> None:
        self._timer = None
        if self._acknowledged:
            self._attempts.ready.set()

    async def _hold(self) -> None:
        tracing.current.set("")
        while True:
            try:
                with self._connection.typed_errors():
                    await self._converse()
            except AgencyError as error:
                if self.up is not False and not isinstance(error, Unavailable):
                    log.warning("The executor at %s refuses calls: %s", self.address, error)
            if self._closed:  # gRPC's read can swallow a cancellation
                return
            was_up, self.up = self.up, None if self.up else False
            self._listener.link_changed()
            if not was_up:
                for attempt_id in list(self.attempts):
                    self._listener.result(self, self._died(attempt_id))
                await asyncio.sleep(_RECONNECT_SECONDS)
            # A new channel, since the old one would wait out its own backoff.
            broken, self._connection = self._connection, Connection(self.address, self._token)
            await broken.close()

    async def _converse(self) -> None:
        stream = self._connection.executor.ExecuteStream(metadata=self._connection.metadata())
        writing = None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    None if self._connection.hosted else _CONNECT_SECONDS * 2
                ):
                    batch = await stream.read()
                self._resend()
                writing = asyncio.create_task(self._write(stream))
                self.up = True
                self._listener.link_changed()
                while isinstance(batch, api.ExecuteStreamResponse):
                    self._draining = batch.draining
                    for pause in batch.pauses:
                        self._listener.paused(self, pause)
                    for result in batch.results:
                        self._listener.result(self, result)
                    if self._draining:
                        self._attempts.ready.set()
                    batch = await stream.read()
        finally:
            if writing:
                writing.cancel()
            stream.cancel()

    def _resend(self) -> None:
        self._attempts.clear()
        for placed in self.attempts.values():
            if placed.attempt is not None:
                placed.attempt.delivery = api.DELIVERY_REJOIN
                self._attempts.put(placed.attempt)
        self._attempts.ready.set()

    async def _write(
        self,
        stream: "grpc.aio.StreamStreamCall[api.ExecuteStreamRequest, api.ExecuteStreamResponse]",
    ) -> None:
        with suppress(grpc.RpcError, asyncio.InvalidStateError):  # the reader sees why
            while True:
                await self._attempts.ready.wait()
                batch = api.ExecuteStreamRequest(
                    attempts=self._attempts.take(),
                    cancel=self._cancels,
                    acknowledged=self._acknowledged,
                    drained=self._draining and not self.attempts,
                )
                self._cancels, self._acknowledged = [], []
                await stream.write(batch)


class UnaryLink(Link):
    def __init__(self, replica: Replica, listener: LinkListener) -> None:
        super().__init__(replica, listener)
        self._calls: dict[str, asyncio.Task[None]] = {}
        self._cancels: set[asyncio.Task[None]] = set()

    def send(self, attempt: api.Attempt) -> None:
        self._calls[attempt.id] = call = asyncio.create_task(self._execute(attempt))
        call.add_done_callback(lambda _: self._calls.pop(attempt.id, None))

    def cancel(self, attempt_id: str) -> None:
        self._cancels.add(call := asyncio.create_task(self._cancel(attempt_id)))
        call.add_done_callback(self._cancels.discard)

    def acknowledge(self, attempt_id: str) -> None:
        pass

    async def _execute(self, attempt: api.Attempt) -> None:
        tracing.current.set(attempt.traceparent)
        result = await self._call(self._connection, attempt)
        result.attempt_id = attempt.id
        self._listener.result(self, result)

    async def _call(self, connection: Connection, attempt: api.Attempt) -> api.Result:
        if attempt.delivery and not self._keeps:
            return lost(
                attempt.id, f"The call to {self.address} was lost, and it keeps no attempts."
            )
        request = api.ExecuteRequest(attempt=attempt)
        try:
            return (await connection.call(connection.executor.Execute, request)).result
        except Unavailable:
            if attempt.delivery:
                return self._died(attempt.id)
        except AgencyError as error:
            message = f"The executor at {self.address} failed the call: {error}"
            return api.Result(error=Error(message=message, retryable=True))
        attempt.delivery = api.DELIVERY_REJOIN
        fresh = Connection(self.address, self._token)
        try:
            return await self._call(fresh, attempt)
        finally:
            await fresh.close()

    async def _cancel(self, attempt_id: str) -> None:
        connection, request = self._connection, api.CancelRequest(attempt_id=attempt_id)
        with suppress(AgencyError):
            await connection.call(connection.executor.Cancel, request, timeout=_CONNECT_SECONDS)
        if call := self._calls.get(attempt_id):
            await asyncio.wait([call], timeout=_CONNECT_SECONDS)
            call.cancel()

    async def _hold(self) -> None:
        """Each call finds its own fate, so this only tells whether to place more."""
        channel = self._connection.channel
        while True:
            state = channel.get_state(try_to_connect=True)
            if state is grpc.ChannelConnectivity.READY:
                self.up = True
            else:
                failed = state is grpc.ChannelConnectivity.TRANSIENT_FAILURE or self.up is False
                self.up = False if failed else None
            self._listener.link_changed()
            await channel.wait_for_state_change(state)

    async def close(self) -> None:
        for call in [*self._calls.values(), *self._cancels]:
            call.cancel()
        await super().close()


def open_link(replica: Replica, listener: LinkListener) -> Link:
    """A broken stream sends its attempts again, which is safe only if the replica keeps them."""
    streams = replica.streams and replica.keeps_attempts
    return (StreamLink if streams else UnaryLink)(replica, listener)
