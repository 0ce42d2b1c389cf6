"""Runs in the moment after an orchestrator or the registry has been replaced."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

import agency
from agency import Context, agent
from agency._client.home import Home
from agency.errors import Outdated, Refused, Unavailable
from agency.v1.task_pb2 import HeartbeatRequest, ListInputObjectsRequest
from agency_registry.service import Registry
from agency_services.mesh import embedded
from agency_services.orchestrator.driver.executors.fleet import Fleet
from agency_services.orchestrator.driver.executors.links import StreamLink
from tests.plans import plan, task, until


@agent
async def linger() -> None:
    await asyncio.Event().wait()


@agent
async def pick(ctx: Context) -> str:
    return await ctx.ask("colour", "Which colour?")


async def list_inputs(mesh, attempt_id):
    request = ListInputObjectsRequest(attempt_id=attempt_id)
    await mesh.connection.call(mesh.connection.tasks.ListInputObjects, request)


async def beat(mesh, attempt_id):
    request = HeartbeatRequest(attempt_id=attempt_id)
    await mesh.connection.call(mesh.connection.tasks.Heartbeat, request)


@pytest.mark.parametrize("call", [list_inputs, beat])
async def test_a_replaced_owner_does_not_call_a_later_attempt_over(host, tmp_path, call):
    mesh = await host(linger)
    run = await mesh.start(plan=plan(task(linger, "a"), task(linger, "b", after=["a"])))
    await until(mesh, run, "attempt_started")
    later = f"{run.run_id}/b/1/0"
    with pytest.raises(Outdated):
        await call(mesh, later)
    with closing(sqlite3.connect(tmp_path / "home/journal.sqlite")) as journal, journal:
        journal.execute("UPDATE runs SET epoch = epoch + 1")
    with pytest.raises(Unavailable, match="has moved"):
        await call(mesh, later)


async def test_a_resumed_run_goes_on_though_its_executor_is_slow_to_connect(monkeypatch):
    async with agency.connect(agents=[pick], installed=False) as mesh:
        run_id = (await mesh.run(plan=plan(pick))).run_id
    async with agency.connect(agents=[linger], installed=False) as mesh:
        await mesh.answer(run_id, "red")
        assert (await mesh.wait(run_id)).waiting[0].kind == "agent"
    converse = StreamLink._converse

    async def converse_late(link):
        await asyncio.sleep(0.5)
        await converse(link)

    monkeypatch.setattr(StreamLink, "_converse", converse_late)
    async with agency.connect(agents=[pick], installed=False) as mesh:
        await mesh.resume(run_id)
        run = await mesh.get(run_id, wait=True)
    assert (run.state, run.tasks[0].output) == ("done", "red")


async def test_a_run_is_not_refused_while_executors_return_to_the_registry(host, monkeypatch):
    watch, outages = Registry.WatchReplicas, [Unavailable("The registry is restarting.")]

    def watch_after_an_outage(*call):
        if outages:
            raise outages.pop()
        return watch(*call)

    monkeypatch.setattr(Registry, "WatchReplicas", watch_after_an_outage)
    mesh = await host(linger)
    starting = asyncio.create_task(mesh.run(plan=plan(pick), params={"answer.colour": "red"}))
    await asyncio.wait([starting], timeout=0.7)
    async with embedded(Home(), [pick], installed=False, joins=mesh.connection.address):
        assert (await starting).tasks[0].output == "red"


async def test_a_refusal_that_no_executor_could_lift_does_not_wait_for_them(host, monkeypatch):
    monkeypatch.setattr(Fleet, "seconds_until_whole", 3600)
    mesh = await host(pick)
    with pytest.raises(Refused, match="past the limit"):
        await mesh.run("sales " * 100_000)
