"""A TLS channel that follows its certificates, and the addresses behind its name.

A gRPC channel keeps the certificates that it was made with, also when it reconnects, so it would
stop working some time after a rotation. It also looks its name up again only when a connection
breaks, so it would never find a new replica.
"""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partialmethod
from typing import Any

import grpc

from agency._rpc import tls

AGE_SECONDS = 60.0


class RenewingChannel:
    """With new files or with age, new calls take a new channel. The old one ends with its calls."""

    def __init__(self, target: str, options: Sequence[tuple[str, Any]]) -> None:
        self._target, self._options = target, list(options)
        self._certificates = tls.certificates()
        self._used = self._certificates()
        name = os.environ.get("AGENCY_TLS_SERVER_NAME")
        if name and self._used.authority:
            self._options.append(("grpc.ssl_target_name_override", name))
        self._channel, self._opened_at = self._open(), time.monotonic()
        self._next: grpc.aio.Channel | None = None
        self._calls = Counter[grpc.aio.Channel]()
        self._closing: set[asyncio.Task[None]] = set()

    def _open(self) -> grpc.aio.Channel:
        credentials = tls.channel_credentials(self._used)
        return grpc.aio.secure_channel(self._target, credentials, self._options)

    def _current(self) -> grpc.aio.Channel:
        if (latest := self._certificates()) is not self._used:
            self._used = latest
            self._change_to(self._open())
        elif time.monotonic() - self._opened_at > AGE_SECONDS:
            # Only once it is connected, so that an outage of DNS breaks nothing that works.
            self._next = self._next or self._open()
            if self._next.get_state(try_to_connect=True) is grpc.ChannelConnectivity.READY:
                self._change_to(self._next)
        return self._channel

    def _change_to(self, channel: grpc.aio.Channel) -> None:
        others = self._channel, self._next
        self._channel, self._next, self._opened_at = channel, None, time.monotonic()
        for other in filter(None, others):
            self._close_if_idle(other)

    def _close_if_idle(self, channel: grpc.aio.Channel) -> None:
        if channel is not self._channel and not self._calls[channel]:
            del self._calls[channel]
            self._closing.add(closing := asyncio.create_task(channel.close()))
            closing.add_done_callback(self._closing.discard)

    def _method(self, kind: str, *described: Any, **codecs: Any) -> Callable[..., Any]:
        def start(*request: Any, **options: Any) -> Any:
            channel = self._current()
            call = getattr(channel, kind)(*described, **codecs)(*request, **options)
            self._calls[channel] += 1
            call.add_done_callback(lambda _: self._ended(channel))
            return call

        return start

    def _ended(self, channel: grpc.aio.Channel) -> None:
        self._calls[channel] -= 1
        self._close_if_idle(channel)

    unary_unary = partialmethod(_method, "unary_unary")
    unary_stream = partialmethod(_method, "unary_stream")
    stream_unary = partialmethod(_method, "stream_unary")
    stream_stream = partialmethod(_method, "stream_stream")

    def get_state(self, try_to_connect: bool = False) -> grpc.ChannelConnectivity:
        return self._current().get_state(try_to_connect)

    async def wait_for_state_change(self, state: grpc.ChannelConnectivity) -> None:
        """Also returns when the channel is renewed, which a failing one may be waiting for."""
        channel = self._current()
        change = asyncio.ensure_future(channel.wait_for_state_change(state))
        try:
            while not change.done() and channel is self._current():
                await asyncio.wait([change], timeout=1)
        finally:
            change.cancel()

    async def close(self) -> None:
        channels = {self._channel, self._next, *self._calls}
        await asyncio.gather(*(each.close() for each in channels if each))
