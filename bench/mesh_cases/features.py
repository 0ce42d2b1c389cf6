"""Each feature's work on a running mesh. Content is new each time, so nothing is reused."""

import hashlib
import itertools
import random
import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

import yaml

from agency.knowledge import Knowledge
from mesh_cases.case import Case, Clock
from mesh_cases.interfaces import Interface
from mesh_cases.stage import GO_AGENT, Stage
from mesh_cases.team import text_of

_seeds = itertools.count()


async def one_task(via: Interface, clock: Clock, characters: int) -> None:
    text = text_of(characters, next(_seeds))
    with clock():
        called = await via.call("shout", text=text)
    assert called.output == text.upper()


async def counted(via: Interface, capability: str, clock: Clock, count: int) -> None:
    with clock():
        called = await via.call(capability, count=str(count))
    assert called.output == str(count)


async def watched(stage: Stage, clock: Clock, count: int) -> None:
    plan = {"tasks": [{"id": "recite", "capability": "recite", "params": {"count": count}}]}
    with clock():
        run = await stage.mesh.start(plan=plan)
        said = [e.message async for e in stage.mesh.events(run.run_id) if e.event == "text"]
    assert "".join(said).split() == [str(number) for number in range(count)]


async def schedules(stage: Stage, interface: str, clock: Clock, count: int) -> None:
    """Through Python, adding them all. Through the others, listing them."""
    kept, names = stage.mesh.schedules, [f"yearly-{number}" for number in range(count)]
    with clock():
        for name in names:
            await kept.add(name, "0 8 29 2 *", "shout the text", params={"text": name})
        listed = await kept.list()
    if interface != "Python":
        with clock():
            console = stage.interfaces["Console"]
            listed = await (
                stage.cli("schedule", "list") if interface == "CLI" else console.schedules()
            )
    assert len(listed) == count, listed
    for name in names:
        await kept.remove(name)


async def upload(stage: Stage, via: Interface, clock: Clock, megabytes: int) -> None:
    data = random.Random(next(_seeds)).randbytes(megabytes * 10**6)
    (file := stage.folder / "upload.bin").write_bytes(data)
    with clock():
        called = await via.call("digest", file)
    assert called.output == hashlib.sha256(data).hexdigest()


async def download(stage: Stage, via: Interface, clock: Clock, kilobytes: int) -> None:
    size, seed = 1000 * kilobytes, next(_seeds)
    made = await stage.interfaces["gRPC"].call("write_file", size=str(size), seed=str(seed))
    with clock():
        data = await via.download(made.run_id)
    assert data == text_of(size, seed).encode()


def _for_each(capability: str, count: int) -> dict[str, Any]:
    return {
        "tasks": [
            {"id": "words", "capability": "words", "params": {"count": count}},
            {"id": "each", "capability": capability, "for_each": {"text": "words"}},
        ]
    }


async def _outputs(stage: Stage, clock: Clock, plan: dict[str, Any], task_id: str) -> Any:
    with clock():
        run = await stage.mesh.run(plan=plan, no_cache=True)
        assert run.state == "done", run
        return await stage.mesh.output(run, task_id)


async def for_each(stage: Stage, capability: str, clock: Clock, count: int) -> None:
    outputs = await _outputs(stage, clock, _for_each(capability, count), "each")
    assert outputs == [f"WORD {n}" for n in range(count)]


async def model_calls(stage: Stage, clock: Clock, count: int) -> None:
    outputs = await _outputs(stage, clock, _for_each("label", count), "each")
    assert outputs == [{"number": n} for n in range(count)]


async def go_agent(stage: Stage, clock: Clock, count: int) -> None:
    split = {"id": "each", "capability": "split_bill", "for_each": {"total": "totals"}}
    tasks = [
        {"id": "totals", "capability": "totals", "params": {"count": count}},
        split | {"params": {"people": ["Zoë", "张伟"]}},
    ]
    outputs = await _outputs(stage, clock, {"tasks": tasks}, "each")
    assert [[share["amount"] for share in bill] for bill in outputs] == [
        [n, n] for n in range(count)
    ]


async def large_outputs(stage: Stage, clock: Clock, megabytes: int) -> None:
    params = {"count": megabytes * 10_000, "seed": next(_seeds)}
    tasks = [{"id": "t0", "capability": "records", "params": params}]
    tasks += [
        {"id": f"t{n + 1}", "capability": "relay", "inputs": {"rows": f"t{n}"}} for n in range(4)
    ]
    rows = await _outputs(stage, clock, {"tasks": tasks}, "t4")
    assert [row["hops"] for row in rows] == [4] * params["count"]


def _tree(count: int) -> dict[str, Any]:
    """Each task but the first takes the output of the task at half its number."""
    first = {"id": "t0", "capability": "shout", "params": {"text": f"seed {next(_seeds)}"}}
    rest = [
        {"id": f"t{n}", "capability": "shout", "inputs": {"text": f"t{n // 2}"}}
        for n in range(1, count)
    ]
    return {"tasks": [first, *rest]}


async def plan_file(stage: Stage, interface: str, clock: Clock, count: int) -> None:
    plan = _tree(count)
    (file := stage.folder / "plan.yaml").write_text(yaml.dump(plan, Dumper=yaml.CSafeDumper))
    with clock():
        if interface == "CLI":
            run = await stage.cli("run", "--plan", file)
        else:
            run = (await stage.mesh.run(plan=file)).to_dict()
    text = plan["tasks"][0]["params"]["text"].upper()
    assert [task["output"] for task in run["tasks"]] == [text] * count


