"""The TypeScript and Go examples against a real mesh, with mutual TLS and issued tokens."""

import asyncio
import base64
import json
import os
import secrets
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest
import trustme
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc

import agency
from cluster.processes import Process, free_port, listening, wait_until
from cluster.programs import require
from tests.languages.programs import (
    AGENCY,
    AGENTS,
    CLIENTS,
    TEAM,
    call,
    environment,
    result_of,
    server,
)
from tests.services.test_tracing import Receiver

pytestmark = [pytest.mark.xdist_group("languages"), pytest.mark.timeout(600)]

GOAL = "Add up the bill, split the bill and write the reminders"
AMOUNTS = [2**53 + 1, 10**30, 2]
PEOPLE = ["Zoë", "张伟 🧾"]
BILL = [f"amounts={json.dumps(AMOUNTS)}", f"people={json.dumps(PEOPLE, ensure_ascii=False)}"]
OUTPUTS = {
    "add_up": 1000000000000009007199254740995,
    "split_bill": [
        {"person": "Zoë", "amount": 500000000000004503599627370498},
        {"person": "张伟 🧾", "amount": 500000000000004503599627370497},
    ],
    "write_reminders": [
        "Zoë owes 500000000000004503599627370498",
        "张伟 🧾 owes 500000000000004503599627370497",
    ],
}


def certificates(folder):
    """As the Helm chart gives them: one name for every pod."""
    authority = trustme.CA()
    issued = authority.issue_cert("mesh")
    files = {"CA": authority.cert_pem, "CERT": issued.cert_chain_pems[0]}
    for name, pem in (files | {"KEY": issued.private_key_pem}).items():
        pem.write_to_path(folder / name)
    paths = {f"AGENCY_TLS_{name}": folder / name for name in ("CA", "CERT", "KEY")}
    return paths | {"AGENCY_TLS_SERVER_NAME": "mesh"}


