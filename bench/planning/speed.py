"""Time the planner without a model over many agents: `python bench/planning/speed.py`."""

import argparse
import asyncio
import json
import random
import statistics
import time

from agency._agents.loading import installed_agents
from agency._client.home import Home
from agency.v1.plan_pb2 import Input
from agency.v1.planner_pb2 import CreatePlanRequest
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency.v1.values_pb2 import Reference
from agency_registry.store import MemoryStore
from agency_services.executor.registration import Registration
from agency_services.process import Process

GOAL = "Find unusual month-on-month and year-on-year swings in sales and write a report with charts"
VERBS = ["score", "label", "extract", "convert", "count", "rank", "merge", "clean"]
CHAIN = 5


def made_up_specs(count: int) -> list[AgentSpec]:
    """Chains of five agents, each with its own words, kinds and schemas."""
    chance = random.Random(0)

    def noun() -> str:
        return "".join(chance.choice("bdfgklmnprtvz") + chance.choice("aiou") for _ in range(3))

    specs = []
    for number in range(count):
        verb, thing, other = chance.choice(VERBS), noun(), noun()
        source = {"type": "string"} | ({"x-kind": f"k{number - 1}"} if number % CHAIN else {})
        fields = {"source": source, other: {"type": "integer", "default": 1}}
        takes = {"type": "object", "properties": fields, "required": ["source"]}
        specs.append(
            AgentSpec(
                name=f"{verb}_{thing}",
                capability=f"{verb}_{thing}",
                role="many",
                description=f"{verb.title()} each {thing} in the data, by its {other}.",
                examples=[f"{verb} the {thing}", f"which {thing} has the most {other}?"],
                input_schema=json.dumps(takes).encode(),
                output_schema=json.dumps({"type": "string", "x-kind": f"k{number}"}).encode(),
                deliverables=["report.md"] if number % CHAIN == CHAIN - 1 else [],
            )
        )
    return specs


async def measure(count: int, pause: float) -> None:
    installed = [agent.spec for agent in installed_agents()]
    specs = [*installed, *made_up_specs(count - len(installed))]
    process = Process(Home().token())
    address = process.server.listen("127.0.0.1:0")
    process.add_registry(MemoryStore())
    process.add_planner(address)
    await process.start()
    mesh = process.connections[address]
    replica = Replica(id="many", address=address, role="many", agents=specs)
    registration = Registration(replica, lambda: mesh)
    await registration.listed
    await asyncio.sleep(pause)
    table = Reference(object="sha256:" + "0" * 64, name="data.csv", size=1)
    request, times = CreatePlanRequest(goal=GOAL, inputs=[Input(file=table)]), []
    for _ in range(21):
        began, used = time.perf_counter(), time.process_time()
        await mesh.call(mesh.planner.CreatePlan, request, patience=5)
        times.append((time.perf_counter() - began, time.process_time() - used))
    print(f"{len(specs):,} agents, {pause:g} s after they registered")
    for clock, (first, *later) in zip(("wall", "CPU"), zip(*times, strict=True), strict=True):
        median = statistics.median(later)
        print(f"{clock}: first goal {first * 1000:.0f} ms, then {median * 1000:.0f} ms (median)")
    registration.close()
    await process.stop()


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--agents", type=int, default=1000)
    options.add_argument("--pause", type=float, default=5, help="seconds before the first goal")
    given = options.parse_args()
    asyncio.run(measure(given.agents, given.pause))
