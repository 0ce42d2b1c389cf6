"""What is costly to work out from files stays in the process, for the follow-up questions."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

from agency import File, current_context
from agency_kit.dataset.models import Dataset

T = TypeVar("T")


def content_key(dataset: Dataset, *, only_rows: bool = False) -> Hashable | None:
    """A task's files are named by their content. A live database changes, so it has no key."""
    ctx, sources = current_context(), dataset.sources.values()
    if ctx is None or not all(each.file or isinstance(each.database, File) for each in sources):
        return None
    text = dataset.model_dump_json(include={"sources"} if only_rows else None)
    return ctx.submitter, hashlib.sha256(text.encode()).digest()


class Remembered(Generic[T]):
    """Values of at most `most` in all, by their `size`. Callers share them, so none changes one."""

    def __init__(self, most: int, size: Callable[[T], int] | None = None) -> None:
        self._kept = LRUCache[Hashable, T](most, size)
        self._lock = threading.Lock()

    def get(self, content: Hashable | None, about: Hashable, make: Callable[[], T]) -> T:
        if content is None:
            return make()
        with self._lock:
            if (content, about) in self._kept:
                return self._kept[content, about]
        value = make()
        if self._kept.getsizeof(value) <= self._kept.maxsize:
            with self._lock:
                self._kept[content, about] = value
        return value
