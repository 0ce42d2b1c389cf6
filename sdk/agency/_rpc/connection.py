"""The calling side of gRPC: channels, tokens, trace context, retries and typed errors."""

import asyncio
import ipaddress
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import grpc

from agency import errors
from agency._contracts import limits
from agency._rpc import in_process, tls, tracing
from agency._rpc.channels import RenewingChannel
from agency.errors import AgencyError, Unavailable
from agency.v1 import (
    executor_pb2_grpc,
    orchestrator_pb2_grpc,
    planner_pb2_grpc,
    registry_pb2_grpc,
    task_pb2_grpc,
    token_pb2_grpc,
    verifier_pb2_grpc,
    workspace_pb2_grpc,
)

if TYPE_CHECKING:
    from grpc.aio import UnaryUnaryMultiCallable

Request = TypeVar("Request")
Response = TypeVar("Response")
Token = str | Callable[[], str]
"""A token, or what gives the current one."""

MESSAGE_OPTIONS = [
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.max_send_message_length", limits.MESSAGE_BYTES),
]
# gRPC's own threads answer pings, so a busy agent still looks alive and a frozen process does not.
KEEPALIVE_OPTIONS = [
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
]
RECONNECT_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.min_reconnect_backoff_ms", 2000),  # gRPC uses this as the time allowed to connect
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
]
_CHANNEL_OPTIONS = [
    *MESSAGE_OPTIONS,
    *RECONNECT_OPTIONS,
    ("grpc.enable_retries", 0),
    ("grpc.lb_policy_name", "round_robin"),
]
_ERRORS: dict[str, type[AgencyError]] = {
    kind.status: kind
    for kind in (
        errors.Refused,
        errors.Conflict,
        errors.Outdated,
        errors.NotFound,
        errors.Unauthenticated,
        errors.NotAllowed,
        errors.Overloaded,
        errors.Unavailable,
    )
}
_HANDSHAKE = re.compile(
    r"(?<=OPENSSL_internal:)\w+|Peer name \S+ is not in peer certificate|Hostname Verification \w+"
)
_PASSING = {"UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED"}

HOST_HEADER = "agency-host"
hosted_here: dict[str, str] = {}
"""The addresses of this process's embedded meshes. One that is a port has a secret to show."""


def error_for(status: str, message: str) -> AgencyError:
    return _ERRORS.get(status, AgencyError)(message)


def target(address: str) -> str:
    """gRPC's name for an address, or for a list of replicas' addresses."""
    if _asks_for_tls(address):
        address = address[len("https://") :].rstrip("/")  # gRPC's default port is 443
    if "," not in address or address.startswith(("unix:", "ipv4:", "ipv6:")):
        return address
    replicas = [each.strip() for each in address.lower().split(",") if each.strip()]
    replicas = [each.replace("localhost:", "127.0.0.1:") for each in replicas]
    try:
        hosts, ports = zip(*(each.rsplit(":", 1) for each in replicas), strict=True)
        (version,) = {ipaddress.ip_address(host.strip("[]")).version for host in hosts}
        if all(port.isdecimal() for port in ports):
            return f"ipv{version}:{','.join(replicas)}"
    except ValueError:
        pass
    raise errors.Refused(
        f'"{address}" is not a list of IP:PORT addresses of one IP version. '
        "Write one, or give a single host name that resolves to every replica."
    )


def _asks_for_tls(address: str) -> bool:
    return address.lower().startswith("https://")