@pytest.fixture(scope="module")
def mesh(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    collector, receiver = grpc.server(ThreadPoolExecutor(2)), Receiver()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(receiver, collector)
    port = collector.add_insecure_port("127.0.0.1:0")
    collector.start()
    env = environment(
        AGENCY_HOME=folder / "home",
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{port}",
        OTEL_BSP_SCHEDULE_DELAY=100,
        **certificates(folder),
    )
    with ExitStack() as stack:
        stack.callback(collector.stop, 0)
        command = [*AGENCY, "up", "--agents", TEAM, "--no-browser", "--console", "127.0.0.1:0"]
        up = stack.enter_context(server("mesh", command, folder, env))

        def token(*options):
            return result_of([*AGENCY, "token", "create", *options, "--json"], env)["token"]

        joined = env | {"AGENCY_SERVER": up.address}
        names = "add_up,split_bill,*_conformance_probe"
        (folder / "token").write_text(token("--role", "agent", "--names", names) + "\n")
        as_agent = joined | {"AGENCY_TOKEN_FILE": str(folder / "token")}
        agents = {
            name: stack.enter_context(server(name, AGENTS[name], folder, as_agent))
            for name in CLIENTS
        }
        as_user = joined | {"AGENCY_TOKEN": token("--role", "submit", "--name", "tester")}
        yield SimpleNamespace(
            admin=env, agent=as_agent, user=as_user, agents=agents, receiver=receiver, up=up
        )


@pytest.mark.parametrize("client", CLIENTS)
def test_big_integers_and_any_text_pass_through_three_languages_intact(mesh, client):
    run = result_of([*CLIENTS[client], GOAL, *BILL], mesh.user)
    assert (run["state"], run["outputs"]) == ("RUN_STATE_DONE", OUTPUTS)


def test_a_run_in_three_languages_is_one_connected_trace_under_the_clients_span(mesh):
    run = result_of([*CLIENTS["typescript"], GOAL, *BILL], mesh.user)

    def spans():
        return [pair for pair in mesh.receiver.spans if pair[1].trace_id.hex() == run["trace_id"]]

    def roots():
        known = {span.span_id for _, span in spans()}
        return [(name, span.name) for name, span in spans() if span.parent_span_id not in known]

    wanted = {
        ("typescript-agent", "execute add_up"),
        ("agency-executor", "execute write_reminders"),
    }
    wait_until(lambda: wanted <= {(name, span.name) for name, span in spans()}, "the agents", 30)
    wait_until(lambda: roots() == [("typescript-client", "submit")], "a single root", 30)
    # The Go agent exports nothing, so it appears as the orchestrator's span of its attempt.
    assert any("split_bill" in span.name for _, span in spans())


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_says_why_it_was_refused(mesh, client):
    done = call([*CLIENTS[client], GOAL, *BILL, "tip=3"], mesh.user)
    assert (done.returncode, done.stdout) == (2, "")
    assert "tip" in done.stderr


@pytest.mark.parametrize("language", CLIENTS)
def test_an_agent_exits_with_the_registrys_refusal(mesh, language):
    done = call(AGENTS[language], mesh.user)
    assert done.returncode == 2
    assert "may not call Register" in done.stderr


@pytest.mark.parametrize("language", CLIENTS)
def test_an_agent_turns_away_a_caller_without_a_certificate(mesh, language):
    bare = {k: v for k, v in mesh.admin.items() if k not in ("AGENCY_TLS_CERT", "AGENCY_TLS_KEY")}
    command = [*AGENCY, "conformance", mesh.agents[language].address, "--only", "exact_values"]
    assert [call(command, env).returncode for env in (mesh.admin, bare)] == [0, 1]


@pytest.mark.parametrize("language", CLIENTS)
async def test_an_attempt_runs_in_its_runs_trace_and_outlasts_sigterm(mesh, language, monkeypatch):
    for name, value in mesh.user.items():
        if name.startswith("AGENCY_"):
            monkeypatch.setenv(name, value)

    def sleeping(ms):
        task = {"id": "probe", "capability": f"{language}_conformance_probe"}
        return client.run(plan={"tasks": [task | {"params": {"sleep_ms": ms}}]})

    async with agency.connect() as client:
        slow = asyncio.create_task(sleeping(3000))
        while (await sleeping(0)).tasks[0].output["running"] < 2:
            assert not slow.done()
        await asyncio.to_thread(mesh.agents[language].restart)
        run = await slow
    assert (run.state, run.tasks[0].attempts) == ("done", 1)
    assert run.trace_id in run.tasks[0].output["traceparent"]


@pytest.mark.parametrize("language", CLIENTS)
def test_an_agent_does_not_listen_beyond_loopback_in_plain_text(built, language):
    done = call([*AGENTS[language], "--listen", "0.0.0.0:0"], environment())
    assert done.returncode == 2
    assert "needs TLS" in done.stderr


def test_grpcurl_starts_and_watches_a_run_by_reflection(mesh):
    def grpcurl(method, request):
        env = mesh.user
        options = ["-cacert", env["AGENCY_TLS_CA"], "-authority", "mesh", "-expand-headers"]
        header = "authorization: Bearer ${AGENCY_TOKEN}"
        target = [mesh.up.address, f"agency.v1.OrchestratorService/{method}"]
        command = [require("grpcurl"), *options, "-H", header, "-d", json.dumps(request), *target]
        done = call(command, env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    parameters = [dict(zip(("name", "text"), pair.split("="), strict=True)) for pair in BILL]
    started = json.loads(grpcurl("StartRun", {"goal": GOAL, "parameters": parameters}))
    request = {"run_id": started["run"]["run_id"]}
    assert grpcurl("WatchRun", request).count("TASK_STATE_DONE") == 3
    tasks = json.loads(grpcurl("GetRun", request))["run"]["tasks"]
    assert {
        t["task_id"]: json.loads(base64.b64decode(t["output"]["json"])) for t in tasks
    } == OUTPUTS


def test_the_python_and_go_executors_conform(built, tmp_path):
    def states(language):
        registry = f"127.0.0.1:{free_port()}"
        env = environment(
            AGENCY_HOME=tmp_path, AGENCY_SERVER=registry, AGENCY_TOKEN=secrets.token_hex(16)
        )
        with server(language, AGENTS[language], tmp_path, env, Process) as agent:
            command = [*AGENCY, "conformance", agent.address, "--listen", registry, "--json"]
            return {f["check"] for f in result_of(command, env) if f["state"] != "passed"}

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(states, ["python", "go"])) == [set(), {"kept_attempts", "stream"}]


@pytest.mark.parametrize("language", CLIENTS)
def test_an_idle_agent_still_takes_the_calls_that_were_on_their_way_at_sigterm(mesh, language):
    agent, signalled = mesh.agents[language], time.monotonic()
    os.kill(agent.pid, signal.SIGTERM)
    wait_until(lambda: not listening(agent.port), "it to stop listening")
    lingered = time.monotonic() - signalled
    wait_until(lambda: not agent.running, "it to exit")
    agent.start()
    assert lingered > 1
