"""Every service in its own process, on etcd, PostgreSQL and S3. The tests share one cluster."""

import asyncio
import hashlib
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import psutil
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc

from agency.errors import NotFound
from agency.v1.orchestrator_pb2 import CollectGarbageRequest
from agency.v1.registry_pb2 import ListReplicasRequest
from cluster.local import Cluster
from cluster.processes import wait_until
from cluster.programs import ROOT, require
from cluster.stores import PROGRAMS
from tests.cluster import team
from tests.plans import plan, task
from tests.services.test_tracing import Receiver, agency

GOAL = "Find unusual month-on-month and year-on-year swings in sales and write a report with charts"
SALES = ["describe/describer", "sales/analyzer", "sales/reporter", "audit/auditor"]


@pytest.fixture(scope="module")
def receiver():
    server, receiver = grpc.server(ThreadPoolExecutor(2)), Receiver()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(receiver, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    receiver.variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
        "OTEL_BSP_SCHEDULE_DELAY": "500",
    }
    yield receiver
    server.stop(0)


@pytest.fixture(scope="module")
def cluster(receiver, tmp_path_factory):
    for program in (*PROGRAMS, "pgbouncer"):
        require(program)
    sales = tmp_path_factory.mktemp("agents") / "sales_team.py"
    modules = [name.replace("/", ".") for name in SALES]
    sales.write_text("".join(f"from agency_teams.{name} import *\n" for name in modules))
    files = [sales, team.__file__]
    with Cluster(
        replicas={"registry": 2}, agents=files, pooled=True, env=receiver.variables
    ) as cluster:
        yield cluster


@pytest.fixture
async def mesh(cluster):
    async with cluster.connect() as client:
        yield client
    for wait in (False, True):
        for process in cluster.processes.values():
            process.start(wait=wait)


class Visited:
    """A tool's own server. It keeps each caller until `leave` is set, and a moment more."""

    def __init__(self):
        self.arrivals, self.leave = asyncio.Queue(), asyncio.Event()
        self.visits = self.present = self.most = 0

    async def receive(self, reader, writer):
        self.visits, self.present = self.visits + 1, self.present + 1
        self.most = max(self.most, self.present)
        self.arrivals.put_nowait(int(await reader.readline()))
        ends = [asyncio.create_task(each) for each in (reader.read(), self._work())]
        for pending in (await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED))[1]:
            pending.cancel()
        self.present -= 1
        writer.close()

    async def _work(self):
        await self.leave.wait()
        await asyncio.sleep(0.1)


@pytest.fixture
async def server():
    visited = Visited()
    async with await asyncio.start_server(visited.receive, "127.0.0.1") as listening:
        visited.port = listening.sockets[0].getsockname()[1]
        yield visited
        visited.leave.set()


def visits(server, count):
    each = task(team.visit_in_turn, params={"port": server.port}, for_each={"number": "count_to"})
    return plan(task(team.count_to, params={"end": count}), each)


async def listed(mesh):
    connection = mesh.connection
    found = await connection.call(connection.registry.ListReplicas, ListReplicasRequest())
    return {replica.address for replica in found.replicas}


def test_the_sales_report_has_the_same_figures_as_embedded_and_one_trace(
    cluster, receiver, monkeypatch
):
    subprocess.run([sys.executable, "-m", "agency_teams.sales.demo", "sales.csv"], check=True)
    embedded, _ = agency("run", GOAL, "-i", "sales.csv", "--out", "embedded")
    for name, value in (cluster.variables | receiver.variables).items():
        monkeypatch.setenv(name, value)
    run, _ = agency("run", GOAL, "-i", "sales.csv", "--out", "cluster")
    assert (embedded["state"], run["state"]) == ("done", "done")
    here, there = (
        json.loads(Path(out, "facts.json").read_text()) for out in ("embedded", "cluster")
    )
    assert len(here["sheet"]["facts"]) > 10
    assert here["sheet"]["facts"] == there["sheet"]["facts"]

    def traced():
        return {name for name, span in receiver.spans if span.trace_id.hex() == run["trace_id"]}

    services = "client orchestrator planner registry executor verifier workspace"
    wait_until(lambda: traced() == {f"agency-{name}" for name in services.split()}, "spans", 30)


