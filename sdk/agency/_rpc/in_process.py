"""Calls within one process: gRPC's stubs, messages, handlers and statuses, without its socket.

Messages are still encoded, so neither side can change the other's, and the size limit holds.
"""

import asyncio
import contextvars
from collections.abc import AsyncIterable, AsyncIterator, Callable, Generator, Sequence
from functools import partialmethod
from typing import Any, NoReturn

import grpc
from grpc import StatusCode

from agency._contracts import limits

Metadata = Sequence[tuple[str, str]]

servers: dict[str, "Server"] = {}
"""By the private address at which each also answers other processes."""


class Server:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.handlers: dict[str, Any] = {}
        self.exchanges: set[Exchange] = set()
        self.variables: contextvars.Context | None = None

    def start(self) -> None:
        """Handlers see the context variables of this moment, and none of their caller's."""
        self.variables = contextvars.copy_context()

    def stop(self) -> None:
        self.variables = None
        for exchange in list(self.exchanges):
            exchange.fail(StatusCode.UNAVAILABLE, "The server has stopped.")


class _Pipe:
    """It holds one message, so a slow reader slows the writer."""

    def __init__(self) -> None:
        self._data: bytes | None = None
        self._changed = asyncio.Event()
        self.closed = False

    async def put(self, data: bytes) -> None:
        while self._data is not None and not self.closed:
            await self._changed.wait()
        if not self.closed:
            self._data = data
            self._wake()

    async def get(self) -> bytes | None:
        while self._data is None and not self.closed:
            await self._changed.wait()
        data, self._data = self._data, None
        self._wake()
        return data

    def close(self) -> None:
        self.closed = True
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()


class Exchange:
    """One call. Its handler has it as gRPC's servicer context."""

    def __init__(self, channel: "Channel", path: str, metadata: Metadata) -> None:
        self.requests, self.responses = _Pipe(), _Pipe()
        self.tasks: list[asyncio.Task[None]] = []
        self.error: BaseException | None = None
        self.timer: asyncio.TimerHandle | None = None
        self._metadata, self._handler = metadata, channel.server.handlers.get(path)
        self._listed = channel.exchanges, channel.server.exchanges
        for exchanges in self._listed:
            exchanges.add(self)

    def start(self, server: Server, request: bytes | None) -> None:
        if server.variables is None:
            self.fail(StatusCode.UNAVAILABLE, "The server is not running.")
        elif self._handler is None:
            self.fail(StatusCode.UNIMPLEMENTED, "Method not found!")
        elif request is None or self.fits(request):
            serving = server.loop.create_task(self._serve(request), context=server.variables.copy())
            self.tasks.append(serving)

    def invocation_metadata(self) -> Metadata:
        return self._metadata

    async def write(self, response: Any) -> None:
        if self.fits(data := response.SerializeToString()):
            await self.responses.put(data)

    async def abort(self, code: StatusCode, details: str, trailers: Metadata) -> NoReturn:
        self.fail(code, details, trailers)
        raise grpc.aio.AbortError

    def fits(self, data: bytes) -> bool:
        if len(data) > limits.MESSAGE_BYTES:
            sizes = f"{len(data)} vs. {limits.MESSAGE_BYTES}"
            self.fail(StatusCode.RESOURCE_EXHAUSTED, f"Sent message larger than max ({sizes})")
        return len(data) <= limits.MESSAGE_BYTES

    def fail(self, code: StatusCode, details: str, trailers: Metadata = ()) -> None:
        said = grpc.aio.Metadata(*trailers)
        self.end(grpc.aio.AioRpcError(code, grpc.aio.Metadata(), said, details))

    def end(self, error: BaseException | None) -> None:
        if self.responses.closed:
            return
        self.error = error
        for each in filter(None, [*self.tasks, self.timer]):
            each.cancel()
        self.requests.close()
        self.responses.close()
        for exchanges in self._listed:
            exchanges.discard(self)

    async def _serve(self, request: bytes | None) -> None:
        handler: Any = self._handler
        given = (
            self._requests(handler) if request is None else handler.request_deserializer(request)
        )
        try:
            if handler.response_streaming:
                await (handler.unary_stream or handler.stream_stream)(given, self)
            else:
                await self.write(await (handler.unary_unary or handler.stream_unary)(given, self))
            self.end(None)
        except grpc.aio.AbortError:
            pass
        finally:
            self.fail(StatusCode.CANCELLED, "The handler was cancelled.")  # unless it has ended

    async def _requests(self, handler: Any) -> AsyncIterator[Any]:
        while (data := await self.requests.get()) is not None:
            yield handler.request_deserializer(data)
        if self.error:  # a stream that was cut must not look whole
            raise asyncio.CancelledError


