"""`make chaos`: runs work on a local cluster while killing, freezing and restarting its parts."""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import asyncpg

from agency import AgencyError, Mesh, Run
from agency_services.orchestrator.core.apply import replay
from agency_services.orchestrator.v1.events_pb2 import Event, EventBatch
from cluster.isolation import run_isolation
from cluster.local import REPLICAS, Cluster
from cluster.processes import Process

AGENTS = Path(__file__).with_name("chaos_agents.py")
STORES = ("etcd", "postgres", "s3")
# Long enough to be given up for dead, and so to come back as a stale owner or executor.
_FREEZE_SECONDS = {"orchestrator": 10, "executor": 13}
_SETTLE_SECONDS = 120
_AT_ONCE = 50


@dataclass
class Outcome:
    states: Counter[str] = field(default_factory=Counter)
    effects: int = 0
    undone: int = 0
    repeated_starts: int = 0
    problems: list[str] = field(default_factory=list)


def faults(rng: random.Random, rounds: int, short: bool) -> list[tuple[str, str]]:
    kinds = [(verb, service) for service in REPLICAS for verb in ("kill", "freeze")]
    if short:
        kinds = [kind for kind in kinds if kind[0] == "kill" or kind[1] in _FREEZE_SECONDS]
    kinds += [("restart", store) for store in STORES]
    return [kind for _ in range(rounds) for kind in rng.sample(kinds, len(kinds))]


def strike(process: Process, verb: str, seconds: float) -> None:
    if verb == "freeze":
        process.freeze()
        time.sleep(seconds)
        process.thaw()
        return
    process.kill() if verb == "kill" else process.terminate(5)
    time.sleep(seconds)
    process.start()


async def submit(mesh: Mesh, number: int) -> str:
    """A start that was not accepted is repeated under the same request id, as a client would."""
    middle = ("charge", "pay", "upsert", "travel")[number % 4]
    tasks = [
        {"id": "pad", "capability": "pad", "params": {"size": 100_000 * (number % 5 == 0)}},
        {"id": "act", "capability": middle, "inputs": {"text": "pad"}},
        {"id": "publish", "capability": "publish", "inputs": {"number": "act"}},
    ]
    goal, plan = ("make a padded number", None) if number % 10 == 9 else ("", {"tasks": tasks})
    while True:
        try:
            started = await mesh.start(
                goal, plan=plan, params={"number": number}, request_id=str(number)
            )
            return started.run_id
        except AgencyError as error:
            print(f"run {number} was not accepted yet: {error}", file=sys.stderr)
            await asyncio.sleep(1)


