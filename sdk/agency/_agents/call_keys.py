"""Names an attempt's journaled tool calls, so that the same call has the same key in each."""

import hashlib
import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from agency import payloads


@dataclass(frozen=True)
class CallKey:
    digest: str
    number: int  # among the calls of one tool with the same arguments

    def key(self, task_key: str) -> str:
        return f"{task_key}-{self.digest}-{self.number}"


class CallKeys:
    def __init__(self) -> None:
        self.in_doubt: set[CallKey] = set()  # begun, and with no outcome in the journal
        self._made = Counter[str]()
        self._returned = defaultdict[str, list[int]](list)

    def take(self, tool: str, arguments: dict[str, Any]) -> CallKey:
        content = payloads.dumps(_ordered(_any().dump_python(arguments)))
        digest = hashlib.sha256(tool.encode() + content).hexdigest()[:16]
        if returned := self._returned.get(digest):
            return CallKey(digest, heapq.heappop(returned))
        self._made[digest] += 1
        return CallKey(digest, self._made[digest])

    def give_back(self, call: CallKey) -> None:
        """The agent got no result, so another try is the same call, under the same key."""
        heapq.heappush(self._returned[call.digest], call.number)


@cache
def _any() -> TypeAdapter[Any]:
    return TypeAdapter(Any)


def _ordered(value: Any) -> Any:
    """A set's order differs from process to process, and so may that of a dict made from one."""
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, set | frozenset):
        return sorted(map(_ordered, value), key=payloads.dumps)
    return list(map(_ordered, value)) if isinstance(value, list | tuple) else value
