"""`ctx.stream`: an attempt's text, sent to the orchestrator in order."""

import asyncio
import threading
from collections.abc import Callable

from agency._contracts import limits
from agency._rpc.connection import Connection
from agency.errors import TaskError
from agency.v1.task_pb2 import StreamTextRequest

_INTERVAL = 0.05  # between commits, each of which takes all that was written meanwhile


class TextStream:
    """`write` and `truncate` may be called on any thread, and never wait."""

    def __init__(
        self, attempt_id: str, mesh: Callable[[], Connection], loop: asyncio.AbstractEventLoop
    ) -> None:
        self.length = 0
        self._attempt_id, self._mesh, self._loop = attempt_id, mesh, loop
        self._pieces: list[tuple[int, list[str], bool]] = []
        self._writing, self._sending = threading.Lock(), asyncio.Lock()

    def write(self, text: str) -> None:
        if not isinstance(text, str):
            raise TaskError(f"ctx.stream takes text, not {type(text).__name__}.", retryable=False)
        if self.length + len(text) > limits.STREAM_CHARS:
            message = "An attempt streams at most a million characters. Deliver a file instead."
            raise TaskError(message, retryable=False)
        with self._writing:
            if not self._pieces or self._pieces[-1][2]:
                self._add_piece(truncate=False)
            self._pieces[-1][1].append(text)
            self.length += len(text)

    def truncate(self, length: int) -> None:
        """Withdraw all but the first `length` characters."""
        with self._writing:
            self.length = length
            self._add_piece(truncate=True)

    def _add_piece(self, truncate: bool) -> None:
        if not self._pieces:
            asyncio.run_coroutine_threadsafe(self._send_soon(), self._loop)
        self._pieces.append((self.length, [], truncate))

    async def _send_soon(self) -> None:
        await asyncio.sleep(_INTERVAL)
        await self.flush()

    async def flush(self) -> None:
        """Wait until all that was written is journaled."""
        async with self._sending:
            with self._writing:
                pieces, self._pieces = self._pieces, []
            mesh = self._mesh()
            for offset, texts, truncate in pieces:
                text = (
                    "".join(texts).encode(errors="replace").decode()
                )  # a lone surrogate is no text
                request = StreamTextRequest(
                    attempt_id=self._attempt_id, offset=offset, text=text, truncate=truncate
                )
                await mesh.call(mesh.tasks.StreamText, request, patience=None)
