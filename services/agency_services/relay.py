"""Serves another service's calls by passing them on, so that a client needs only one address."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

from agency._rpc.connection import Connection
from agency_services.shared.authentication import Caller


class Relay:
    """A servicer for `service` that repeats each call on `target`, with the caller's own token."""

    def __init__(self, service: ServiceDescriptor, target: Connection, stub: object) -> None:
        self._target = target
        for method in service.methods:
            relay = self._stream if method.server_streaming else self._unary
            setattr(self, method.name, partial(relay, getattr(stub, method.name)))

    async def _unary(self, method: Any, request: Any, caller: Caller) -> Any:
        target = self._target.with_token(caller.token)
        with target.typed_errors():
            return await method(request, metadata=target.metadata())

    async def _stream(self, method: Any, request: Any, caller: Caller) -> AsyncIterator[Any]:
        target = self._target.with_token(caller.token)
        call = method(request, metadata=target.metadata())
        try:
            with target.typed_errors():
                async for response in call:
                    yield response
        finally:
            call.cancel()
