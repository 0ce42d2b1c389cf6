"""What a submit token can and cannot make `agency up` do, and what it leaves behind."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import grpc
import pytest
import yaml
from aiosmtpd.smtp import AuthResult
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc

import agency
from agency import File
from agency._client.home import Home
from agency._client.mesh import Mesh
from agency.errors import NotAllowed, Refused
from agency.v1.workspace_pb2 import LocateObjectRequest, PutLocalFileRequest
from cluster.fixtures import running
from cluster.processes import free_port
from cluster.stores import Postgres
from tests.kit.tools import servers
from tests.models.server import ScriptedServer, Status
from tests.security.meshes import TEAM, issue, process
from tests.services.test_tracing import Receiver

PLANTED = {
    "database": "planted-database-password",
    "smtp": "planted-smtp-password",
    "model": "planted-model-key",
    "service": "planted-service-key",
}
AGENTS = """
from agency import ModelAgent, agent
from agency_kit.tools import http

name_it = ModelAgent("name_it", prompt="Name the text.", input={"text": str}, output=str)

@agent(tools=http.TOOLS)
def fetch(url: str) -> str:
    return http.get(url).json()
"""


@pytest.fixture(scope="module")
def standing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("standing")
    with ExitStack() as stack:
        listed, unlisted = (stack.enter_context(servers.site()) for _ in range(2))
        model = stack.enter_context(ScriptedServer())
        mailbox = stack.enter_context(
            servers.smtp(
                auth_require_tls=False,
                authenticator=lambda *_: AuthResult(
                    success=False, handled=False, message=f"535 {PLANTED['smtp']} is wrong"
                ),
            )
        )
        collector, receiver = grpc.server(ThreadPoolExecutor(2)), Receiver()
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(receiver, collector)
        otlp = collector.add_insecure_port("127.0.0.1:0")
        collector.start()
        stack.callback(collector.stop, 0)
        database = stack.enter_context(running("postgres", Postgres))
        service = {"url": f"{listed.url}/crm", "bearer": "${CRM_TOKEN}", "users": ["*"]}
        settings = {
            "http": {"allow": [f"{listed.url}/open"], "services": {"crm": service}},
            "connections": {"allowed_hosts": [database.address], "private": database.url},
            "mail": {"from": "agency@example.com"},
            "models": {
                "default": "local:scripted",
                "servers": {"local": {"url": model.url, "api_key": "${MODEL_KEY}"}},
            },
        }
        (folder / "agency.yaml").write_text(yaml.safe_dump(settings))
        (folder / "more.py").write_text(AGENTS)
        env = {
            "AGENCY_LOG": "debug",
            "AGENCY_SMTP_URL": f"smtp://clerk:{PLANTED['smtp']}@{mailbox.address}",
            "MODEL_KEY": PLANTED["model"],
            "CRM_TOKEN": PLANTED["service"],
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{otlp}",
            "OTEL_BSP_SCHEDULE_DELAY": "50",
        }
        arguments = ["up", "--agents", TEAM, "--agents", "more.py"]
        up = stack.enter_context(process("up", arguments, free_port(), folder, env))
        yield SimpleNamespace(
            up=up,
            home=Home(folder / "up-home"),
            listed=listed,
            unlisted=unlisted,
            model=model,
            database=database,
            spans=receiver.spans,
        )


@pytest.fixture
async def owner(standing):
    async with agency.connect(home=standing.home.path) as mesh:
        yield mesh


@pytest.fixture
async def visitor(owner):
    return Mesh(owner.connection.with_token(await issue(owner, "submit")))


async def call(mesh, capability, inputs=None, retries=0, **params):
    task = {"id": "it", "capability": capability, "params": params, "retries": retries}
    return await mesh.run(plan={"tasks": [task]}, inputs=inputs)


def failure(run):
    assert run.state == "failed"
    return run.message.error.message


@pytest.mark.parametrize("capability", ["call_api", "fetch"])
async def test_a_url_off_the_allow_list_is_not_fetched_even_by_redirect(
    standing, visitor, capability
):
    listed, unlisted = standing.listed, standing.unlisted
    unlisted.on("/", "private")
    listed.on("/open/page", "public")
    listed.on("/open/away", status=302, Location=f"{unlisted.url}/")
    listed.on("/open/aside", status=307, Location="/closed")
    run = await call(visitor, capability, url=f"{listed.url}/open/page")
    assert await visitor.output(run, "it") == "public"
    paths = ["/open/away", "/open/aside", "/open/../closed", "/open/%2e%2e/closed"]
    for url in [unlisted.url, *(listed.url + path for path in paths)]:
        assert "allow-list" in failure(await call(visitor, capability, url=url)), url
    assert unlisted.seen == []
    assert not [request for request in listed.seen if "closed" in request.path]


async def test_a_client_cannot_make_the_mesh_read_a_local_path(owner, visitor, tmp_path):
    secret, shop = tmp_path / "secret.txt", tmp_path / "shop.db"
    secret.write_text("private")
    with closing(sqlite3.connect(shop)) as db:
        db.executescript("CREATE TABLE t (x); INSERT INTO t VALUES ('private')")
    assert "not an http" in failure(await call(visitor, "fetch", url=secret.as_uri()))
    by_url = {"database": agency.Database(database=f"sqlite:///{shop}")}
    assert "its own files" in failure(await call(visitor, "run_sql", by_url, query="TABLE t"))
    uploaded = {"database": shop}
    assert (await call(visitor, "run_sql", uploaded, query="SELECT x FROM t")).state == "done"
    for query in f"ATTACH '{shop}' AS other", f"SELECT * FROM read_text('{secret}')":
        assert (await call(visitor, "run_sql", uploaded, query=query)).state == "failed"
    reference = File.from_path(secret).reference()
    for mesh in visitor.connection, owner.connection:
        with pytest.raises(NotAllowed):
            named = PutLocalFileRequest(reference=reference, path=str(secret))
            await mesh.call(mesh.workspace.PutLocalFile, named)
    mesh, stored = visitor.connection, LocateObjectRequest(object=File.from_path(shop).object)
    assert (await mesh.call(mesh.workspace.LocateObject, stored)).path == ""


async def test_a_submitter_reaches_only_the_databases_that_are_open_to_them(standing, visitor):
    unlisted = f"postgresql://clerk@127.0.0.1:{standing.unlisted.server_port}/shop"
    for database, message in ("@private", "that you may use"), (unlisted, "may not connect"):
        run = await call(visitor, "run_sql", {"database": database}, query="SELECT 1")
        assert message in failure(run)


async def test_a_planted_secret_is_in_no_log_span_journal_row_or_error(
    standing, owner, visitor, eventually
):
    url = f"postgresql://nobody:{PLANTED['database']}@{standing.database.address}/shop"
    standing.model.follow(lambda _: Status(401, f"{PLANTED['model']} is not a valid key"))
    standing.listed.on("/crm/people", f"{PLANTED['service']} has expired", status=401)
    variables = ["AGENCY_SMTP_URL", "MODEL_KEY", "CRM_TOKEN"]
    letter = {
        "sender": "agency@example.com",
        "to": ["ana@example.com"],
        "subject": "Figures",
        "text": "Attached.",
    }
    mailing = await call(visitor, "send_mail", letter=letter)
    await owner.approve(mailing.run_id)
    runs = [
        await visitor.get(mailing.run_id, wait=True),
        await call(visitor, "run_sql", {"database": url}, query="SELECT 1"),
        await call(visitor, "name_it", text="a text"),
        await call(visitor, "call_api", url="@crm/people"),
        await call(visitor, "blurt", retries=1, variables=variables),
    ]
    assert "535" in failure(runs[0])
    assert "nobody" in failure(runs[1])
    assert PLANTED["model"] in str(standing.model.requests[0].headers)
    assert PLANTED["service"] in standing.listed.seen[-1].headers["Authorization"]
    assert "still cannot log in" in failure(runs[-1])
    seen = [str(run.message) for run in runs]
    in_query = (
        f"mysql://{standing.database.address}/shop?user=nobody&password={PLANTED['database']}"
    )
    for submit in visitor.run(f"list the tables of {url}"), call(visitor, "measure", text=in_query):
        with pytest.raises(Refused, match="URL with a password") as refusal:
            await submit
        seen.append(str(refusal.value))
    for run in runs:
        seen += [repr(event) async for event in visitor.events(run.run_id)]

    async def traced():
        ended = {span.trace_id.hex() for name, span in standing.spans if "executor" in name}
        return ended >= {run.trace_id for run in runs}

    await eventually(traced)
    seen += [standing.up.output(), str(standing.spans)]
    stores = [path for path in standing.home.path.rglob("*") if path.is_file()]
    stores = [path for path in stores if "secrets" not in path.parts and path.name != "token"]
    seen += [(await asyncio.to_thread(path.read_bytes)).decode("latin-1") for path in stores]
    assert any("still cannot log in" in text for text in seen[-len(stores) :])
    tokens = [visitor.connection.token, owner.connection.token, "attempt/" + b"submit".hex()]
    for secret in [*PLANTED.values(), *tokens]:
        assert not [
            text[max(0, text.find(secret) - 200) :][:300] for text in seen if secret in text
        ]
