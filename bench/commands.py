"""Times whole commands beside the last release, follow-ups, planning, replay and an idle mesh."""

import argparse
import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

import agency
from agency_services.orchestrator.core.apply import replay
from agency_services.orchestrator.core.graph import compiled
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from agency_services.orchestrator.v1.events_pb2 import EventBatch
from follow_ups import follow_up_seconds
from tables import GOAL, timed

AGENCY = str(Path(sys.executable).with_name("agency"))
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


def beside(released: str, folder: Path, words: list[object], rounds: int = 5) -> str:
    """Each version has a home of its own, and "RUN" stands for the newest run in it."""
    seconds: dict[str, list[float]] = {AGENCY: [], released: []}
    for _ in range(rounds):
        for number, (program, taken) in enumerate(seconds.items()):
            (own := folder / str(number)).mkdir(exist_ok=True)
            line = [program, *words]
            if "RUN" in line:
                listed = timed([program, "runs", "--json"], own)[-1]
                line[line.index("RUN")] = json.loads(listed)[0]["run_id"]
            if words[0] == "run":
                shutil.rmtree(own / "home", ignore_errors=True)  # so that nothing is cached
            taken.append(timed(line, own)[0])
    ours, theirs = map(statistics.median, seconds.values())
    return f"{ours:.2f} s | {ours / theirs:.2f}×"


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
        [AGENCY, "up", "--console", "127.0.0.1:0", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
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
    cli.add_argument("--released", required=True, help="the `agency` of the last release")
    args = cli.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["AGENCY_HOME"] = home
        sales = (args.sales or Path(home, "demo.csv")).absolute()
        if not args.sales:
            subprocess.run([AGENCY, "demo", sales], check=True, capture_output=True)
        command = partial(beside, args.released, Path(home))
        report = ["run", GOAL, "-i", sales, "--out", "out"]
        rows = {f"`{sales.name}` to an audited report, whole command": command(report)}
        for words in ["runs"], ["show", "RUN"], ["why", "RUN"], ["--help"]:
            rows[f"`agency {words[0]}`"] = command(words)
        for interface in "Python", "the console":
            seconds = asyncio.run(follow_up_seconds(sales, interface))
            rows[f"A follow-up on that file, through {interface}"] = f"{seconds:.2f} s |"
        first, later = asyncio.run(planning(home))
        memory, cpu = idle()
        rows |= {
            "Planning by words over 1,000 agents": f"{later:.3f} s; at first {first:.2f} s |",
            "Replaying a 10,000-task run": f"{asyncio.run(replaying(home)):.2f} s |",
            "An idle `agency up`": f"{memory:.0f} MB, {cpu:.1f}% of a core |",
        }
    print("| Work | Takes | Time, against the last release |\n|---|---|---|")
    print(*(f"| {work} | {cells} |" for work, cells in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
