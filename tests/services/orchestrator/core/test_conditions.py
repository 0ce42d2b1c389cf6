"""Comparisons in `when`, and `when` for each item, on a real mesh."""

from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel

from agency import InputError, agent
from tests.plans import plan, task


class Ticket(BaseModel):
    id: int
    kind: Literal["billing", "bug", "other"]
    amount: Decimal | None = None
    opened: str = "2024-01-01"
    tags: list[str] = []
    text: str = ""


class Queue(BaseModel):
    count: int
    tickets: list[Ticket]


TICKETS = [
    Ticket(id=1, kind="billing", amount=Decimal("9.50")),
    Ticket(id=2, kind="bug", tags=["ios"], opened="2024-03-02"),
    Ticket(id=3, kind="billing", amount=Decimal("120.00")),
    Ticket(id=4, kind="other"),
]
EACH = {"ticket": "fetch.tickets"}


@agent
async def fetch(padding: int = 0) -> Queue:
    return Queue(count=4, tickets=[t.model_copy(update={"text": "x" * padding}) for t in TICKETS])


@agent
async def handle(ticket: Ticket) -> int:
    return ticket.id


@agent
async def classify(ticket: Ticket) -> str:
    if ticket.kind == "other":
        raise InputError("No idea.")
    return ticket.kind


@agent
async def double(n: int) -> int:
    return 2 * n


@agent
async def collect(ids: list[int], places: list[int | None]) -> list[list[int | None]]:
    return [list(ids), places]


@pytest.fixture
async def mesh(host):
    return await host(fetch, handle, classify, double, collect)


@pytest.mark.parametrize("padding", [0, 100_000], ids=["inline", "stored"])
async def test_a_condition_on_a_walked_list_chooses_items(mesh, padding):
    cases = [
        ({"kind": "billing"}, [1, None, 3, None]),
        ({"kind": {"not": "billing"}}, [None, 2, None, 4]),
        ({"kind": {"not": {"in": ["billing", "bug"]}}}, [None, None, None, 4]),
        ({"amount": {"gt": 100}}, [None, None, 3, None]),
        ({"id": {"ge": 2, "lt": 4}, "kind": "billing"}, [None, None, 3, None]),
        ({"opened": {"ge": "2024-02-01"}}, [None, 2, None, None]),
        ({"tags": {"not": []}}, [None, 2, None, None]),
    ]
    tasks = [
        task(handle, f"t{at}", for_each=EACH, when={f"fetch.tickets.{k}": when[k] for k in when})
        for at, (when, _) in enumerate(cases)
    ]
    run = await mesh.run(plan=plan(task(fetch, params={"padding": padding}), *tasks))
    assert [run.task(each["id"]).output for each in tasks] == [ids for _, ids in cases]


async def test_a_condition_on_one_value_or_a_whole_list_decides_for_the_task(mesh):
    run = await mesh.run(
        plan=plan(
            fetch,
            task(handle, "some", for_each=EACH, when={"fetch.tickets": {"not": []}}),
            task(handle, "many", for_each=EACH, when={"fetch.count": {"gt": 9}}),
        )
    )
    assert run.task("some").output == [1, 2, 3, 4]
    assert run.task("many").to_dict()["skip_reason"] == "fetch.count is 4, not above 9."


async def test_an_item_that_failed_is_not_among_the_rest(mesh):
    run = await mesh.run(
        plan=plan(
            fetch,
            task(classify, for_each=EACH, on_failure="skip"),
            task(handle, for_each=EACH, when={"classify": {"not": "billing"}}),
        )
    )
    assert run.task("handle").output == [None, 2, None, None]


async def test_later_tasks_get_only_the_items_that_ran(mesh):
    run = await mesh.run(
        plan=plan(
            fetch,
            task(handle, for_each=EACH, when={"fetch.tickets.kind": "billing"}),
            task(double, for_each={"n": "handle"}),
            task(collect, inputs={"ids": "double", "places": "double"}),
        )
    )
    assert run.task("collect").output == [[2, 6], [2, None, 6, None]]


async def test_an_approval_shows_the_items_that_will_run_and_none_is_asked_for_none(mesh):
    def approved(id, kind):
        when = {"fetch.tickets.kind": kind, "fetch.tickets.id": {"lt": 4}}
        return task(handle, id, for_each=EACH, when=when, approval=True)

    run = await mesh.run(plan=plan(fetch, approved("bills", "billing"), approved("none", "other")))
    (request,) = run.waiting
    assert [ticket["id"] for ticket in request.content["ticket"]] == [1, 3]
    assert run.task("none").output == [None] * 4


async def test_the_items_of_an_input_are_tested_and_lists_must_be_equally_long(mesh):
    given = {"tickets": [ticket.model_dump(mode="json") for ticket in TICKETS[:3]]}
    when = {"input.tickets.kind": "bug"}
    own = task(handle, for_each={"ticket": "input.tickets"}, when=when)
    assert (await mesh.run(plan=plan(own), inputs=given)).task("handle").output == [None, 2, None]
    run = await mesh.run(plan=plan(fetch, task(handle, for_each=EACH, when=when)), inputs=given)
    assert "fetch.tickets and input.tickets.kind together, but they differ" in run.error
