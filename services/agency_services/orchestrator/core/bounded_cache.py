"""What was made of recent plans and runs, bounded by size as well as by number."""

from collections.abc import Callable
from typing import TypeVar

from cachetools import LRUCache

from agency._contracts import limits

V = TypeVar("V")

_TASK_BYTES = 2 * limits.KB  # what a task takes in memory, about


def recent(most: int, total: int, size: Callable[[V], int]) -> LRUCache[object, V]:
    """At most `most` values whose sizes add up to `total`, or else one larger value alone."""
    return LRUCache(total, lambda value: min(max(size(value), total // most), total))


def recent_plans(measure: Callable[[V], tuple[int, int]]) -> LRUCache[object, V]:
    """`measure` gives the bytes of a value's program, and its number of tasks."""

    def size(value: V) -> int:
        program_bytes, tasks = measure(value)
        return program_bytes + tasks * _TASK_BYTES

    return recent(128, 32 * limits.MB, size)
