"""The Python end of the bill, and the conformance probe on the Python executor."""

import asyncio
from collections import Counter
from typing import Annotated, Any

from pydantic import BaseModel

from agency import Context, Kind, agent
from agency._rpc import tracing
from agency.errors import InputError

counts = Counter()


class Share(BaseModel):
    person: str
    amount: int


@agent(examples=["write the reminders"])
def write_reminders(shares: Annotated[list[Share], Kind("bill.shares")]) -> list[str]:
    """Write a reminder for each person."""
    return [f"{share.person} owes {share.amount}" for share in shares]


@agent
async def conformance_probe(
    ctx: Context, value: Any, sleep_ms: int, fail: str, padding: str = ""
) -> dict[str, Any]:
    if fail:
        raise InputError("Asked to refuse.") if fail == "input" else RuntimeError("Asked to crash.")
    counts.update(["starts", "running"])
    seen = {"value": value, "idempotency_key": ctx.idempotency_key, **counts}
    try:
        return await asyncio.sleep(sleep_ms / 1000, seen | {"traceparent": tracing.active()})
    finally:
        counts["running"] -= 1
