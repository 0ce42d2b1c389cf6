"""Sets aside the most that a call could use before it is made, and settles it afterwards."""

import uuid
from typing import Protocol

from agency._agents.attempt import AttemptContext
from agency._rpc.connection import Connection
from agency.errors import GuardError
from agency.v1.executor_pb2 import Attempt
from agency.v1.task_pb2 import ReserveBudgetRequest, SettleBudgetRequest
from agency.v1.values_pb2 import Usage

_BEYOND_ANY_BUDGET = Usage(cost=1e15)


class Budget(Protocol):
    async def reserve(self, call_id: str, most: Usage) -> None:
        """Raises `GuardError` if there is no room."""

    async def settle(self, call_id: str, used: Usage) -> None: ...


async def limits_cost(budget: Budget) -> bool:
    """Only its keeper knows a budget's limits, so this asks for more money than any has."""
    try:
        await budget.reserve(call_id := uuid.uuid4().hex, _BEYOND_ANY_BUDGET)
    except GuardError:
        return True
    await budget.settle(call_id, Usage())
    return False


class RunBudget:
    """The one that the orchestrator keeps for all of a run's attempts."""

    def __init__(self, ctx: AttemptContext) -> None:
        self._ctx = ctx

    async def reserve(self, call_id: str, most: Usage) -> None:
        host = self._ctx.host
        host.pause("the run's budget")
        try:
            await reserve(host.mesh(), self._ctx.message, call_id, most)
        finally:
            host.resume()

    async def settle(self, call_id: str, used: Usage) -> None:
        await settle(self._ctx.host.mesh(), self._ctx.message, call_id, used)


class OwnBudget:
    """One that the caller keeps by itself, before a run exists. Zero means no limit."""

    def __init__(self, limit: Usage) -> None:
        self._limit, self._calls = limit, dict[str, Usage]()

    async def reserve(self, call_id: str, most: Usage) -> None:
        calls, limit = [most, *self._calls.values()], self._limit
        if 0 < limit.tokens < sum(call.tokens for call in calls):
            raise _refused(f"The budget of {limit.tokens:,} tokens has no room for a call.")
        if 0 < limit.cost < sum(call.cost for call in calls):
            raise _refused(f"The budget of ${limit.cost:g} has no room for a call.")
        self._calls[call_id] = most

    async def settle(self, call_id: str, used: Usage) -> None:
        self._calls[call_id] = used


async def reserve(mesh: Connection, attempt: Attempt, call_id: str, most: Usage) -> None:
    request = ReserveBudgetRequest(attempt_id=attempt.id, call_id=call_id, most=most)
    if refusal := (await mesh.call(mesh.tasks.ReserveBudget, request, patience=None)).refusal:
        raise _refused(refusal)


async def settle(mesh: Connection, attempt: Attempt, call_id: str, used: Usage) -> None:
    request = SettleBudgetRequest(attempt_id=attempt.id, call_id=call_id, used=used)
    await mesh.call(mesh.tasks.SettleBudget, request, patience=None)


def _refused(reason: str) -> GuardError:
    advice = "Raise the budget, or set less aside for each call with `max_tokens` in agency.yaml."
    return GuardError("budget", f"{reason} {advice}")
