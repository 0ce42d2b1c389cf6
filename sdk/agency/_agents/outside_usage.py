"""`ctx.record_usage`: model calls that an agent makes with a library of its own."""

import asyncio
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future

from agency._models.calling import prices
from agency._models.calling.choice import ModelSettings
from agency._rpc.connection import Connection
from agency.errors import GuardError, TaskError
from agency.settings import Settings
from agency.v1.executor_pb2 import Attempt
from agency.v1.task_pb2 import SettleBudgetRequest
from agency.v1.values_pb2 import Meta, Usage


class OutsideUsage:
    """Such a call cannot be reserved, so a budget stops the agent after the one that passes it."""

    def __init__(
        self,
        attempt: Attempt,
        meta: Meta,
        mesh: Callable[[], Connection],
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._attempt, self._meta, self._mesh, self._loop = attempt, meta, mesh, loop
        self._lock = threading.Lock()
        self._spent = Usage()
        self._sending: list[Future[None]] = []

    def record(self, settings: Settings, model: str, input_tokens: int, output_tokens: int) -> None:
        counts = input_tokens, output_tokens
        if not isinstance(model, str) or not all(type(n) is int and 0 <= n < 2**40 for n in counts):
            raise TaskError(
                "ctx.record_usage takes a model's name and two whole numbers of tokens, "
                f"not {model!r}, {input_tokens!r} and {output_tokens!r}.",
                retryable=False,
            )
        cost = prices.cost(settings.section("models", ModelSettings), model, *counts)
        used, budget = Usage(tokens=sum(counts), cost=cost or 0), self._attempt.run.budget
        with self._lock:
            meta = self._meta
            meta.model, meta.cost = meta.model or model, meta.cost + used.cost
            meta.prompt_tokens += input_tokens
            meta.completion_tokens += output_tokens
            if cost is None and (note := prices.unpriced_note(model)) not in meta.notes:
                meta.notes.append(note)
            sending = asyncio.run_coroutine_threadsafe(self._send(used), self._loop)
            self._sending.append(sending)
        if cost is None and budget.cost:
            raise prices.unpriced(model)
        self.check()

    async def _send(self, used: Usage) -> None:
        mesh, call_id = self._mesh(), uuid.uuid4().hex
        request = SettleBudgetRequest(attempt_id=self._attempt.id, call_id=call_id, used=used)
        spent = (await mesh.call(mesh.tasks.SettleBudget, request, patience=None)).spent
        with self._lock:
            self._spent = max(self._spent, spent, key=lambda usage: usage.tokens)

    def check(self) -> None:
        with self._lock:
            # The mesh's total lags behind the calls that are still on their way to it.
            meta, budget = self._meta, self._attempt.run.budget
            tokens = max(self._spent.tokens, meta.prompt_tokens + meta.completion_tokens)
            cost = max(self._spent.cost, meta.cost)
        if 0 < budget.tokens < tokens:
            raise _over(f"{tokens:,} tokens, past its budget of {budget.tokens:,}")
        if 0 < budget.cost < cost:
            raise _over(f"${cost:.4f}, past its budget of ${budget.cost:g}")

    async def flush(self) -> None:
        while self._sending:
            await asyncio.wrap_future(self._sending.pop())


def _over(amount: str) -> GuardError:
    return GuardError("budget", f"The run's model calls have used {amount}. Raise the budget.")
