"""The chaos run's second part: agents that crash, hang and hold locks, and a user who floods."""

import asyncio
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

import agency
from agency import Mesh
from agency.v1.access_pb2 import ROLE_SUBMIT
from agency.v1.token_pb2 import CreateTokenRequest, Principal
from cluster.isolation_agents import TASK_SECONDS
from cluster.local import Cluster

AGENTS = Path(__file__).with_name("isolation_agents.py")
_FLOOD = 400
_SAMPLES = 9
_LOCK_SECONDS = 3

Complain = Callable[[str], None]


def one(capability: str, **params: Any) -> dict[str, Any]:
    return {"tasks": [{"id": "it", "capability": capability, "params": params}]}


async def token_of(admin: Mesh, name: str) -> str:
    request = CreateTokenRequest(principal=Principal(name=name, roles=[ROLE_SUBMIT]))
    return str((await admin.connection.call(admin.connection.tokens.CreateToken, request)).token)


async def usual_seconds(mesh: Mesh, complain: Complain) -> float:
    taken = []
    for _ in range(_SAMPLES):
        began = time.monotonic()
        run = await mesh.run(plan=one("work"))
        taken.append(time.monotonic() - began)
        if (run.state, run.tasks[0].attempts) != ("done", 1):
            complain(f"the quiet user's run {run.run_id} is {run.state}: {run.error}")
    return statistics.median(taken)


async def flood(flooder: Mesh, quiet: Mesh, complain: Complain) -> str:
    await asyncio.gather(*(quiet.run(plan=one("work")) for _ in range(16)))  # processes start
    idle = await usual_seconds(quiet, complain)
    unruly = [await flooder.start(plan=one(name)) for name in ("crash", "hang", "block") * 2]
    busy = await asyncio.gather(*(flooder.start(plan=one("work")) for _ in range(_FLOOD)))
    flooded = await usual_seconds(quiet, complain)
    if {(await flooder.get(run.run_id)).state for run in busy[-20:]} == {"done"}:
        complain("the flood was over before the quiet user's runs were timed")
    if flooded > 2 * idle + TASK_SECONDS:
        complain(f"the quiet user's run took {flooded:.2f} s in the flood, and {idle:.2f} s idle")
    for runs, state in (unruly, "failed"), (busy, "done"):
        for started in runs:
            if (run := await flooder.get(started.run_id, wait=True)).state != state:
                complain(f"the flood's run {run.run_id} is {run.state}, not {state}")
    return f"a quiet user's run took {idle:.2f} s idle and {flooded:.2f} s in a flood"


async def lose_holder(cluster: Cluster, mesh: Mesh, whole: bool, complain: Complain) -> str:
    """Kills the process that holds a lock or, with `whole`, its executor."""
    note = cluster.folder / f"holder-{whole}"
    await mesh.start(plan=one("hold", note=str(note)))
    while not (note.exists() and note.read_text()):
        await asyncio.sleep(0.01)
    waiting, holder = await mesh.start(plan=one("take", note=str(note))), int(note.read_text())
    ancestors = {parent.pid for parent in psutil.Process(holder).parents()}
    executor = next(each for each in cluster.replicas("executor") if each.pid in ancestors)
    began = time.monotonic()
    executor.kill() if whole else psutil.Process(holder).kill()
    async with asyncio.timeout(60):
        await mesh.get(waiting.run_id, wait=True)
    what = f"a killed {'executor' if whole else 'process'}'s lock was free"
    if (seconds := time.monotonic() - began) > _LOCK_SECONDS:
        complain(f"{what} only after {seconds:.1f} s")
    return f"{what} after {seconds:.2f} s"


async def _misbehave(cluster: Cluster, complain: Complain) -> list[str]:
    async with (
        cluster.connect() as admin,
        agency.connect(cluster.address, token=await token_of(admin, "flooder")) as flooder,
        agency.connect(cluster.address, token=await token_of(admin, "quiet")) as quiet,
    ):
        return [
            await flood(flooder, quiet, complain),
            *[await lose_holder(cluster, quiet, whole, complain) for whole in (False, True)],
        ]


def run_isolation(complain: Complain) -> list[str]:
    """What was measured."""
    with Cluster(agents=[AGENTS], bucket=False) as cluster:
        return asyncio.run(_misbehave(cluster, complain))