class Connection:
    """A channel to one address or a comma-separated list, with a stub for each service."""

    def __init__(self, address: str, token: Token = "") -> None:
        self.address, self._token, where = address, token, target(address)
        options = _CHANNEL_OPTIONS + ([] if self.hosted else KEEPALIVE_OPTIONS)
        self.encrypted = _asks_for_tls(address) or (
            not (self.hosted or address.startswith("unix:"))
            and tls.certificates()().authority is not None
        )
        self._exposed = not (self.encrypted or tls.is_local(where) or tls.service_mesh())
        opening = RenewingChannel if self.encrypted else grpc.aio.insecure_channel
        self.channel = channel = cast(
            "grpc.aio.Channel", in_process.channel_to(address) or opening(where, options)
        )
        self.tokens = token_pb2_grpc.TokenServiceStub(channel)
        self.orchestrator = orchestrator_pb2_grpc.OrchestratorServiceStub(channel)
        self.tasks = task_pb2_grpc.TaskServiceStub(channel)
        self.planner = planner_pb2_grpc.PlannerServiceStub(channel)
        self.executor = executor_pb2_grpc.ExecutorServiceStub(channel)
        self.verifier = verifier_pb2_grpc.VerifierServiceStub(channel)
        self.workspace = workspace_pb2_grpc.WorkspaceServiceStub(channel)
        self.registry = registry_pb2_grpc.RegistryServiceStub(channel)

    @property
    def hosted(self) -> bool:
        """Whether the other end is this process's own embedded mesh."""
        return self.address in hosted_here

    @property
    def token(self) -> str:
        return self._token if isinstance(self._token, str) else self._token()

    def with_token(self, token: Token) -> Self:
        """The same channel under another credential."""
        other = object.__new__(type(self))  # `copy.copy` takes ten times as long
        vars(other).update(vars(self), _token=token)
        return other

    def check_private(self) -> None:
        if self._exposed:
            raise errors.Refused(
                f"{self.address} is not on loopback, and a token is never sent there in plain "
                "text. Set AGENCY_TLS_CA, or write the address as https://HOST:PORT. If a service "
                "mesh encrypts the traffic, set AGENCY_SERVICE_MESH=1."
            )

    def metadata(self) -> tuple[tuple[str, str], ...]:
        self.check_private()
        usual = ("authorization", f"Bearer {self.token}"), ("traceparent", tracing.active())
        proof = hosted_here.get(self.address)
        return (*usual, (HOST_HEADER, proof)) if proof else usual

    async def call(
        self,
        method: "UnaryUnaryMultiCallable[Request, Response]",
        request: Request,
        *,
        timeout: float | None = None,
        patience: float | None = 0,
    ) -> Response:
        """One unary call. See `persist` for `patience`."""
        return await self.persist(
            lambda: method(request, metadata=self.metadata(), timeout=timeout), patience
        )

    async def persist(
        self, call: Callable[[], Awaitable[Response]], patience: float | None
    ) -> Response:
        """Repeat a call while the other end is unavailable, for `patience` seconds or for ever."""
        failing_since, delay = None, 0.05
        while True:
            try:
                with self.typed_errors():
                    return await call()
            except Unavailable:
                failing_since = failing_since or time.monotonic()
                if patience is not None and time.monotonic() - failing_since >= patience:
                    raise
            await asyncio.sleep(delay)
            delay = min(delay * 2, 0.5)

    @contextmanager
    def typed_errors(self) -> Iterator[None]:
        """Turns a failed call's status back into the exception that the other end raised."""
        try:
            yield
        except grpc.aio.AioRpcError as error:
            status, details = error.code().name, error.details() or ""
            own: Any = error.trailing_metadata()
            # gRPC's own words for a write that crossed the end of its call
            if status in _PASSING or details == "Internal error from Core":
                said = own and "agency-error" in own
                raise Unavailable(details if said else self._silence(details)) from None
            raise error_for(status, details) from None

    def _silence(self, details: str) -> str:
        if self.encrypted and (failure := _HANDSHAKE.search(details)):
            return (
                f"The TLS handshake with {self.address} failed ({failure[0]}). Check that it "
                "serves TLS, and AGENCY_TLS_CA, AGENCY_TLS_SERVER_NAME and AGENCY_TLS_CERT."
            )
        advice = "Check that the mesh is up"
        if re.search("last error.*(Socket closed|reset by peer)", details):
            advice += (
                ", and whether it needs your certificate (AGENCY_TLS_CERT)"
                if self.encrypted
                else ", and whether it needs TLS (AGENCY_TLS_CA or https://HOST:PORT)"
            )
        return f"Nothing answers at {self.address}. {advice}."

    async def close(self) -> None:
        await self.channel.close()


class Connections:
    """One connection per address, opened on first use."""

    def __init__(self, token: Token = "") -> None:
        self._token = token
        self._open: dict[str, Connection] = {}

    def __getitem__(self, address: str) -> Connection:
        if address not in self._open:
            self._open[address] = Connection(address, self._token)
        return self._open[address]

    async def close(self) -> None:
        for connection in self._open.values():
            await connection.close()
