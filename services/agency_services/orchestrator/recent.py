"""What was made of recent plans, bounded by their size as well as their number."""

from typing import Generic, TypeVar

from agency import limits

K = TypeVar("K")
V = TypeVar("V")

_MOST_PLANS = 128
_MOST_BYTES = 32 * limits.MB
_TASK_BYTES = 2 * limits.KB  # what a task takes in memory, about


class RecentPlans(Generic[K, V]):
    """The oldest go first, and the newest always stays."""

    def __init__(self) -> None:
        self._entries: dict[K, tuple[V, int]] = {}
        self._bytes = 0

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def add(self, key: K, value: V, program: bytes, tasks: int) -> None:
        entries = self._entries
        if key in entries:
            return
        size = len(program) + tasks * _TASK_BYTES
        self._bytes += size
        while entries and (len(entries) >= _MOST_PLANS or self._bytes > _MOST_BYTES):
            self._bytes -= entries.pop(next(iter(entries)))[1]
        entries[key] = value, size

    def clear(self) -> None:
        self._entries, self._bytes = {}, 0
