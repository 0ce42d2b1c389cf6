"""Names an attempt's steps, so that the same step has the same key in every attempt."""

import hashlib
import heapq
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from agency import payloads

_SCALARS, _SEQUENCES = (str, int, float, type(None)), (list, tuple)


class StepKey(NamedTuple):
    digest: str
    number: int  # among the steps with that digest

    def __str__(self) -> str:
        return f"{self.digest}-{self.number}"


class StepKeys:
    """Steps are told apart by content and not by position, so concurrent ones may change order."""

    def __init__(self) -> None:
        self._made = Counter[str]()
        self._returned = defaultdict[str, list[int]](list)
        self._lock = threading.Lock()

    def take(self, digest: str) -> StepKey:
        with self._lock:
            if returned := self._returned.get(digest):
                return StepKey(digest, heapq.heappop(returned))
            self._made[digest] += 1
            return StepKey(digest, self._made[digest])

    def give_back(self, key: StepKey) -> None:
        """The agent got no result, so another try is the same step, under the same key."""
        with self._lock:
            heapq.heappush(self._returned[key.digest], key.number)


def digest_of(
    name: str, arguments: Any, within: str = "", unknown: Callable[[Any], str] | None = None
) -> str:
    """Journaled effects have this in their keys, so it never changes.

    `unknown` names what has no JSON form. Without it, that raises ValueError.
    """
    plain = _ordered(_any().dump_python(arguments), unknown)
    content = to_json(plain, inf_nan_mode="constants", fallback=unknown)
    return hashlib.sha256(name.encode() + content + within.encode()).hexdigest()[:16]


@cache
def _any() -> TypeAdapter[Any]:
    return TypeAdapter(Any)


def _ordered(value: Any, unknown: Callable[[Any], str] | None) -> Any:
    """A set's order differs from process to process, and so may that of a dict made from one."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, dict):
        return {key: _ordered(value[key], unknown) for key in sorted(value, key=str)}
    if isinstance(value, _SEQUENCES):
        return [_ordered(member, unknown) for member in value]
    if isinstance(value, set | frozenset):
        return sorted((_ordered(member, unknown) for member in value), key=payloads.dumps)
    if unknown and isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    return unknown(value) if unknown and isinstance(value, Iterator) else value
