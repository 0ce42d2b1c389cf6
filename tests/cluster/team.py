"""The agents that the test cluster hosts beside the sales team's."""

import asyncio
import hashlib
from multiprocessing import parent_process

from agency import Context, agent


@agent(role="caller")
async def visit(port: int) -> int:
    """Tells the test's server which executor calls, and waits until that server hangs up."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(f"{parent_process().pid}\n".encode())
        await reader.read()
    finally:
        writer.close()
    return parent_process().pid


@agent(role="caller", timeout=4, max_concurrency=1)
async def visit_in_turn(port: int, number: int, ctx: Context) -> int:
    async with ctx.slot(f"server/{port}", concurrency=2):
        return await visit(port)


@agent(role="caller")
def count_to(end: int) -> list[int]:
    return list(range(end))


@agent(role="caller")
def produce(megabytes: int) -> str:
    return "0123456789" * 100_000 * megabytes


@agent(role="cleaner")
def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
