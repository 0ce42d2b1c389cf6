"""The scheduler's rules for a run's budget. Each model call reserves its most before it is made."""

from collections.abc import Iterable

from agency._contracts import limits
from agency.v1.values_pb2 import Usage
from agency_services.orchestrator.core.signals import ReserveBudget, SettleBudget
from agency_services.orchestrator.core.state import RunState, Spending
from agency_services.orchestrator.core.turn import Turn
from agency_services.orchestrator.v1.events_pb2 import BudgetChanged


def reserve(turn: Turn, signal: ReserveBudget) -> None:
    state = turn.state
    if not is_granted(state, signal.call_id) and not _excess(
        state, state.budget_reserved.values(), signal.most
    ):
        reserved = BudgetChanged(call_id=signal.call_id, usage=signal.most)
        turn.emit(state.tasks.get(signal.task_id), budget_reserved=reserved)


def settle(turn: Turn, signal: SettleBudget) -> None:
    if signal.call_id not in turn.state.settled_calls:
        turn.emit(None, budget_settled=BudgetChanged(call_id=signal.call_id, usage=signal.used))


def is_granted(state: RunState, call_id: str) -> bool:
    return call_id in state.budget_reserved or call_id in state.settled_calls


def refusal(state: RunState, most: Usage, now: int) -> str:
    """Why a call can never be made; empty if calls under way may yet leave room for it."""
    lost = [held for held in state.budget_reserved.values() if not _under_way(state, held, now)]
    return _excess(state, lost, most)


def _under_way(state: RunState, held: Spending, now: int) -> bool:
    task = state.tasks.get(held.task_id)
    if task is None or not task.busy or task.attempts != held.attempt:
        return False
    return now - held.at_ms < max(task.node.timeout_ms, limits.TIMEOUT_MS)


def _excess(state: RunState, held: Iterable[Spending], most: Usage) -> str:
    budget = state.started.budget
    taken = [state.budget_settled, *(spending.usage for spending in held)]
    tokens, cost = sum(usage.tokens for usage in taken), sum(usage.cost for usage in taken)
    if budget.tokens and tokens + most.tokens > budget.tokens:
        left, needed = f"{max(0, budget.tokens - tokens):,} tokens", f"{most.tokens:,}"
    elif budget.cost and cost + most.cost > budget.cost:
        left, needed = f"${max(0, budget.cost - cost):.4f}", f"${most.cost:.4f}"
    else:
        return ""
    return f"The run's budget has {left} left, and the next model call could use {needed}."
