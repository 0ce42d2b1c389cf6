"""What a `ModelAgent` gets of the runs before its own."""

from agency import ModelAgent, agent
from tests.models.server import Status, rated

chat = ModelAgent("chat", prompt="Help.", stream=True)


@agent
def totals() -> dict:
    """Add up."""
    return {"Acme": 4711}


async def say(mesh, text, capability="chat", **options):
    task = {"id": "t", "capability": capability, "params": {"text": text} if text else {}}
    return await mesh.run(plan={"tasks": [task]}, **options)


def turns(request):
    return [(message["role"], message["content"]) for message in request.body["messages"][1:]]


async def test_its_own_and_others_turns_are_messages_of_their_own(server, host):
    server.follow(["Could you clarify which order?", "Done."])
    mesh = await host(chat, totals)
    await mesh.run("Add it up", plan={"tasks": [{"id": "t", "capability": "totals"}]})
    assert (await say(mesh, "Refund it", after="last")).state == "done"
    await say(mesh, "A17", after="last")
    assert turns(server.requests[1]) == [
        ("user", '{"goal":"Add it up"}'),
        ("assistant", '{"state":"done","result":{"Acme":4711}}'),
        ("user", '{"text":"Refund it"}'),
        ("assistant", "Could you clarify which order?"),
        ("user", '{"text":"A17"}'),
    ]


async def test_without_cell_values_only_what_a_model_wrote_comes_back(server, host):
    server.configure(cell_values=False)
    server.follow(["First.", "Second."])
    mesh = await host(chat, totals)
    await say(mesh, "", "totals")
    await say(mesh, "One", after="last")
    await say(mesh, "Two", after="last")
    assert "Acme" not in server.requests[1].prompt
    assert ("assistant", "First.") in turns(server.requests[1])


async def test_the_same_words_after_other_turns_are_not_answered_from_the_cache(server, host):
    server.follow([rated(word, "text") for word in ("one", "two", "three")])
    mesh = await host(ModelAgent("chat", prompt="Count on."))
    runs = [await say(mesh, "next", after=after) for after in (None, "last", "last")]
    assert [run.task("t").output for run in runs] == ["one", "two", "three"]


async def test_turns_that_outgrow_the_context_are_summarised_and_none_is_dropped(server, host):
    def reply(request):
        if "Summarise it" in request.prompt:
            return " ".join(f"#{n}#" for n in range(12) if f"#{n}#" in request.last)
        return "Yes. " * 150

    server.configure(context={"openai:scripted": 2000})
    server.follow(reply)
    mesh = await host(chat)
    for number in range(12):
        run = await say(mesh, f"#{number}#", after="last" if number else None)
        assert run.state == "done", run.error
    last = turns(server.requests[-1])
    assert "summary of the conversation" in last[0][1]
    assert ("user", '{"text":"#10#"}') in last
    assert all(f"#{number}#" in server.requests[-1].prompt for number in range(12))
    assert max(request.tokens for request in server.requests) < 2000
    assert "earlier turns were summarised" in run.task("t").meta["notes"][0]


async def test_what_was_said_in_a_turn_that_failed_or_as_a_goal_is_kept(server, host):
    server.follow([Status(404), "Done."])
    mesh = await host(chat)
    await say(mesh, "Refund A17")
    await say(mesh, "A note", goal="Try again", after="last")
    asked, failed, again = turns(server.requests[1])
    assert (asked[1], again[1]) == ('{"text":"Refund A17"}', '{"goal":"Try again","text":"A note"}')
    assert '"state":"failed"' in failed[1]
