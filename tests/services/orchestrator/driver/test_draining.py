"""An executor that stops on purpose leaves no doubt about what it did."""

import asyncio

from agency import agent
from agency._client.home import Home
from agency_services.executor.registration import Registration
from agency_services.mesh import embedded
from agency_services.orchestrator.driver.executors.links import StreamLink
from agency_services.process import Process
from tests.plans import plan, until


@agent(effects=True, retries=0)
async def pay() -> str:
    return "paid"


@agent
async def idle() -> None:
    pass


def joined(mesh):
    return embedded(Home(), [pay], installed=False, joins=mesh.connection.address)


async def test_an_attempt_on_its_way_to_a_stopping_executor_goes_to_another(host, monkeypatch):
    mesh, send, stop = await host(idle), StreamLink.send, Process.stop
    with monkeypatch.context() as patch:
        later = asyncio.get_running_loop().call_later
        patch.setattr(StreamLink, "send", lambda *sending: later(0.5, send, *sending))
        patch.setattr(Process, "stop", lambda process: stop(process, 60))
        patch.setattr(Registration, "drain", lambda _: None)  # the registry's word comes late
        async with joined(mesh):
            run = await mesh.start(plan=plan(pay))
            await until(mesh, run, "attempt_started")
    async with joined(mesh):
        while (run := await mesh.get(run.run_id, wait=True)).state == "blocked":
            assert [request.kind for request in run.waiting] == ["agent"]
    assert (run.state, run.tasks[0].output, run.tasks[0].attempts) == ("done", "paid", 2)
