"""One standing mesh, whose agents misbehave in every way, and which must outlive them all."""

import asyncio
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

import agency
from cluster.processes import free_port
from tests.security.meshes import process

pytestmark = pytest.mark.xdist_group("supervisor")
TOKEN = "a-token-for-the-standing-mesh"
EDITED = "from agency import agent\n\n@agent\ndef {name}() -> int:\n    return {value}\n"


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    shutil.copy(Path(__file__).with_name("unruly_team.py"), folder)
    (folder / "edited.py").write_text(EDITED.format(name="edited", value=1))
    arguments = ["up", "--agents", "unruly_team.py", "--agents", "edited.py"]
    with process("up", arguments, free_port(), folder, {"AGENCY_TOKEN": TOKEN}) as running:
        assert psutil.Process(running.pid).children() == [], "workers start when first needed"
        yield running
        assert running.running


@pytest.fixture
async def mesh(up):
    async with agency.connect(up.address, token=TOKEN) as client:
        yield client


@pytest.fixture
def gate(tmp_path):
    return str(tmp_path / "gate")


def one(capability, timeout=None, **params):
    entry = {"id": "it", "capability": capability, "params": params}
    return {"tasks": [entry | ({"timeout": timeout} if timeout else {})]}


async def reached(gate):
    """The process that has come to the gate."""
    file = Path(f"{gate}.reached")
    while not (file.exists() and file.read_text()):
        await asyncio.sleep(0.01)
    return int(file.read_text())


async def ended(pid):
    while psutil.pid_exists(pid):
        await asyncio.sleep(0.05)


async def test_agents_run_outside_the_mesh_and_keep_their_process(mesh, up):
    first, second = [(await mesh.run(plan=one("pid"))).tasks[0].output for _ in range(2)]
    assert first == second != up.pid


@pytest.mark.parametrize(
    ("how", "said"), [("exit", "status 0"), ("interrupt", "status 1"), ("segfault", "signal 11")]
)
async def test_a_crash_fails_its_own_run_and_leaves_an_effect_beside_it_alone(
    mesh, gate, how, said
):
    paying = await mesh.start(plan=one("pay", gate=gate))
    await reached(gate)
    crashed = await mesh.run(plan=one("die", how=how))
    assert (crashed.state, crashed.tasks[0].attempts) == ("failed", 4)
    assert said in "".join([event.message async for event in mesh.events(crashed.run_id)])
    Path(gate).touch()
    paid = (await mesh.wait(paying.run_id)).tasks[0]
    assert (paid.output, paid.attempts) == ("paid", 1)


async def test_after_one_crash_each_suspect_runs_alone(mesh, gate):
    bystander = await mesh.start(plan=one("shared", gate=gate))
    await reached(gate)
    assert (await mesh.run(plan=one("shared", gate=gate, crash=True))).state == "failed"
    Path(gate).touch()
    done = (await mesh.wait(bystander.run_id)).tasks[0]
    assert (done.state, done.attempts) == ("done", 2)


async def test_a_blocked_loop_holds_up_nobody_and_is_killed_once_cancelled(mesh, gate):
    blocking = await mesh.start(plan=one("block", gate=gate, seconds=3600))
    blocked = await reached(gate)
    assert (await mesh.run(plan=one("pid"))).state == "done"
    other = await mesh.run(plan=one("block", gate=f"{gate}2", seconds=0))
    assert other.tasks[0].output not in (None, blocked)
    await mesh.cancel(blocking.run_id)
    await ended(blocked)


async def test_a_thread_that_hangs_loses_its_slot_and_its_process(mesh, gate):
    hung = await mesh.run(plan=one("hang", timeout=0.2, gate=gate, seconds=3600))
    assert "timed out" in hung.error
    stuck = await reached(gate)
    after = await mesh.run(plan=one("hang", gate=f"{gate}2", seconds=0))
    assert after.tasks[0].output not in (None, stuck)
    await ended(stuck)


async def test_a_dead_holders_lock_is_free_for_others_and_for_its_own_retry(mesh, gate):
    holding = await mesh.start(plan=one("hold", gate=gate))
    holder = await reached(gate)
    waiting = await mesh.start(plan=one("take", gate=gate))
    os.kill(holder, signal.SIGKILL)
    assert (await mesh.wait(waiting.run_id)).tasks[0].output == "taken"
    assert (await mesh.wait(holding.run_id)).tasks[0].output == 2


async def test_a_file_that_was_edited_meanwhile_is_registered_anew(mesh, up):
    async def version():
        specs = (spec for replica in await mesh.replicas() for spec in replica.agents)
        return next(spec.version for spec in specs if spec.name == "edited")

    before, file = await version(), up.folder / "edited.py"
    file.write_text("def broken(:\n")
    assert "edited.py cannot be loaded" in (await mesh.run(plan=one("edited"))).error
    file.write_text(EDITED.format(name="edited", value=2))
    assert (await mesh.run(plan=one("edited"))).tasks[0].output == 2
    assert await version() != before
