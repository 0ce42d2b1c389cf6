import asyncio

import pytest

from agency import Context, Refused, TaskError, agent, tool
from tests.plans import answered, plan, task


class Agency:
    """A travel agency whose `book` can be undone. `faults` are raised by the calls they name."""

    def __init__(self, **faults):
        self.calls, self.keys = [], []

        def note(call):
            self.calls.append(call)
            if fault := faults.pop(call.replace(" ", "_"), None):
                raise fault

        def cancel(reference: str | None, what: str) -> None:
            assert reference in (None, what.upper())
            note(f"cancel {what}")

        @tool(effects=True, undo=cancel)
        async def book(what: str, ctx: Context, seats: int = 1) -> str:
            self.keys.append(ctx.idempotency_key)
            note(f"book {what}")
            return what.upper()

        @agent(tools=[book])
        async def hotel() -> str:
            return await book("hotel")

        @agent(tools=[book], retries=0)
        async def trip(ctx: Context) -> None:
            await book("flight"), await ctx.call(hotel), await book("car")
            assert await ctx.ask("paid", "Paid?") == "yes"

        self.book, self.trip, self.agents = book, trip, (trip, hotel)


BOOKED = ["book flight", "book hotel", "book car"]
CANCELLED = ["cancel car", "cancel hotel", "cancel flight"]


def outcomes(run):
    return [effect["outcome"] for effect in run.to_dict()["effects"]]


async def test_a_failed_task_is_undone_in_reverse_and_a_retry_books_anew(host):
    mesh = await host(*(agency := Agency()).agents)
    run = await answered(mesh, await mesh.run(plan=plan(agency.trip)), "no")
    assert (run.state, agency.calls, outcomes(run)) == (
        "failed",
        BOOKED + CANCELLED,
        ["undone"] * 3,
    )
    assert run.error.endswith("Undone: book (3 times).")
    await mesh.retry(run.run_id)
    run = await answered(mesh, await mesh.wait(run.run_id), "yes")
    assert (run.state, agency.calls[6:], len(set(agency.keys))) == ("done", BOOKED, 6)


async def test_a_cancelled_run_is_undone_by_whichever_process_has_its_agents(process):
    agency = Agency()
    async with process(*agency.agents) as mesh:
        run = await mesh.run(plan=plan(agency.trip))
    async with process() as mesh:
        assert (await mesh.cancel(run.run_id)).state == "running"
    async with process(*agency.agents) as mesh:
        await mesh.resume(run.run_id)
        assert ((await mesh.wait(run.run_id)).state, agency.calls[3:]) == ("cancelled", CANCELLED)


@pytest.mark.parametrize(
    ("fault", "kind", "answer", "hotel", "ending"),
    [
        (OSError("reset"), "effect", "run again", 2, "Undone: book (3 times)."),
        (OSError("reset"), "effect", "done", 1, "Undone: book (3 times)."),
        (TaskError("No.", retryable=False, nothing_happened=True), "failure", "retry", 2, "s)."),
        (
            TaskError("No.", retryable=False, nothing_happened=True),
            "failure",
            "skip",
            1,
            "Not undone: book.",
        ),
    ],
)
async def test_an_undo_that_fails_asks_a_person(host, fault, kind, answer, hotel, ending):
    mesh = await host(*(agency := Agency(cancel_hotel=fault)).agents)
    run = await answered(mesh, await mesh.run(plan=plan(agency.trip)), "no")
    assert (run.waiting[0].kind, agency.calls[3:]) == (kind, CANCELLED[:2])
    run = await answered(mesh, run, answer)
    assert (agency.calls.count("cancel hotel"), agency.calls[-1]) == (hotel, "cancel flight")
    assert run.error.endswith(ending)


@pytest.mark.parametrize(("answer", "undone"), [("undo", CANCELLED), ("skip", CANCELLED[1:])])
async def test_an_effect_of_unknown_outcome_is_undone_only_at_a_persons_word(host, answer, undone):
    mesh = await host(*(agency := Agency(book_car=OSError("reset"))).agents)
    run = await answered(mesh, await mesh.run(plan=plan(agency.trip)), "fail")
    assert (run.waiting[0].kind, run.waiting[0].content) == ("undo", {"seats": 1, "what": "car"})
    assert ((await answered(mesh, run, answer)).state, agency.calls[3:]) == ("failed", undone)


async def test_a_caller_hears_of_a_failure_only_once_that_is_undone(host):
    agency = Agency()

    @agent
    async def fall_back(ctx: Context) -> list[str]:
        await asyncio.gather(ctx.call(agency.trip), return_exceptions=True)
        return agency.calls

    mesh = await host(fall_back, *agency.agents)
    run = await mesh.run(plan=plan(fall_back), params={"answer.paid": "no"})
    assert (run.state, run.tasks[0].output) == ("done", BOOKED + CANCELLED)


async def test_a_task_that_is_skipped_after_failing_is_undone_too(host):
    mesh = await host(*(agency := Agency()).agents)
    run = await mesh.run(
        plan=plan(task(agency.trip, on_failure="skip")), params={"answer.paid": "no"}
    )
    assert (run.state, agency.calls) == ("done", BOOKED + CANCELLED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"undo": lambda result: None}, "needs effects=True"),
        ({"effects": True, "undo": lambda: None}, "must take the call's result first"),
        ({"effects": True, "undo": lambda result, waht: None}, 'takes "waht"'),
    ],
)
def test_a_mistaken_undo_is_refused_before_anything_runs(options, message):
    def book(what: str) -> None:
        pass

    with pytest.raises(Refused, match=message):
        agent(name="trip", tools=[tool(**options)(book)])(lambda: None).spec  # noqa: B018
