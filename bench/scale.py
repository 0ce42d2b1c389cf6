"""How a mesh scales: executor replicas, a new replica's first task, blocked runs and memory."""

import argparse
import asyncio
import sys
import time
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))

from agency import Mesh  # noqa: E402
from agency._client.plan_files import load_plan  # noqa: E402
from cluster.local import Cluster  # noqa: E402


def one_task(**keys: object) -> object:
    return load_plan({"tasks": [{"id": "wait", "capability": "wait", "params": {"ms": 0}} | keys]})


async def rate(mesh: Mesh, plan: object, runs: int, state: str = "done") -> float:
    pending = iter(range(runs))

    async def drain() -> None:
        for _ in pending:
            assert (await mesh.run(plan=plan)).state == state

    began = time.perf_counter()
    await asyncio.gather(*(drain() for _ in range(100)))
    return runs / (time.perf_counter() - began)


async def first_task_on_new_replica(cluster: Cluster, mesh: Mesh) -> float:
    """Seconds from when a new executor says that it is ready until it has been given a task."""
    known = {replica.id for replica in await mesh.replicas()}
    tasks = [{"id": f"t{n}", "capability": "wait", "params": {"ms": 60_000}} for n in range(40)]
    run = await mesh.start(plan={"tasks": tasks})

    async def placed() -> float:
        async for event in mesh.events(run.run_id):
            if event.event == "attempt_started" and event.data["replica"] not in known:
                break
        return time.perf_counter()

    placing = asyncio.create_task(placed())
    await asyncio.to_thread(cluster.add_executor, "default")
    ready = time.perf_counter()
    delay = await placing - ready
    await mesh.cancel(run.run_id)
    return max(0, delay)


async def measure(cluster: Cluster, runs: int) -> None:
    orchestrator = psutil.Process(cluster["orchestrator-1"].pid)
    quick, slow = one_task(), one_task(params={"ms": 100})
    async with cluster.connect() as mesh:
        one = await rate(mesh, slow, 400)
        delays = [await first_task_on_new_replica(cluster, mesh) for _ in range(3)]
        four = await rate(mesh, slow, 1600)
        print("| Measure | Result |\n|---|---|")
        speeds = f"{one:.0f} a second on one replica, {four:.0f} on four"
        print(f"| Tasks that wait 100 ms | {speeds}: {four / one:.2f}× |")
        print(f"| A new replica's first task | Within {max(delays):.2f} s of its being ready |")

        before = await rate(mesh, quick, 5000)
        await rate(mesh, one_task(approval=True), 10_000, "blocked")
        orchestrator.cpu_percent()
        await asyncio.sleep(10)
        idle = orchestrator.cpu_percent()
        after = await rate(mesh, quick, 5000)
        speeds = f"{after:.0f} new runs a second, against {before:.0f} without them"
        print(f"| 10,000 blocked runs | {idle:.1f}% of a core at rest; {speeds} |")

        executor = psutil.Process(cluster.replicas("executor")[0].pid)
        memory = {"An orchestrator": [], "An executor": []}
        for _ in range(5):
            await rate(mesh, quick, runs // 5)
            for sizes, process in zip(memory.values(), (orchestrator, executor), strict=True):
                sizes.append(str(process.memory_info().rss >> 20))
        for name, sizes in memory.items():
            print(f"| {name}'s MB after each fifth of {runs:,} runs | {', '.join(sizes)} |")


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--runs", type=int, default=100_000)
    count = cli.parse_args().runs
    with Cluster(
        replicas={"orchestrator": 1, "executor": 1},
        agents=[HERE / "agency_agents.py"],
        bucket=False,
    ) as local:
        asyncio.run(measure(local, count))
