"""Open connections that wait for their next use."""

import atexit
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

_MOST_IDLE = 16
_IDLE_SECONDS = 60


class Pooled(Protocol):
    def alive(self) -> bool: ...

    def close(self) -> None:
        """Never raises."""


C = TypeVar("C", bound=Pooled)


class Pool(Generic[C]):
    """A connection has one holder at a time. One whose holder failed is closed, not reused."""

    def __init__(self) -> None:
        self._idle: list[tuple[Hashable, float, C]] = []
        self._lock = threading.Lock()
        atexit.register(self.close)

    @contextmanager
    def lend(self, key: Hashable, connect: Callable[[], C]) -> Iterator[C]:
        connection = self._take(key) or connect()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        with self._lock:
            self._idle.append((key, time.monotonic(), connection))
        self.close(keep=_MOST_IDLE)

    def _take(self, key: Hashable) -> C | None:
        while True:
            with self._lock:
                entry = next((entry for entry in reversed(self._idle) if entry[0] == key), None)
                if entry is None:
                    return None
                self._idle.remove(entry)
            _, since, connection = entry
            if time.monotonic() - since < _IDLE_SECONDS and connection.alive():
                return connection
            connection.close()

    def close(self, keep: int = 0) -> None:
        """Close the connections that have been idle longest."""
        with self._lock:
            surplus = [self._idle.pop(0) for _ in range(len(self._idle) - keep)]
        for _, _, connection in surplus:
            connection.close()