async def shake(
    cluster: Cluster, rng: random.Random, runs: int, plan: Sequence[tuple[str, str]]
) -> list[Run]:
    """Each fault strikes in the middle of its share of the runs."""
    async with cluster.connect() as one, cluster.connect() as other:
        starts: list[asyncio.Task[str]] = []
        for index, (verb, target) in enumerate(plan):
            numbers = range(runs * index // len(plan), runs * (index + 1) // len(plan))
            process = cluster[target] if target in STORES else rng.choice(cluster.replicas(target))
            seconds = _FREEZE_SECONDS.get(target, 3) if verb == "freeze" else rng.uniform(0.5, 2)
            striking = None
            for number in numbers:
                starts.append(asyncio.create_task(submit((one, other)[number % 2], number)))
                if number == numbers[len(numbers) // 2]:
                    print(f"{verb} {process.name} for {seconds:.1f} s", file=sys.stderr)
                    striking = asyncio.create_task(
                        asyncio.to_thread(strike, process, verb, seconds)
                    )
                await asyncio.sleep(0.04)
            if striking:
                await striking
        slots = asyncio.Semaphore(_AT_ONCE)

        async def rest(start: asyncio.Task[str]) -> Run:
            async with slots:
                return await one.get(await start, wait=True)

        async with asyncio.timeout(_SETTLE_SECONDS + runs / 10):
            return await asyncio.gather(*map(rest, starts))


def check_endings(runs: Sequence[Run], complain: Callable[[str], None]) -> None:
    for number, run in enumerate(runs):
        if run.state == "done":
            if int(run.tasks[-1].output) != number:
                complain(f"run {run.run_id} gave {run.tasks[-1].output!r}, not {number}")
        elif run.state != "blocked" or {request.kind for request in run.waiting} != {"effect"}:
            complain(f"run {run.run_id} is {run.state}: {run.error or run.waiting[0].question}")


async def check_journal(
    url: str, starts: dict[tuple[str, str], list[float]], complain: Callable[[str], None]
) -> None:
    """A stale owner's write would leave a gap or an overlap in a run's events, or break replay."""
    database = await asyncpg.connect(url)
    rows = await database.fetch(
        "SELECT run_id, e.cursor, batch FROM events e JOIN runs ON number = run ORDER BY 1, 2"
    )
    await database.close()
    journals: dict[str, list[Event]] = defaultdict(list)
    for run_id, cursor, batch in rows:
        journals[run_id] += EventBatch.FromString(batch).events
        if len(journals[run_id]) != cursor:
            complain(f"run {run_id} has {len(journals[run_id])} events at cursor {cursor}")
    for run_id, events in journals.items():
        replay(events)
        done = [event for event in events if event.HasField("task_done")]
        if len(done) > len({event.task_id for event in done}):
            complain(f"run {run_id} finished a task twice")
        for event in done:
            if max(starts[run_id, event.task_id], default=0) > event.at_ms / 1000:
                complain(f"run {run_id} ran {event.task_id} again after it was committed")


def run_chaos(seed: int, runs: int, rounds: int, short: bool = False) -> Outcome:
    rng, outcome = random.Random(seed), Outcome()
    complain = outcome.problems.append
    with tempfile.NamedTemporaryFile("r") as ledger:
        replicas = dict.fromkeys(REPLICAS, 2)
        with Cluster(
            replicas=replicas, agents=[AGENTS], env={"CHAOS_LEDGER": ledger.name}
        ) as cluster:
            ended = asyncio.run(shake(cluster, rng, runs, faults(rng, rounds, short)))
            starts, effects = defaultdict(list), Counter[tuple[str, str]]()
            for event, run_id, task_id, _, at in map(str.split, ledger):
                if event == "start":
                    starts[run_id, task_id].append(float(at))
                else:
                    effects[run_id, task_id] += 1
                    outcome.undone += event == "undo"
            url = cluster["orchestrator-1"].env["AGENCY_DATABASE_URL"]
            asyncio.run(check_journal(url, starts, complain))
            for process in cluster.processes.values():
                if process.name not in STORES and "Traceback" in (log := process.log.read_text()):
                    complain(
                        f"{process.name} logged a fault: {log[log.index('Traceback') :][:3000]}"
                    )
    check_endings(ended, complain)
    for run in ended:
        held, released = effects[run.run_id, "act.1"], effects[run.run_id, "act.1:undo-1"]
        if run.state == "done" and held != released:
            complain(f"run {run.run_id} held {held} seats and released {released}")
    for (run_id, task_id), times in effects.items():
        if times > 1:
            complain(f"run {run_id} had the effect of {task_id} {times} times")
    outcome.states.update(run.state for run in ended)
    outcome.effects = len(effects)
    outcome.repeated_starts = sum(len(times) > 1 for times in starts.values())
    return outcome


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--seed", type=int, default=1)
    cli.add_argument("--runs", type=int, default=2000)
    cli.add_argument("--rounds", type=int, default=2, help="how often each kind of fault strikes")
    args = cli.parse_args()
    outcome = run_chaos(args.seed, args.runs, args.rounds)
    print(*run_isolation(outcome.problems.append), *outcome.problems[:20], sep="\n")
    print(
        f"{outcome.states['done']} runs done and {outcome.states['blocked']} blocked on an unknown "
        f"effect; {outcome.effects} effects, {outcome.undone} of them undos; "
        f"{outcome.repeated_starts} unfinished tasks started again; "
        f"{len(outcome.problems)} problems"
    )
    sys.exit(bool(outcome.problems))


if __name__ == "__main__":
    main()
