"""Calls that follow each other closely share a stream, which costs far less than a call each."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Generic, cast

import grpc

from agency._rpc.connection import Connection, Request, Response
from agency.errors import Unavailable

if TYPE_CHECKING:
    from grpc.aio import StreamStreamCall, StreamStreamMultiCallable

# So briefly that its token is still checked often, and that idle callers fill no proxy's limit.
HOLD_SECONDS = 1.0


class HeldStream(Generic[Request, Response]):
    """For a method that answers each request once. It takes one call at a time."""

    def __init__(
        self, connection: Connection, method: "StreamStreamMultiCallable[Request, Response]"
    ) -> None:
        self._connection, self._method = connection, method
        self._stream: StreamStreamCall[Request, Response] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._calling = False

    async def call(self, request: Request) -> Response:
        """It is repeated for as long as the other end is unavailable."""
        return await self._connection.persist(partial(self._exchange, request), patience=None)

    async def _exchange(self, request: Request) -> Response:
        if (stream := self._stream) is None:
            stream = self._stream = self._method(metadata=self._connection.metadata())
            self._timer = asyncio.get_running_loop().call_later(HOLD_SECONDS, self.release)
        self._calling = True
        try:
            with suppress(asyncio.InvalidStateError):  # it has ended, and reading tells why
                await stream.write(request)
            if (response := await stream.read()) is grpc.aio.EOF:
                raise Unavailable(f"The mesh at {self._connection.address} has stopped.")
            return cast(Response, response)
        except BaseException:
            self.release()  # or the next call could take this one's answer for its own
            raise
        finally:
            self._calling = False
            if self._stream is None:
                stream.cancel()

    def release(self) -> None:
        """Ends the stream, once the call under way is answered. A later call opens another."""
        if self._stream and self._timer:
            self._timer.cancel()
            if not self._calling:
                self._stream.cancel()
        self._stream = self._timer = None