async def test_a_200_mb_output_passes_by_reference_and_stays_out_of_etcd_and_the_journal(
    cluster, mesh
):
    steps = (
        task(team.produce, params={"megabytes": 200}),
        task(team.digest, inputs={"text": "produce"}),
    )
    run = await mesh.run(plan=plan(*steps))
    assert run.task("digest").output == hashlib.sha256(b"0123456789" * 20_000_000).hexdigest()
    assert run.task("produce").output["size"] > 200_000_000
    database = cluster["postgres"]
    assert (
        int(database.run("psql", "-Atc", "SELECT max(length(batch)) FROM events", database.url))
        < 1e6
    )
    command = [require("etcdctl"), "--endpoints", cluster["etcd"].address, "get", "--prefix", ""]
    keys = subprocess.run([*command, "--keys-only"], capture_output=True, text=True).stdout.split()
    assert {key.split("/")[2] for key in keys} - {"quotas"} == {"entries"}


async def test_running_tasks_survive_the_death_of_every_orchestrator(cluster, mesh, server):
    started = await mesh.start(plan=plan(task(team.visit, params={"port": server.port})))
    await server.arrivals.get()
    for orchestrator in cluster.replicas("orchestrator"):
        orchestrator.kill()
    await asyncio.to_thread(cluster["orchestrator-2"].start)
    server.leave.set()
    run = await mesh.wait(started.run_id)
    assert (run.state, run.task("visit").attempts, server.visits) == ("done", 1, 1)


async def test_in_an_outage_of_etcd_runs_go_on_and_only_grants_wait(cluster, mesh, server):
    executors = {each.address for each in cluster.replicas("executor")}
    while await listed(mesh) != executors:
        await asyncio.sleep(0.1)
    server.leave.set()
    cluster["etcd"].kill()
    waiting = await mesh.start(plan=visits(server, 3))
    free = await mesh.run(plan=plan(task(team.visit, params={"port": server.port})))
    assert (free.state, server.visits, await listed(mesh)) == ("done", 1, executors)
    await asyncio.to_thread(cluster["etcd"].start)
    run = await mesh.wait(waiting.run_id)
    assert (run.state, server.visits, await listed(mesh)) == ("done", 4, executors)


async def test_a_quota_of_two_holds_over_six_replicas_when_a_holder_is_killed(
    cluster, mesh, server
):
    added = [cluster.add_executor("caller", wait=False) for _ in range(4)]
    for executor in added:
        await asyncio.to_thread(executor.start)
    callers = {each.pid: each for each in cluster.replicas("executor-caller")}
    started = await mesh.start(plan=visits(server, 24))
    holders = [await server.arrivals.get() for _ in range(2)]
    callers[holders[0]].kill()
    server.leave.set()
    run = await mesh.wait(started.run_id)
    assert (run.state, server.most, len(callers)) == ("done", 2, 6)
    # The new replicas got work over connections that were open before they came.
    assert set(run.task("visit_in_turn").output) == callers.keys() - {holders[0]}


async def test_collection_removes_ended_runs_and_their_objects(mesh):
    run = await mesh.run(plan=plan(task(team.produce, params={"megabytes": 1})))
    stored, connection = run.task("produce").output["object"], mesh.connection
    await mesh.workspace().locate(stored)
    request = CollectGarbageRequest(older_than_ms=0, grace_ms=0)
    with pytest.raises(NotFound, match="no object"):
        for _ in range(50):  # the bucket's times are whole seconds, so the newest is spared a while
            await connection.call(connection.orchestrator.CollectGarbage, request)
            await mesh.workspace().locate(stored)
            await asyncio.sleep(0.2)
    assert await mesh.runs() == []


def test_the_command_prints_what_to_export_and_leaves_nothing_running():
    for program in (*PROGRAMS, "pgbouncer"):
        require(program)
    options = ["--agents", team.__file__, "--role", "cleaner", "--executor", "1"]
    command = [sys.executable, "-m", "cluster", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as launcher:
        try:
            exports = launcher.stdout.readline() + launcher.stdout.readline()
            script = f"{exports}{sys.executable} -m agency_cli agents"
            shown = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
            family = psutil.Process(launcher.pid).children(recursive=True)
        finally:
            launcher.send_signal(signal.SIGINT)
    assert ("digest" in shown, "produce" in shown, launcher.returncode) == (True, False, 0)
    assert len(family) >= 10
    assert [each for each in family if each.is_running()] == []
