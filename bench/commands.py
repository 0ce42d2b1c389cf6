"""Times whole commands, planning among many agents, replay and an idle service."""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

import agency
from agency_services.orchestrator.core.apply import replay
from agency_services.orchestrator.core.graph import compiled
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from agency_services.orchestrator.v1.events_pb2 import EventBatch

AGENCY = str(Path(sys.executable).with_name("agency"))
GOAL = "Find unusual month-on-month and year-on-year swings in sales and write a report with charts"
VERBS = [
    "count",
    "sort",
    "label",
    "merge",
    "split",
    "rank",
    "weigh",
    "trace",
    "index",
    "round",
    "tally",
    "group",
    "scan",
    "stamp",
    "file",
]
NOUNS = [
    "parcels",
    "tickets",
    "crates",
    "sensors",
    "lockers",
    "permits",
    "routes",
    "shifts",
    "meters",
    "badges",
]
PLACES = ["north", "south", "east", "west", "harbour", "airport", "depot"]


def median_seconds(work: Callable[[], object], rounds: int = 5) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(rounds))


def command(*arguments: object) -> float:
    line = [AGENCY, *map(str, arguments)]
    return median_seconds(lambda: subprocess.run(line, check=True, capture_output=True))


async def nothing() -> None:
    pass


async def planning(home: str) -> tuple[float, float]:
    """The first goal, which builds the planner's index, and the median of later ones."""
    goals = [f"{v} the {p} {n}" for v in VERBS for n in NOUNS for p in PLACES][:1000]
    agents = [
        agency.agent(name=f"agent_{number}", description=goal, examples=[goal])(nothing)
        for number, goal in enumerate(goals)
    ]
    async with agency.connect(home=home, agents=agents, installed=False) as mesh:
        seconds = []
        for number in range(0, 1000, 90):
            began = time.perf_counter()
            plan = await mesh.plan(goals[number])
            seconds.append(time.perf_counter() - began)
            assert [task.capability for task in plan.tasks] == [f"agent_{number}"]
    return seconds[0], statistics.median(seconds[1:])


async def replaying(home: str) -> float:
    tasks = [
        {"id": f"t{n}", "capability": "nothing", "after": [f"t{n // 2}"] * bool(n)}
        for n in range(10_000)
    ]
    async with agency.connect(home=home, agents=[agency.agent(nothing)], installed=False) as mesh:
        run = await mesh.run(plan={"tasks": tasks})
    compiled.clear()  # as in a new owner
    journal, began = SqliteJournal(Path(home), ""), time.perf_counter()
    batches = await journal.read(run.run_id)
    state = replay(event for _, batch in batches for event in EventBatch.FromString(batch).events)
    seconds = time.perf_counter() - began
    await journal.close()
    assert state.ended
    return seconds


def idle() -> tuple[float, float]:
    """MB and percent of a core for `agency up`, which holds every service and team."""
    with subprocess.Popen(
        [AGENCY, "up", "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as up:
        up.stdout.readline()
        process = psutil.Process(up.pid)
        time.sleep(2)
        figures = process.cpu_percent(10), process.memory_info().rss / 2**20
        up.terminate()
    return figures[1], figures[0]


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--sales", type=Path, help="a sales file; by default the demo's")
    sales = cli.parse_args().sales
    with tempfile.TemporaryDirectory() as home:
        os.environ["AGENCY_HOME"] = home
        if sales is None:
            demo = [
                sys.executable,
                "-m",
                "agency_teams.sales.demo",
                sales := Path(home, "demo.csv"),
            ]
            subprocess.run(demo, check=True, capture_output=True)
        report = command("run", GOAL, "-i", sales, "--out", Path(home, "out"))
        first, later = asyncio.run(planning(home))
        memory, cpu = idle()
        rows = {
            f"`{sales.name}` to an audited report, whole command": f"{report:.2f} s",
            "`agency --help`": f"{command('--help'):.2f} s",
            "`agency runs`": f"{command('runs'):.2f} s",
            "Planning without a model over 1,000 agents": f"{later:.3f} s; the first {first:.2f} s",
            "Replaying a 10,000-task run": f"{asyncio.run(replaying(home)):.2f} s",
            "An idle `agency up`": f"{memory:.0f} MB, {cpu:.1f}% of a core",
        }
    print("| Work | Takes |\n|---|---|", *(f"| {k} | {v} |" for k, v in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
