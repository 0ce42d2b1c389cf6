"""Real `agency` processes on loopback, secured as a deployment would be."""

import os
import secrets
import sys
from contextlib import ExitStack
from pathlib import Path

import trustme

import agency
from agency._rpc import keyring
from agency.v1.token_pb2 import CreateTokenRequest, Principal
from cluster.local import Service
from cluster.processes import HOST, free_port

TEAM = str(Path(__file__).with_name("team.py"))
IDENTITY = "mesh.agency.test"
SERVICES = ("registry", "workspace", "planner", "verifier", "orchestrator", "executor")


def replace(path, data):
    staged = path.with_suffix(".new")
    staged.write_bytes(data)
    staged.replace(path)


def process(name, arguments, port, folder, env):
    own = {key: v for key, v in os.environ.items() if not key.startswith(("AGENCY_", "OTEL_"))}
    command = [sys.executable, "-m", "agency_cli", *arguments, "--json"]
    command += ["--listen", f"{HOST}:{port}"]
    env = own | {"AGENCY_HOME": str(folder / f"{name}-home")} | env
    return Service(name, command, port, folder, env=env)


async def issue(admin, roles, name="", **lists):
    principal = Principal(name=name, roles=keyring.roles_named(roles.split(",")), **lists)
    mesh = admin.connection
    made = await mesh.call(mesh.tokens.CreateToken, CreateTokenRequest(principal=principal))
    return made.token


class Secured(ExitStack):
    """Each service in its own process, with mutual TLS and a token file."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.authority = folder, trustme.CA()
        self.secret, self.executor_token = secrets.token_hex(16), secrets.token_hex(16)
        self.trust(self.authority)
        self.certify(self.authority)
        self.write_tokens([self.secret], [self.executor_token])
        self.write_executor_token(self.executor_token)
        ports = {service: free_port() for service in SERVICES}
        self.probes = {service: f"{HOST}:{free_port()}" for service in SERVICES}
        self.address = f"{HOST}:{ports['orchestrator']}"
        self.client = {"AGENCY_TLS_CA": str(folder / "ca.pem"), "AGENCY_TLS_SERVER_NAME": IDENTITY}
        self.member = self.client | {
            "AGENCY_TLS_CERT": str(folder / "cert.pem"),
            "AGENCY_TLS_KEY": str(folder / "key.pem"),
        }
        shared = self.member | {"AGENCY_SERVER": self.address}
        shared |= {f"AGENCY_{name.upper()}": f"{HOST}:{ports[name]}" for name in SERVICES[:4]}
        self.processes = {}
        for service, port in ports.items():
            hosts = service == "executor"
            env = shared | {
                "AGENCY_TOKEN_FILE": str(folder / ("executor-token" if hosts else "tokens")),
                "AGENCY_HEALTH_LISTEN": self.probes[service],
            }
            arguments = ["serve", service, *(["--agents", TEAM] if hosts else [])]
            self.processes[service] = each = process(service, arguments, port, folder, env)
            self.callback(each.kill)

    def start(self):
        for wait in (False, True):
            for each in self.processes.values():
                each.start(wait=wait)
        return self

    def trust(self, *authorities):
        replace(self.folder / "ca.pem", b"".join(each.cert_pem.bytes() for each in authorities))

    def certify(self, authority):
        issued = authority.issue_cert(IDENTITY)
        replace(self.folder / "cert.pem", issued.cert_chain_pems[0].bytes())
        replace(self.folder / "key.pem", issued.private_key_pem.bytes())

    def write_tokens(self, mesh_secrets, executor_tokens):
        names = "double,publish,write_*,read_index,measure,try_reading,hold,blurt"
        lines = [*mesh_secrets, *(f"{token} agent workers {names}" for token in executor_tokens)]
        replace(self.folder / "tokens", "\n".join(lines).encode())

    def write_executor_token(self, token):
        replace(self.folder / "executor-token", token.encode())

    def connect(self, token=None):
        return agency.connect(self.address, token=token or self.secret)
