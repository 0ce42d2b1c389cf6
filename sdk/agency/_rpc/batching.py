"""Gathers the messages that come up while a stream's previous batch is being written."""

import asyncio
from collections import deque
from typing import Generic, TypeVar

from google.protobuf.message import Message

from agency._contracts import limits

M = TypeVar("M", bound=Message)


class Outbox(Generic[M]):
    def __init__(self) -> None:
        self.ready = asyncio.Event()
        self._waiting: deque[M] = deque()

    def put(self, message: M) -> None:
        self._waiting.append(message)
        self.ready.set()

    def take(self) -> list[M]:
        """As many as fit in one batch; at least one, if any waits."""
        batch, size = [], 0
        while self._waiting and size < limits.BATCH_BYTES:
            batch.append(message := self._waiting.popleft())
            size += message.ByteSize() if self._waiting else 0  # measuring it is encoding it
        if not self._waiting:
            self.ready.clear()
        return batch

    def clear(self) -> None:
        self._waiting.clear()
