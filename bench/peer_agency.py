"""Agency through its public client, with the journal synced and every output validated."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import agency
import harness
import shapes
from agency.plans import load_plan
from agency_agents import AGENTS
from harness import Args
from shapes import Output


def _line(prefix: str, sleeps: list[int]) -> list[dict[str, Any]]:
    return [
        {
            "id": f"{prefix}{i}",
            "capability": "step",
            "params": {"name": f"{prefix}{i}", "sleep_ms": sleep_ms},
            "inputs": {"upstream": [f"{prefix}{i - 1}"] if i else []},
        }
        for i, sleep_ms in enumerate(sleeps)
    ]


def _join(upstream: str | list[str]) -> dict[str, Any]:
    inputs = {"upstream": upstream}
    return {"id": "join", "capability": "step", "params": {"name": "join"}, "inputs": inputs}


@cache
def _chain(steps: int, sleep_ms: int) -> Any:
    return load_plan({"tasks": _line("s", [sleep_ms] * steps)})


@cache
def _fanout(width: int) -> Any:
    root = {"id": "root", "capability": "scatter", "params": {"width": width}}
    part = {
        "id": "part",
        "capability": "part",
        "inputs": {"upstream": "root.output"},
        "for_each": {"index": "root.indexes"},
    }
    return load_plan({"tasks": [root, part, _join("part")]})


@cache
def _skew() -> Any:
    lines = [_line(key, sleeps) for key, sleeps in shapes.SKEW_MS.items()]
    ends = [line[-1]["id"] for line in lines]
    return load_plan({"tasks": [*(task for line in lines for task in line), _join(ends)]})


class Agency:
    def __init__(self, mesh: agency.Mesh) -> None:
        self.mesh = mesh

    async def chain(self, run_id: str, steps: int, sleep_ms: int) -> Output:
        return await self._run(run_id, _chain(steps, sleep_ms), f"s{steps - 1}")

    async def fanout(self, run_id: str, width: int) -> Output:
        return await self._run(run_id, _fanout(width), "join")

    async def skew(self, run_id: str) -> Output:
        return await self._run(run_id, _skew(), "join")

    async def resume(self, run_id: str) -> None:
        await self.chain(run_id, shapes.CRASH_STEPS, shapes.CRASH_STEP_MS)

    async def _run(self, run_id: str, plan: Any, last: str) -> Output:
        run = await self.mesh.run(plan=plan, request_id=run_id)
        assert run.state == "done", run
        output: Output = run.task(last).output
        return output


@contextmanager
def backend(args: Args, directory: Path) -> Iterator[str]:
    yield str(directory / "home")


@asynccontextmanager
async def connect(args: Args) -> AsyncIterator[Agency]:
    async with agency.connect(home=args.address, agents=AGENTS[args.api], installed=False) as mesh:
        yield Agency(mesh)


if __name__ == "__main__":
    cli = harness.parser()
    cli.add_argument("--store", choices=["sqlite"], default="sqlite")
    cli.add_argument("--api", choices=["async", "sync"], default="async")
    harness.main("agency-mesh", cli.parse_args(), backend, connect, standby=False)
