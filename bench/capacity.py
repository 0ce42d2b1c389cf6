"""What a step costs each part of a cluster, and from that, what larger fleets of executors need."""

import asyncio
import re
import sys
from collections import Counter
from collections.abc import Awaitable
from pathlib import Path

import asyncpg
import httpx
import psutil

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))

import shapes  # noqa: E402
from cluster.local import Cluster  # noqa: E402
from peer_agency import chain_plan  # noqa: E402
from scale import one_task, rate  # noqa: E402

RUNS, QUOTA_CALLS, NEW_REPLICAS, REST_SECONDS = 5000, 500, 3, 15
FLEETS, SLOTS, TASK_SECONDS = (10, 100, 1000), 8, (1, 0.1)
JOURNAL = """SELECT count(*) AS appends, pg_total_relation_size('events')
        + pg_total_relation_size('runs') AS stored,
    pg_current_wal_lsn() - '0/0' AS logged,
    pg_snapshot_xmax(pg_current_snapshot())::text AS commits
    FROM events"""
ETCD = {
    "etcd writes": "etcd_server_proposals_committed_total",
    "etcd requests": "grpc_server_msg_received_total",
}


async def counters(cluster: Cluster) -> dict[str, float]:
    """Totals so far. CPU seconds go by each part's name."""
    postgres = psutil.Process(cluster["postgres"].pid)
    groups = {
        part: [psutil.Process(each.pid) for each in cluster.replicas(part)]
        for part in ("orchestrator", "executor")
    }
    groups["postgres"] = [postgres, *postgres.children()]
    # A process that has ended counts in its parent's times.
    found = {part: sum(sum(p.cpu_times()[:4]) for p in group) for part, group in groups.items()}
    database = await asyncpg.connect(cluster["postgres"].url)
    found |= {name: float(value) for name, value in (await database.fetchrow(JOURNAL)).items()}
    await database.close()
    metrics = httpx.get(f"{cluster['etcd'].status_url}/metrics", trust_env=False).text
    for name, metric in ETCD.items():
        found[name] = sum(map(float, re.findall(rf"^{metric}\S* (\S+)$", metrics, re.M)))
    return found


async def cost(cluster: Cluster, work: Awaitable[object], units: float) -> Counter[str]:
    before = await counters(cluster)
    await work
    return Counter({k: (v - before[k]) / units for k, v in (await counters(cluster)).items()})


async def measure(cluster: Cluster) -> None:
    def grow() -> None:
        for _ in range(NEW_REPLICAS):
            cluster.add_executor("default")

    chain, limited = (
        chain_plan(shapes.MANY_STEPS, 0),
        one_task(capability="call_limited", params={}),
    )
    async with cluster.connect() as mesh:
        await rate(mesh, chain, 200)
        step = await cost(cluster, rate(mesh, chain, RUNS), RUNS * shapes.MANY_STEPS)
        call = await cost(cluster, rate(mesh, limited, QUOTA_CALLS), QUOTA_CALLS)
    join = await cost(cluster, asyncio.to_thread(grow), NEW_REPLICAS)
    rest = await cost(cluster, asyncio.sleep(REST_SECONDS), REST_SECONDS)
    cpu = (f"{part} {step[part] * 1e6:.0f}" for part in ("orchestrator", "executor", "postgres"))
    measured = {
        "Microseconds of CPU for a step": ", ".join(cpu),
        "Journal appends for a step": f"{step['appends']:.2f}",
        "Appends in a commit, at full load": f"{step['appends'] / step['commits']:.0f}",
        "KB for a step": f"{step['stored'] / 1e3:.1f} stored, {step['logged'] / 1e3:.1f} of WAL",
        "etcd writes": f"{step['etcd writes']:.0f} for a step, {join['etcd writes']:.0f} for a "
        f"new replica, {call['etcd writes']:.1f} for a call under a quota",
        f"etcd requests at rest, with {1 + NEW_REPLICAS} executors": (
            f"{rest['etcd requests']:.1f} a second"
        ),
    }
    print("| Measured | Result |\n|---|---|")
    print(*(f"| {name} | {result} |" for name, result in measured.items()), sep="\n")
    print_needs(step)


def print_needs(step: Counter[str]) -> None:
    heads = "Calculated: executors", "A task takes", "Steps a second", "Orchestrator cores"
    print("", f"| {' | '.join(heads)} | PostgreSQL cores | WAL, MB a second |", sep="\n")
    print("|---" * 6 + "|")
    for seconds in TASK_SECONDS:
        for executors in FLEETS:
            steps = executors * SLOTS / seconds
            needs = step["orchestrator"], step["postgres"], step["logged"] / 1e6
            shown = " | ".join(f"{need * steps:.2f}" for need in needs)
            print(f"| {executors:,} | {seconds:g} s | {steps:,.0f} | {shown} |")


if __name__ == "__main__":
    replicas = {"orchestrator": 1, "executor": 1}
    with Cluster(replicas=replicas, agents=[HERE / "agency_agents.py"], bucket=False) as local:
        asyncio.run(measure(local))
