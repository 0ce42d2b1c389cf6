"""Another service's recent answers, which spare it repeated questions and ride out its outages."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from agency.errors import Unavailable

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")

FRESH_SECONDS = 2.0
OUTAGE_SECONDS = 120.0
_WAIT_SECONDS = 1.0  # for a new answer, when there is an old one to go by
_MOST = 10_000


@dataclass(slots=True)
class _Known(Generic[Answer]):
    answer: Answer
    answered_at: float
    asked_at: float


class LookupCache(Generic[Question, Answer]):
    """An answer of None is a denial. It is not kept, so made-up questions crowd out nothing."""

    def __init__(self, ask: Callable[[Question], Awaitable[Answer | None]]) -> None:
        self._ask = ask
        self._known: dict[Question, _Known[Answer]] = {}
        self._asking: dict[Question, asyncio.Task[Answer | None]] = {}

    async def get(self, question: Question) -> Answer | None:
        known, now = self._known.get(question), time.monotonic()
        if known is None or now - known.answered_at > OUTAGE_SECONDS:
            return await self._shared(question)
        if now - known.asked_at < FRESH_SECONDS:
            return known.answer
        try:
            return await asyncio.wait_for(self._shared(question), _WAIT_SECONDS)
        except (Unavailable, TimeoutError):
            known.asked_at = time.monotonic()
            return known.answer

    async def fresh(self, question: Question) -> Answer | None:
        """For when the kept answer may be too old to go by."""
        self._known.pop(question, None)
        return await self._ask(question)

    def forget(self) -> None:
        self._known.clear()

    def _shared(self, question: Question) -> Awaitable[Answer | None]:
        if question not in self._asking:
            self._asking[question] = task = asyncio.create_task(self._refresh(question))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return asyncio.shield(self._asking[question])

    async def _refresh(self, question: Question) -> Answer | None:
        began = time.monotonic()
        try:
            answer = await self._ask(question)
        finally:
            del self._asking[question]
        self._known.pop(question, None)
        if answer is not None:
            self._known[question] = _Known(answer, began, began)
            if len(self._known) > _MOST:
                del self._known[next(iter(self._known))]
        return answer
