"""Nothing here binds or dials an address beyond loopback."""

import json
import subprocess

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

import agency
from agency._rpc import tls
from agency.errors import Refused, Unavailable
from agency.v1 import token_pb2_grpc
from agency.v1.token_pb2 import WhoAmIRequest
from agency_services.shared.authentication import Credentials
from agency_services.shared.grpc_server import GrpcServer, check_exposure
from cluster.programs import require
from tests.security.meshes import IDENTITY, SERVICES, issue

STRONG = ["0123456789abcdef"]


async def healthy(channel):
    try:
        answer = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    except grpc.aio.AioRpcError:
        return False
    return answer.status == health_pb2.HealthCheckResponse.SERVING


@pytest.fixture
async def listen(monkeypatch, tmp_path):
    """Starts an empty server whose certificate is for 127.0.0.1, and leaves no TLS setting."""
    authority, servers = trustme.CA(), []
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("pair.pem")

    async def start(public, **variables):
        files = {"CERT": "pair.pem", "KEY": "pair.pem", "CA": "ca.pem"}
        with monkeypatch.context() as own:
            for name, value in (
                {n: str(tmp_path / f) for n, f in files.items()} | variables
            ).items():
                own.setenv(f"AGENCY_TLS_{name}", value)
            server = GrpcServer(Credentials("secret"), public=public)
            address = server.listen("127.0.0.1:0")
        servers.append(server)
        await server.start()
        return address

    yield start
    for server in servers:
        await server.stop()


@pytest.mark.parametrize("service", SERVICES)
async def test_only_the_orchestrator_talks_to_a_caller_without_a_certificate(
    service, secured, dial, monkeypatch
):
    address = secured.processes[service].address
    assert await healthy(dial(address).channel)
    monkeypatch.delenv("AGENCY_TLS_CERT")
    monkeypatch.delenv("AGENCY_TLS_KEY")
    assert await healthy(dial(address).channel) == (service == "orchestrator")
    monkeypatch.delenv("AGENCY_TLS_CA")
    assert not await healthy(dial(address).channel)


async def test_another_authoritys_certificate_is_refused(secured, dial, monkeypatch, tmp_path):
    pair = tmp_path / "pair.pem"
    trustme.CA().issue_cert(IDENTITY).private_key_and_cert_chain_pem.write_to_path(pair)
    monkeypatch.setenv("AGENCY_TLS_CERT", str(pair))
    monkeypatch.setenv("AGENCY_TLS_KEY", str(pair))
    assert not await healthy(dial(secured.processes["registry"].address).channel)


@pytest.mark.parametrize(
    ("variable", "message"),
    [("AGENCY_TLS_SERVER_NAME", "TLS handshake"), ("AGENCY_TLS_CA", "needs TLS")],
)
async def test_a_missing_tls_setting_is_named(secured, dial, monkeypatch, variable, message):
    monkeypatch.delenv(variable)
    mesh = dial(secured.address, secured.secret)
    with pytest.raises(Unavailable, match=message):
        await mesh.call(mesh.tokens.WhoAmI, WhoAmIRequest())


@pytest.mark.parametrize(
    ("public", "choice", "answers"), [(True, "require", False), (False, "off", True)]
)
async def test_client_auth_overrides_the_default(
    listen, dial, monkeypatch, tmp_path, public, choice, answers
):
    address = await listen(public, CLIENT_AUTH=choice)
    monkeypatch.setenv("AGENCY_TLS_CA", str(tmp_path / "ca.pem"))
    assert await healthy(dial(address).channel) == answers


async def test_an_https_address_is_checked_against_the_systems_roots(listen, dial, monkeypatch):
    address = f"https://{await listen(True)}/"
    assert not await healthy(dial(address).channel)
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    async with agency.connect(address, token="secret") as mesh:
        assert await healthy(mesh.connection.channel)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"KEY": ""}, "needs its key"),
        ({"CA": ""}, "no authority"),
        ({"CA": "absent.pem"}, "Cannot read absent.pem"),
        ({"CA": __file__}, "no PEM certificate"),
        ({"KEY": "ca.pem"}, "unencrypted key"),
        ({"CLIENT_AUTH": "maybe"}, "require or off"),
    ],
)
async def test_bad_tls_settings_are_refused(listen, variables, message):
    with pytest.raises(Refused, match=message):
        await listen(False, **variables)


@pytest.mark.parametrize("service", SERVICES)
async def test_the_probe_listener_serves_health_and_nothing_else(service, secured):
    async with grpc.aio.insecure_channel(secured.probes[service]) as channel:
        assert await healthy(channel)
        with pytest.raises(grpc.aio.AioRpcError, match="UNIMPLEMENTED"):
            await token_pb2_grpc.TokenServiceStub(channel).WhoAmI(WhoAmIRequest())


@pytest.mark.parametrize("address", ["0.0.0.0:7400", "[::]:7400", "mesh.test:7400"])
def test_listening_beyond_loopback_needs_tls_and_tokens_or_a_service_mesh(address, monkeypatch):
    check_exposure(address, True, STRONG)
    for encrypted, secrets in (False, STRONG), (True, []):
        with pytest.raises(Refused, match=r"needs TLS .* and tokens"):
            check_exposure(address, encrypted, secrets)
    monkeypatch.setenv("AGENCY_SERVICE_MESH", "1")
    check_exposure(address, False, STRONG)
    with pytest.raises(Refused, match="too easy to guess"):
        check_exposure(address, True, [*STRONG, "short"])


@pytest.mark.parametrize(
    ("address", "local"),
    [
        *((each, True) for each in ["localhost:1", "[::1]:1", "ipv4:127.0.0.1:1,127.0.0.2:1"]),
        *((each, True) for each in ["unix:/mesh", "dns:///localhost:1"]),
        *((each, False) for each in ["mesh.test", "localhost.test:1", "127.0.0.1:1,192.0.2.1:1"]),
        ("dns://127.0.0.1:53/mesh.test:1", False),
    ],
)
def test_an_address_is_local_only_if_every_host_in_it_is(address, local):
    assert tls.is_local(address) == local


async def test_a_token_is_not_sent_in_plain_text_beyond_loopback(dial, monkeypatch):
    monkeypatch.setattr(tls, "is_local", lambda address: False)
    with pytest.raises(Refused, match="never sent"):
        dial("127.0.0.1:1", "secret").metadata()
    assert dial("https://127.0.0.1:1", "secret").metadata()
    monkeypatch.setenv("AGENCY_SERVICE_MESH", "1")
    assert dial("127.0.0.1:1", "secret").metadata()


async def test_grpcurl_starts_and_watches_a_run_by_reflection(secured, admin):
    command = [require("grpcurl"), "-cacert", secured.client["AGENCY_TLS_CA"]]
    command += [
        "-authority",
        IDENTITY,
        "-H",
        f"authorization: bearer {await issue(admin, 'submit')}",
    ]

    def call(method, request, *options):
        called = [secured.address, f"agency.v1.OrchestratorService/{method}"]
        return subprocess.check_output([*command, *options, "-d", json.dumps(request), *called])

    doubling = {"id": "double", "capability": "double", "params": {"n": "MjE="}}
    parent = f"traceparent: 00-{'12' * 16}-{'34' * 8}-01"
    run = json.loads(call("StartRun", {"plan": {"tasks": [doubling]}}, "-H", parent))["run"]
    assert run["trace_id"] == "12" * 16
    assert b"run_ended" in call("WatchRun", {"runId": run["run_id"]})