async def questions(stage: Stage, via: Interface, clock: Clock, count: int) -> None:
    run = await stage.mesh.run(plan=_for_each("ask_name", count))
    with clock():
        while run.waiting:
            for request in run.waiting:
                await via.answer(run.run_id, request.request_id, request.task_id)
            run = await stage.mesh.wait(run.run_id)
    assert await stage.mesh.output(run, "each") == [f"word {n} each[{n}]" for n in range(count)]


async def one_answer(stage: Stage, via: Interface, clock: Clock, count: int) -> None:
    run = await stage.mesh.run(plan=_for_each("ask_name", count))
    with clock():
        await via.answer(run.run_id, run.waiting[0].request_id, "Ann")
    await stage.mesh.wait(run.run_id)
    items = await stage.mesh.items(run.run_id, "each")
    assert [item.output.split()[-1] for item in items if item.state == "done"] == ["Ann"]


async def approvals(stage: Stage, clock: Clock, count: int) -> None:
    mesh = stage.mesh
    tasks = [
        {"id": f"t{n}", "capability": "announce", "params": {"text": f"t{n}"}} for n in range(count)
    ]
    run = await mesh.run(plan={"tasks": tasks})
    with clock():
        while run.waiting:
            for request in run.waiting:
                await mesh.approve(run.run_id, request.request_id)
            run = await mesh.wait(run.run_id)
    assert [task.output for task in run.tasks] == [f"T{n}" for n in range(count)]


def _passages(count: int, needle: str) -> list[str]:
    """A hundred words each, a few of them common and most rare. The middle one has `needle`."""
    chance = random.Random(next(_seeds))
    texts = [
        " ".join(f"w{int(20_000 ** chance.random())}" for _ in range(100)) + "."
        for _ in range(count)
    ]
    texts[count // 2] += f" The {needle}."
    return texts


async def knowledge_added(stage: Stage, clock: Clock, count: int) -> None:
    needle = uuid.uuid4().hex
    (file := stage.folder / "notes.md").write_text("\n\n".join(_passages(count, needle)))
    with clock():
        (entry,) = await stage.cli("knowledge", "add", file)
    knowledge = Knowledge(stage.mesh.connection)
    assert [match.document for match in await knowledge.search(needle)] == [entry["id"]]
    await knowledge.remove(entry["id"])


async def knowledge_searched(stage: Stage, clock: Clock, count: int) -> None:
    knowledge, needle = Knowledge(stage.mesh.connection), uuid.uuid4().hex
    entry = await knowledge.add("notes", [("", text) for text in _passages(count, needle)])
    with clock():
        best, *_ = await knowledge.search(f"w1 w2 w3 {needle}")
    assert needle in best.text
    await knowledge.remove(entry.id)


def cases(stage: Stage) -> Iterator[Case]:
    ways = stage.interfaces.items()
    for name, via in ways:
        yield Case("A one-task run", name, 1000, "characters", partial(one_task, via))
    for name, via in ways:
        yield Case("An upload, and a run on it", name, 1, "MB", partial(upload, stage, via))
    for name, via in ways:
        size = 200 if "MCP" in name else 5000  # MCP gives pages for a model to read
        yield Case("A download", name, size, "KB", partial(download, stage, via))
    for name, via in ways:
        yield Case("Sub-tasks, gathered", name, 50, "sub-tasks", partial(counted, via, "delegate"))
    for name in "CLI", "Python", "Console":
        via = stage.interfaces[name]
        yield Case("Steps in a row", name, 200, "steps", partial(counted, via, "count_up"))
        work = partial(watched, stage) if name == "Python" else partial(counted, via, "recite")
        yield Case("Streamed text", name, 2000, "words", work)
        verb = "Adding" if name == "Python" else "Listing"
        yield Case(f"{verb} schedules", name, 20, "schedules", partial(schedules, stage, name))
    yield Case("An output through five tasks", "Python", 1, "MB", partial(large_outputs, stage))
    for name in "CLI", "Python":
        yield Case("A plan file", name, 1000, "tasks", partial(plan_file, stage, name))
    for agent, capability in ("An async", "shout"), ("A sync", "shout_sync"):
        work = partial(for_each, stage, capability)
        yield Case(f"{agent} agent in a `for_each`", "Python", 500, "items", work)
    unbuilt = "" if GO_AGENT.exists() else "build it with `make languages`"
    yield Case("A unary-only Go agent", "Python", 500, "items", partial(go_agent, stage), unbuilt)
    yield Case("A `ModelAgent`, scripted", "Python", 20, "items", partial(model_calls, stage))
    yield Case("Approving each task of a run", "Python", 100, "tasks", partial(approvals, stage))
    for name, via in ways:
        if name in ("Python", "gRPC", "Console"):
            work = partial(questions, stage, via)
            yield Case("Answering each item of a run", name, 100, "items", work)
        else:
            work = partial(one_answer, stage, via)
            yield Case("Answering one item of a run", name, 200, "items", work)
    yield Case("Adding knowledge", "CLI", 200, "passages", partial(knowledge_added, stage))
    yield Case("Searching knowledge", "Python", 400, "passages", partial(knowledge_searched, stage))
