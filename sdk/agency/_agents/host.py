"""What an attempt needs of its executor, and the exception that ends it early."""

import asyncio
from typing import Protocol

from agency._rpc.connection import Connection
from agency.settings import Settings
from agency.v1.executor_pb2 import Question


class Blocked(BaseException):
    """Ends an attempt that has to wait. An agent's `except Exception` does not catch it."""

    def __init__(self, question: Question | None = None) -> None:
        self.question = question


class AttemptHost(Protocol):
    """What the executor does for one attempt."""

    loop: asyncio.AbstractEventLoop
    settings: Settings

    def mesh(self) -> Connection:
        """The mesh, with the attempt's token."""

    def registry(self) -> Connection:
        """The registry, with the executor's token."""

    def pause(self, waits_for: str) -> None:
        """Stop the attempt's clock."""

    def resume(self) -> None:
        """Undo one `pause`."""

    def has_room_to_wait(self) -> bool:
        """Whether one more attempt may wait in this process, though it need not."""

    def free_slot(self, stop_clock: bool) -> None:
        """Let another attempt run while this one only waits."""

    async def take_slot(self) -> None:
        """Undo `free_slot`."""
