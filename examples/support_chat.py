"""A support chat that streams its replies, and refunds an order only once a person approves."""

import asyncio
from pathlib import Path

import agency
from agency import ModelAgent, TaskError, tool

ORDERS = {
    "A17": {"item": "kettle", "paid": 49, "status": "delivered on 3 March"},
    "B42": {"item": "teapot", "paid": 25, "status": "on its way"},
}
REFUNDS = Path("refunds")


@tool
def find_order(order_id: str) -> dict[str, object]:
    """An order's item, status and price in euros."""
    if order_id not in ORDERS:
        raise TaskError(f"There is no order {order_id}.", nothing_happened=True)
    return ORDERS[order_id] | {"refunded": (REFUNDS / order_id).exists()}


@tool(effects=True, approval=True)
def refund(order_id: str, reason: str) -> str:
    """Pay an order back in full. A supervisor decides first."""
    if order_id not in ORDERS or (REFUNDS / order_id).exists():
        raise TaskError(f"{order_id} is unknown or already refunded.", nothing_happened=True)
    REFUNDS.mkdir(exist_ok=True)
    (REFUNDS / order_id).write_text(reason, encoding="utf-8")
    return f"{ORDERS[order_id]['paid']} euros are on their way back."


support = ModelAgent(
    "support",
    prompt="""You are a tea shop's support agent. Look an order up before you speak of it.
    Refund only a delivered order that is faulty. If a refund is turned down, say so kindly.""",
    input={"message": str},
    tools=[find_order, refund],
    stream=True,
)
PLAN = {"tasks": [{"id": "reply", "capability": "support"}]}


async def print_reply(mesh: agency.Mesh, run: agency.Run) -> None:
    cursor = 0
    while True:
        async for event in mesh.events(run.run_id, cursor=cursor):
            cursor = event.cursor or cursor
            if event.event == "text":
                print(event.message, end="", flush=True)
            elif event.event == "text_restarted":
                print("\n(Let me start again.)")
        run = await mesh.get(run.run_id)
        if not run.waiting:
            return print(run.error or "")
        request = run.waiting[0]
        question = f"[Supervisor] {request.question} {request.content} (y/n) "
        approved = (await asyncio.to_thread(input, question)).lower().startswith("y")
        await (mesh.approve if approved else mesh.reject)(run.run_id, request.request_id)


async def main() -> None:
    async with agency.connect(agents=[support], installed=False) as mesh:
        run = None
        while message := await asyncio.to_thread(input, "> "):
            run = await mesh.start(plan=PLAN, params={"message": message}, after=run)
            await print_reply(mesh, run)


if __name__ == "__main__":
    asyncio.run(main())
