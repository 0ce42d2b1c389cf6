"""Standing and expiring approvals, alerts, admission control, secrets and retention."""

import asyncio
import json
from pathlib import Path

import pytest
import yaml

import agency
from agency import Context, Database, File, Key, Verdict, agent
from agency.errors import Conflict, NotFound, Overloaded, Refused
from agency.v1.orchestrator_pb2 import CollectGarbageRequest
from agency_services.orchestrator.driver import alerts
from tests.plans import plan, task, until


def configure(**settings):
    Path("agency.yaml").write_text(yaml.safe_dump(settings))


@agent
def pass_it(output: str) -> Verdict:
    return Verdict(approved=True)


@agent
def write() -> str:
    return "report"


def name_the_board(spec, settings):
    spec.destination_names["board"].values.append("ann@example.com")


@agent(effects=True, approval=True, destinations=["to"], prepare=name_the_board)
def send(text: str, to: list[str]) -> None:
    pass


@pytest.mark.parametrize(
    ("to", "review", "state"),
    [
        (["Ann@example.com", "me@example.com"], "pass_it", "done"),
        (["ann@example.com", "eve@example.com"], "pass_it", "blocked"),
        ([], "pass_it", "blocked"),
        (["ann@example.com"], "", "blocked"),
    ],
)
async def test_a_standing_approval_covers_only_audited_results_to_its_recipients(
    host, to, review, state
):
    configure(
        standing_approvals=[{"capability": "send", "to": ["me@example.com", "Board"]}],
    )
    mesh = await host(write, pass_it, send)
    run = await mesh.run(
        plan=plan(
            task(write, review=review), task(send, inputs={"text": "write"}, params={"to": to})
        )
    )
    applied = [e.data async for e in mesh.events(run.run_id) if e.event == "approval_applied"]
    assert run.state == state
    assert applied == [{"destinations": ["me@example.com", "ann@example.com"]}] * (state == "done")


async def test_an_approval_that_comes_too_late_does_nothing(host):
    configure(approval_hours=1e-6)
    mesh = await host(write)
    run = await mesh.run(plan=plan(task(write, approval=True)))
    await asyncio.sleep(0.01)
    with pytest.raises(Conflict, match='"reject" by expiry'):
        await mesh.approve(run.run_id, "q1")
    assert "nobody approved it in time" in (await mesh.get(run.run_id)).error


async def test_an_approval_expires_in_a_busy_run_though_the_one_before_it_was_given(host):
    @agent
    async def linger() -> None:
        await asyncio.Event().wait()

    configure(approval_hours=2 / 3600)
    mesh = await host(write, linger)
    asking = [task(write, name, approval=True) for name in "ab"]
    run = await mesh.run(plan=plan(*asking, task(linger, after="a")))
    await mesh.approve(run.run_id, "q1")
    assert (await mesh.wait(run.run_id)).error.startswith('Task "b" failed: expiry rejected it')


