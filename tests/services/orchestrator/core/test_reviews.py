import pytest
from pydantic import BaseModel

from agency import Context, ModelAgent, Refused, Review, Verdict, agent
from agency.testing import FakeModel
from tests.plans import answered, plan


class Draft(BaseModel):
    text: str


@agent
def length(output: Draft) -> Verdict:
    return Verdict(approved=len(output.text) >= 2, feedback="Longer.")


@agent
def depth(output: Draft) -> Verdict:
    return Verdict(approved=len(output.text) >= 5, feedback="Deeper.")


def author(seen, review):
    @agent(review=review)
    def write(ctx: Context) -> Draft:
        seen.append(ctx.feedback[-1:])
        ctx.deliver("draft.txt", text := ctx.previous.text + "x" if ctx.previous else "x")
        return Draft(text=text)

    return write


async def test_an_author_improves_its_draft_until_every_reviewer_approves(host):
    write = author(seen := [], Review(length, "depth", rounds=5))
    run = await (await host(write, length, depth)).run(plan=plan(write))
    assert [each.task_id for each in run.tasks] == ["write", "write:review", "write:review-2"]
    assert (run.tasks[0].output, seen[:3]) == (
        {"text": "xxxxx"},
        [[], ["Longer. Deeper."], ["Deeper."]],
    )


async def test_after_its_rounds_a_task_fails(host):
    write = author(seen := [], Review(depth, rounds=2))
    run = await (await host(write, depth)).run(plan=plan(write))
    assert (run.to_dict()["guard"], len(seen)) == ("review_rounds", 2)


async def test_after_its_rounds_a_person_may_allow_more_or_accept_the_last_draft(host):
    mesh = await host(write := author([], Review(depth, rounds=2, then="ask")), depth)
    run = await mesh.run(plan=plan(write))
    assert (run.waiting[0].kind, run.waiting[0].content, run.files) == (
        "review",
        {"text": "xx"},
        [],
    )
    run = await answered(mesh, await answered(mesh, run, "retry"), "accept")
    assert (run.state, run.tasks[0].output, len(run.files)) == ("done", {"text": "xxxx"}, 1)


async def test_a_model_sees_its_rejected_draft(host):
    write = ModelAgent("write", prompt="Write.", output=Draft, review=depth)
    model = FakeModel([{"text": "Meh."}, {"text": "Much better."}])
    run = await (await host(write, depth)).run(plan=plan(write), params={"text": "Go"}, model=model)
    assert run.state == "done"
    assert all(part in model.prompts[1] for part in ('rejected:\n{"text":"Meh."}', "Deeper."))


@pytest.mark.parametrize(
    "review",
    [
        Review,
        lambda: Review([depth]),
        lambda: Review(depth, rounds=0),
        lambda: Review(depth, then="go"),
    ],
)
def test_a_mistaken_review_is_refused_where_it_is_written(review):
    with pytest.raises(Refused, match="A review"):
        review()
