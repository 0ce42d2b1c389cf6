"""A trip that is held for three days or until it is paid, and that cancels itself otherwise."""

from datetime import timedelta
from pathlib import Path

from agency import Context, TaskError, agent, tool

BOOKINGS = Path("bookings")  # stands in for an airline and a hotel


def cancel(reference: str) -> None:
    (BOOKINGS / reference).unlink(missing_ok=True)


@tool(effects=True, idempotent=True, undo=cancel)
async def reserve(what: str, traveller: str, ctx: Context) -> str:
    """Reserve something, and give its reference."""
    BOOKINGS.mkdir(exist_ok=True)
    reference = f"{what}-{ctx.idempotency_key}"
    (BOOKINGS / reference).write_text(traveller)
    return reference


@agent(examples=["book a trip"], tools=[reserve])
async def book_trip(traveller: str, ctx: Context, days: float = 3) -> list[str]:
    """Book a flight and a hotel, and hold them until they are paid."""
    references = [await reserve("flight", traveller), await reserve("hotel", traveller)]
    payment = await ctx.ask(
        "payment",
        f"Has {traveller} paid?",
        ["paid", "declined"],
        timeout=timedelta(days=days),
        default="overdue",
    )
    if payment != "paid":
        raise TaskError(f"The payment is {payment}.", retryable=False)
    return references
