"""What steps, sleeping runs and kills cost. `python bench/steps.py [chain] [sleepers] [kills]`."""

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import agency
from agency import Context, ModelAgent, agent, tool
from agency.testing import FakeModel, ToolCall

_IDLE_SECONDS = 20


def _plan(capability: str, **params: Any) -> dict[str, Any]:
    return {"tasks": [{"id": capability, "capability": capability, "params": params}]}


async def _add_one(number: int) -> int:
    return number + 1


@agent(timeout=3600)
async def count_up(steps: int, ctx: Context) -> int:
    number = 0
    for _ in range(steps):
        number = await ctx.step("add", _add_one, number)
    await ctx.ask("go", "Go on?")
    return number


async def chain(home: Path, steps: int) -> None:
    """The second process replays the journal and the steps, and finishes the run."""
    for count in (steps // 4, steps // 2, steps):
        async with agency.connect(home=home, agents=[count_up], installed=False) as mesh:
            began, cpu = time.perf_counter(), time.process_time()
            run = await mesh.run(plan=_plan("count_up", steps=count))
            made = time.perf_counter() - began, time.process_time() - cpu
        async with agency.connect(home=home, agents=[count_up], installed=False) as mesh:
            began, cpu = time.perf_counter(), time.process_time()
            await mesh.answer(run.run_id, "yes")
            assert (await mesh.wait(run.run_id)).tasks[0].output == count
            resumed = time.perf_counter() - began, time.process_time() - cpu
        print(
            f"{count:,} steps: {made[0] / count * 1000:.2f} ms each ({made[1] / count * 1000:.2f} "
            f"of CPU); resumed in {resumed[0]:.2f} s ({resumed[1]:.2f} of CPU)"
        )


@agent(max_concurrency=64)
async def doze(until: datetime, ctx: Context) -> None:
    await ctx.sleep(until)


@contextmanager
def _standing_mesh(home: Path) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, "-m", "agency_cli", "up", "--agents", __file__, "--json"]
    command += ["--console", "127.0.0.1:0", "--no-browser"]
    environment = os.environ | {"AGENCY_HOME": str(home)}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as mesh:
        try:
            assert mesh.stdout and mesh.stdout.readline()
            yield mesh
        finally:
            mesh.terminate()


def _cpu_seconds(pid: int) -> float:
    """With all its descendants."""
    times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK") + sum(map(_cpu_seconds, children))


async def sleepers(home: Path, runs: int) -> None:
    until = datetime.now(UTC) + timedelta(seconds=3 * _IDLE_SECONDS + runs / 35)
    plan = _plan("doze", until=until.isoformat())
    with _standing_mesh(home) as process:
        async with agency.connect(home=home) as mesh:
            for _ in range(runs // 50):
                await asyncio.gather(*(mesh.start(plan=plan) for _ in range(50)))
            last = await mesh.start(plan=plan)
            while not (await mesh.get(last.run_id)).tasks[0].wake_at:
                await asyncio.sleep(1)
        await asyncio.sleep(2)
        before = _cpu_seconds(process.pid)
        print(f"Putting a run to sleep took {before / runs * 1000:.1f} ms of CPU")
        await asyncio.sleep(_IDLE_SECONDS)
        share = (_cpu_seconds(process.pid) - before) / _IDLE_SECONDS
        assert datetime.now(UTC) < until, "some woke while this was measured"
        print(f"{runs:,} sleeping runs use {share:.1%} of a core")
        process.kill()
    with _standing_mesh(home):
        async with agency.connect(home=home) as mesh:
            while await mesh.runs(state="running", limit=1):
                await asyncio.sleep(1)
            states = Counter(run.state for run in await mesh.runs(limit=runs + 1))
    print(f"After kill -9 and a restart: {dict(states)}")


def _take(step: str) -> None:
    with Path("steps.txt").open("a") as file:
        file.write(f"{step}\n")
    if len(Path("steps.txt").read_text().splitlines()) == int(os.environ["VICTIM"]):
        os.kill(os.getpid(), signal.SIGKILL)


@tool
def read_page(page: int) -> str:
    _take(f"read {page}")
    return f"Page {page}."


reader = ModelAgent("reader", prompt="Read every page.", tools=[read_page], cache=False)


def _reply(prompt: str) -> Any:
    _take(f"model {(page := prompt.count('Page '))}")
    return ToolCall("read_page", {"page": page}) if page < 10 else "The end."


async def _read() -> None:
    """One life of the process that `kills` kills."""
    FakeModel._made["fake:pages"] = FakeModel(_reply)
    async with agency.connect(home="home", agents=[reader], installed=False) as mesh:
        run = await mesh.run(plan=_plan("reader", text="Go."), model="fake:pages", request_id="1")
        calls = [e.data async for e in mesh.events(run.run_id) if e.event == "model_reply"]
    used = sum(call["context_length"] + call["completion_tokens"] for call in calls)
    print(json.dumps([run.state, len(calls), run.usage["tokens"] == used]))


def kills(folder: Path) -> None:
    """A model agent with 11 model calls and 10 reads gets SIGKILL in each of them in turn."""
    for victim in range(1, 22):
        (place := folder / str(victim)).mkdir()
        command, environment = (
            [sys.executable, __file__, "life"],
            os.environ | {"VICTIM": str(victim)},
        )
        lives = [subprocess.run(command, cwd=place, env=environment, stdout=-1) for _ in range(2)]
        assert lives[0].returncode == -signal.SIGKILL
        assert json.loads(lives[1].stdout) == ["done", 11, True]
        steps = Counter((place / "steps.txt").read_text().splitlines())
        print(f"killed in step {victim}: repeated {[s for s, n in steps.items() if n > 1]}")


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("cases", nargs="*", default=["chain", "sleepers", "kills"])
    cli.add_argument("--size", type=int, default=10_000)
    args = cli.parse_args()
    for case in args.cases:
        with tempfile.TemporaryDirectory() as folder:
            if case == "kills":
                kills(Path(folder))
            elif case == "life":
                asyncio.run(_read())
            else:
                asyncio.run({"chain": chain, "sleepers": sleepers}[case](Path(folder), args.size))


if __name__ == "__main__":
    main()