@pytest.fixture
async def webhook():
    """A queue of the alerts that reach a server which fails each first try."""
    received, seen = asyncio.Queue(), set()

    async def answer(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = json.loads(
            await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        )
        if again := body["id"] in seen:
            received.put_nowait(body)
        seen.add(body["id"])
        writer.write(b"HTTP/1.1 %d X\r\ncontent-length: 0\r\n\r\n" % (200 if again else 503))
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        configure(webhook=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/hook")
        yield received


async def test_the_webhook_hears_of_blocked_and_failed_runs_without_their_content(webhook, host):
    mesh = await host(send)
    run = await mesh.run(plan=plan(task(send, params={"text": "private", "to": []})))
    blocked = await webhook.get()
    await mesh.reject(run.run_id)
    failed = await webhook.get()
    assert (blocked["event"], blocked["waiting"][0]["request_id"]) == ("blocked", "q1")
    assert (failed["event"], failed["trace_id"]) == ("failed", run.trace_id)
    assert "private" not in json.dumps(blocked)


async def test_the_webhook_hears_once_of_requests_that_are_settled_one_by_one(webhook, host):
    mesh = await host(write)
    run = await mesh.run(plan=plan(*(task(write, name, approval=True) for name in "abc")))
    assert len((await webhook.get())["waiting"]) == 3
    for request in run.waiting[:2]:
        await mesh.approve(run.run_id, request.request_id)
        await mesh.get(run.run_id, wait=True)
    await mesh.reject(run.run_id)
    assert (await webhook.get())["event"] == "failed"


async def test_a_task_far_past_its_usual_time_is_reported_as_stuck(webhook, host, monkeypatch):
    monkeypatch.setattr(alerts, "_STUCK_SECONDS", 0.2)

    @agent
    async def work(hang: bool) -> None:
        if hang:
            await asyncio.Event().wait()

    mesh = await host(work)
    await mesh.run(plan=plan(*(task(work, name, params={"hang": False}) for name in "abcde")))
    run = await mesh.start(plan=plan(task(work, params={"hang": True})))
    alert = await webhook.get()
    assert (alert["event"], alert["run_id"], alert["task_id"]) == ("stuck", run.run_id, "work")
    assert (await mesh.get(run.run_id)).tasks[0].message.stuck


@pytest.mark.parametrize("limit", ["runs", "tasks", "starts_per_second"])
async def test_in_overload_a_new_run_is_told_to_come_back_and_a_repeat_still_answers(host, limit):
    configure(admission={limit: 1})

    @agent
    async def hang() -> None:
        await asyncio.Event().wait()

    mesh = await host(hang)
    first = await mesh.start(plan=plan(hang), request_id="first")
    with pytest.raises(Overloaded, match=r"limit of 1 .*Try again in 1 s"):
        await asyncio.gather(*(mesh.start(plan=plan(hang)) for _ in range(2)))
    assert (await mesh.start(plan=plan(hang), request_id="first")).run_id == first.run_id


async def test_admitted_runs_take_turns_to_fan_out_past_the_limit_of_tasks(host):
    configure(admission={"tasks": 10})
    listed, finished, order = asyncio.Event(), asyncio.Event(), []

    @agent
    async def numbers() -> list[int]:
        await listed.wait()
        return list(range(12))

    @agent(max_concurrency=100)
    async def work(number: int, ctx: Context) -> None:
        order.append(ctx.run_id)
        await finished.wait()

    mesh = await host(numbers, work)
    wide = plan(numbers, task(work, for_each={"number": "numbers"}))
    runs = [await mesh.start(plan=wide) for _ in range(3)]
    listed.set()
    for run in runs:
        await until(mesh, run, "task_done", "numbers")
    widths = [len(await mesh.items(run.run_id, "work")) for run in runs]
    assert sorted(widths) == [0, 0, 12]
    finished.set()
    assert [(await mesh.wait(run.run_id)).state for run in runs] == ["done"] * 3
    assert len(order) == 36


@pytest.mark.parametrize("url", ["postgresql://app:{}@db/shop", "mysql://db/shop?password={}&x=1"])
async def test_a_database_password_reaches_its_agent_and_not_the_journal(host, tmp_path, url):
    url = url.format("hunter@2:/x" if "app" in url else "hunter2")

    @agent
    async def open_it(database: Database, ctx: Context) -> Database:
        assert await ctx.reveal(database) == url
        with pytest.raises(Refused, match="not an input"):
            await ctx.reveal(Database(database=database.database + "other"))
        return database

    run = await (await host(open_it)).run(plan=plan(task(open_it, retries=0)), inputs=url)
    holders = [
        f for f in (tmp_path / "home").rglob("*") if f.is_file() and b"hunter" in f.read_bytes()
    ]
    assert run.state == "done"
    assert [(f.parent.name, f.stat().st_mode & 0o777) for f in holders] == [("secrets", 0o600)]


async def collect(mesh, **keys):
    request = CollectGarbageRequest(grace_ms=-5000, **keys)
    return await mesh.connection.call(mesh.connection.orchestrator.CollectGarbage, request)


async def test_collection_spares_whatever_an_unfinished_or_retained_run_needs(host):
    @agent(writes=Key("draft", consume_once=True))
    def draft(name: str) -> File:
        return File.from_bytes("draft.txt", f"draft {name}")

    @agent(reads=["draft"])
    def publish(draft: File, ctx: Context) -> None:
        ctx.deliver("final.txt", draft.read_text().upper())

    mesh = await host(draft, publish)
    done = await mesh.run(plan=plan(draft, publish), params={"name": "a"})
    waits = await mesh.run(plan=plan(draft, task(publish, approval=True)), params={"name": "b"})

    consumed = await collect(mesh)
    assert (consumed.runs, consumed.objects, consumed.bytes) == (0, 1, len("draft a"))
    assert Path((await mesh.save(done, "again"))[0]).read_text() == "DRAFT A"

    aged = await collect(mesh, older_than_ms=-5000)
    assert (aged.runs, aged.objects) == (1, 1)
    with pytest.raises(NotFound):
        await mesh.get(done.run_id)
    await mesh.approve(waits.run_id)
    assert Path((await mesh.wait(waits.run_id)).files[0]).read_text() == "DRAFT B"


async def test_only_verified_outputs_of_agents_that_allow_it_are_reused(tmp_path):
    calls = []

    @agent(cache=True, review=pass_it)
    def costly(n: int, ctx: Context) -> str:
        calls.append(n)
        ctx.deliver("n.txt", str(n))
        return str(n) * 100_000

    @agent
    def fresh(text: str) -> int:
        calls.append("fresh")
        return len(text)

    async def run(n, **options):
        async with agency.connect(agents=[costly, pass_it, fresh], installed=False) as mesh:
            both = plan(task(costly, params={"n": n}), task(fresh, inputs={"text": "costly"}))
            finished = await mesh.run(plan=both, out="out", **options)
            await collect(mesh)
            return finished

    await run(1)
    again = await run(1)
    assert (again.state, again.task("costly").meta["cached"]) == ("done", True)
    assert (again.task("fresh").output, (tmp_path / "out/n.txt").read_text()) == (100_000, "1")
    await run(2)
    await run(1, no_cache=True)
    assert calls == [1, "fresh", "fresh", 2, "fresh", 1, "fresh"]


async def test_a_dry_run_asks_nobody_has_no_effect_and_delivers_nothing(host):
    @agent(effects=True, approval=True)
    def pay() -> int:
        raise AssertionError("a dry run must not call this")

    @agent
    def note(amount: int, ctx: Context) -> None:
        ctx.deliver("note.txt", str(amount))

    mesh = await host(pay, note)
    run = await mesh.run(plan=plan(pay, task(note, inputs={"amount": "pay"})), dry_run=True)
    assert (run.state, run.files, run.to_dict()["effects"]) == ("done", [], [])


async def test_a_password_in_a_model_s_url_never_reaches_the_journal(host):
    mesh = await host(write)
    with pytest.raises(Refused, match="holds a password"):
        await mesh.run(plan=plan(write), model_url="http://ann:hunter2@127.0.0.1:1/v1")
    assert await mesh.runs() == []