class _Call:
    """The caller's end. It is awaited for one response, or read for many."""

    def __init__(self, exchange: Exchange, decode: Callable[[bytes], Any]) -> None:
        self._exchange, self._decode = exchange, decode

    def cancel(self) -> None:
        self._exchange.end(asyncio.CancelledError())

    def __del__(self) -> None:
        tasks = self._exchange.tasks
        if tasks and not self._exchange.responses.closed and tasks[0].get_loop().is_running():
            tasks[0].get_loop().call_soon_threadsafe(self._exchange.end, asyncio.CancelledError())

    async def read(self) -> Any:
        try:
            data = await self._exchange.responses.get()
        except asyncio.CancelledError:
            self.cancel()
            raise
        if data is None and self._exchange.error:
            raise self._exchange.error
        return grpc.aio.EOF if data is None else self._decode(data)

    def __await__(self) -> Generator[Any, None, Any]:
        return self.read().__await__()

    def __aiter__(self) -> "_Call":
        return self

    async def __anext__(self) -> Any:
        if (response := await self.read()) is grpc.aio.EOF:
            raise StopAsyncIteration
        return response

    async def write(self, request: Any) -> None:
        if self._exchange.requests.closed:
            raise asyncio.InvalidStateError("RPC already finished.")
        await _send(self._exchange, request)

    async def done_writing(self) -> None:
        self._exchange.requests.close()


async def _send(exchange: Exchange, request: Any) -> None:
    if exchange.fits(data := request.SerializeToString()):
        await exchange.requests.put(data)


async def _send_all(exchange: Exchange, requests: Any) -> None:
    try:
        if isinstance(requests, AsyncIterable):
            async for request in requests:
                await _send(exchange, request)
        else:
            for request in requests:
                await _send(exchange, request)
        exchange.requests.close()
    except Exception:
        exchange.end(asyncio.CancelledError())  # as gRPC does


class Channel:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.exchanges: set[Exchange] = set()

    def _method(
        self, streams: bool, path: str, response_deserializer: Callable[[bytes], Any], **_: Any
    ) -> Callable[..., _Call]:
        def start(request: Any = None, metadata: Metadata = (), timeout: Any = None) -> _Call:
            exchange, loop = Exchange(self, path, metadata), self.server.loop
            if timeout is not None:
                late = StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded"
                exchange.timer = loop.call_later(timeout, exchange.fail, *late)
            exchange.start(self.server, None if streams else request.SerializeToString())
            if streams and request is not None and not exchange.error:
                exchange.tasks.append(loop.create_task(_send_all(exchange, request)))
            return _Call(exchange, response_deserializer)

        return start

    unary_unary = unary_stream = partialmethod(_method, False)
    stream_unary = stream_stream = partialmethod(_method, True)

    async def close(self) -> None:
        for exchange in list(self.exchanges):
            exchange.end(asyncio.CancelledError())


def channel_to(address: str) -> Channel | None:
    """None unless the address is served on this very event loop."""
    server = servers.get(address)
    return Channel(server) if server and server.loop is asyncio.get_running_loop() else None
