"""Agency through its public client, with the journal synced and every output validated."""

import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import agency
import harness
import servers
import shapes
from agency._client.plan_files import load_plan
from harness import Args
from shapes import Output

HERE = Path(__file__).resolve().parent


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
def chain_plan(steps: int, sleep_ms: int) -> Any:
    return load_plan({"tasks": _line("s", [sleep_ms] * steps)})


@cache
def _steps(steps: int, sleep_ms: int) -> Any:
    params = {"steps": steps, "sleep_ms": sleep_ms}
    return load_plan({"tasks": [{"id": "line", "capability": "line", "params": params}]})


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
    def __init__(self, mesh: agency.Mesh, in_one_agent: bool) -> None:
        self.mesh, self.in_one_agent = mesh, in_one_agent

    async def chain(self, run_id: str, steps: int, sleep_ms: int) -> Output:
        if self.in_one_agent:
            return await self._run(run_id, _steps(steps, sleep_ms), "line")
        return await self._run(run_id, chain_plan(steps, sleep_ms), f"s{steps - 1}")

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
    with ExitStack() as stack:
        if args.trace:
            receiver = [sys.executable, str(HERE / "receiver.py"), str(args.port)]
            stack.enter_context(servers.serve(receiver, args.port, directory))
            os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{args.port}"
        yield stack.enter_context(_store(args, directory))


@contextmanager
def _store(args: Args, directory: Path) -> Iterator[str]:
    if args.store == "sqlite":
        yield str(directory / "home")
        return
    if args.store == "up":
        os.environ["AGENCY_HOME"] = str(directory / "home")
        address, agents = f"{servers.HOST}:{args.port}", str(HERE / "agency_agents.py")
        up = [sys.executable, "-m", "agency_cli", "up", "--listen", address, "--agents", agents]
        with servers.serve([*up, "--console", f"{servers.HOST}:0"], args.port, directory):
            servers.wait_until(["test", "-s", str(directory / "home/address")])
            yield address
        return
    sys.path.append(str(HERE.parent))
    from cluster.local import Cluster

    env = {"PEERS_API": args.api}
    replicas = {"orchestrator": args.orchestrators, "executor": args.executors}
    if args.shape == "crash":
        env["PEERS_JOURNAL"] = str(directory / "journal")
        replicas = {"orchestrator": 2, "executor": 2}
    os.environ |= env
    with Cluster(
        replicas=replicas, agents=[HERE / "agency_agents.py"], env=env, bucket=False
    ) as cluster:
        os.environ["AGENCY_TOKEN"] = cluster.token
        if args.victim == "orchestrator":
            harness.choose_victim = partial(_owners_pid, cluster)
        yield cluster.address


def _owners_pid(cluster: Any, executor_pid: int) -> int:
    """The crash shape has one run, and its owner is the orchestrator that logged its start."""
    return next(
        each.pid for each in cluster.replicas("orchestrator") if "is running" in each.output()
    )


@asynccontextmanager
async def connect(args: Args) -> AsyncIterator[Agency]:
    if args.store != "sqlite":
        connecting = agency.connect(args.address)
    else:
        os.environ["PEERS_API"] = args.api
        connecting = agency.connect(
            home=args.address, agents=[HERE / "agency_agents.py"], installed=False
        )
    async with connecting as mesh:
        yield Agency(mesh, args.steps)


if __name__ == "__main__":
    cli = harness.parser()
    cli.add_argument("--store", choices=["sqlite", "up", "cluster"], default="sqlite")
    cli.add_argument("--api", choices=["async", "sync"], default="async")
    cli.add_argument("--orchestrators", type=int, default=1, help="cluster: replicas")
    cli.add_argument("--executors", type=int, default=1, help="cluster: replicas")
    cli.add_argument(
        "--victim",
        choices=["executor", "orchestrator"],
        default="executor",
        help="crash: whom to kill",
    )
    cli.add_argument("--steps", action="store_true", help="chain: as ctx.step calls in one agent")
    cli.add_argument("--trace", action="store_true", help="export every span over OTLP")
    args = cli.parse_args()
    harness.main("agency-mesh", args, backend, connect, standby=args.store == "cluster")
