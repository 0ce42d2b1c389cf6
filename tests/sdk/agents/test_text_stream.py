"""`ctx.stream`, as a watcher gets it."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from agency import Context, agent
from agency_services.orchestrator.api.streamed_text import StreamedText
from agency_services.orchestrator.v1.events_pb2 import TextStreamed

PLAN = {"tasks": [{"id": "talk", "capability": "talk"}]}


async def heard(mesh, run, **options):
    """The text, with a bar where it starts again."""
    said = {"text": None, "text_restarted": "|"}
    events = mesh.events(run.run_id, **options)
    return "".join([said[e.event] or e.message async for e in events if e.event in said])


async def test_every_piece_arrives_in_order_early_or_late(host):
    pieces = [f"{number} 好\r\n" for number in range(20_000)]

    @agent
    def talk(ctx: Context) -> str:
        """Talk."""
        for piece in pieces:
            ctx.stream(piece)
        return "said"

    mesh = await host(talk)
    run = await mesh.start(plan=PLAN)
    assert await heard(mesh, run) == await heard(mesh, run, follow=False) == "".join(pieces)


async def test_text_arrives_while_the_agent_runs(host):
    seen = asyncio.Event()

    @agent
    async def talk(ctx: Context) -> str:
        """Talk."""
        ctx.stream("Hello")
        await seen.wait()
        return "said"

    mesh = await host(talk)
    async for event in mesh.events((run := await mesh.start(plan=PLAN)).run_id):
        if event.event == "text":
            seen.set()
    assert (await mesh.get(run.run_id)).state == "done"


async def test_a_retry_says_that_it_starts_again_and_a_wait_repeats_nothing(host):
    @agent
    async def talk(ctx: Context) -> str:
        """Talk."""
        ctx.stream("Hello, ")
        if ctx.attempt == 1:
            raise ValueError("not yet")
        ctx.stream(await ctx.ask("name", "Who?"))
        return "said"

    mesh = await host(talk)
    run = await mesh.run(plan=PLAN)
    assert await heard(mesh, run) == "Hello, |Hello, "
    await mesh.answer(run.run_id, "Ann")
    assert await heard(mesh, run, cursor=run.message.cursor) == "Ann"


@given(st.lists(st.lists(st.text("ab\n", max_size=3), max_size=4), min_size=1))
def test_watchers_end_with_the_last_attempts_text(attempts):
    text, shown = StreamedText(), ""
    for pieces in attempts:
        offset = 0
        for number, piece in enumerate([*pieces, ""]):
            sent = TextStreamed(offset=offset, text=piece, truncate=number == len(pieces))
            for name, message in [*text.add(sent), *text.add(sent)]:
                shown = shown + message if name == "text" else ""
            offset += len(piece)
        assert shown == "".join(pieces)
