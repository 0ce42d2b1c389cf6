"""The serving side of gRPC. Every call is authenticated, authorised and traced here, once."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, nullcontext
from secrets import compare_digest, token_urlsafe
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from agency import payloads
from agency._agents.failures import full_disk
from agency._rpc import connection, in_process, tls, tracing
from agency._rpc.tls import is_loopback
from agency.errors import AgencyError, NotAllowed, Overloaded, Refused
from agency.redaction import without_secrets
from agency.v1 import access_pb2
from agency_services.shared.authentication import Caller, Credentials
from agency_services.shared.revocation import OpenCalls

log = logging.getLogger("agency.rpc")

_OPTIONS = [
    *connection.MESSAGE_OPTIONS,
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    ("grpc.http2.max_ping_strikes", 0),
]
_HANDLERS: dict[tuple[bool, bool], Callable[..., Any]] = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}
_NOTHING = nullcontext()
_LEAST_SECRET = 16
_MOST_DETAIL = 2000  # a status travels in a header, and escaping can make it nine times longer


class GrpcServer:
    """A gRPC server with health checks and reflection.

    A servicer has one method per RPC, named as in the proto. It takes the request (or an async
    iterator of them) and the `Caller`, returns or yields responses, and raises `AgencyError`s.
    A `public` server is one that outside clients call, so by default it asks for no certificate.
    """

    def __init__(
        self, credentials: Credentials, *, embedded: bool = False, public: bool = False
    ) -> None:
        self.credentials, self._embedded, self._public = credentials, embedded, public
        self._open_calls = OpenCalls()
        self._probed: grpc.aio.Server | None = None
        self._server = grpc.aio.server(
            options=_OPTIONS + ([] if embedded else connection.KEEPALIVE_OPTIONS)
        )
        self._in_process = in_process.Server()
        self._health = health.aio.HealthServicer()
        self._services: list[str] = []
        self._sockets: list[str] = []
        self._proof = ""
        self._streams: set[asyncio.Task[Any]] = set()

    def add(
        self,
        name: str,
        service: ServiceDescriptor,
        servicer: object,
        credentials: Credentials | None = None,
    ) -> None:
        """`name` is the service's name in traces. Its own `credentials` replace the server's."""
        credentials = credentials or self.credentials
        handlers = {
            method.name: _HANDLERS[method.client_streaming, method.server_streaming](
                self._wrap(name, method, getattr(servicer, method.name), credentials),
                request_deserializer=GetMessageClass(method.input_type).FromString,
                response_serializer=GetMessageClass(method.output_type).SerializeToString,
            )
            for method in service.methods
        }
        generic = grpc.method_handlers_generic_handler(service.full_name, handlers)
        self._server.add_generic_rpc_handlers([generic])
        for title, handler in handlers.items():
            self._in_process.handlers[f"/{service.full_name}/{title}"] = handler
        self._services.append(service.full_name)

    def listen(self, address: str, *, has_tokens: bool = True) -> str:
        """Bind an address, and return it with the port that was chosen for port 0."""
        if address.startswith("unix:"):
            return self.listen_privately(address)
        _check_port(address)
        certificate = tls.server_credentials(public=self._public)
        secrets = self.credentials.keys().secrets if has_tokens else ()
        check_exposure(address, certificate is not None, secrets)
        return _bind(self._server, address, certificate)

    def listen_privately(self, address: str) -> str:
        """For this process's own calls. At a port, they prove it with a secret."""
        bound = _bind(self._server, address, None)
        if not (is_socket := address.startswith("unix:")):
            address, self._proof = bound, token_urlsafe(24)
        if self._embedded:
            connection.hosted_here[address] = "" if is_socket else self._proof
            in_process.servers[address] = self._in_process
            self._sockets.append(address)
        return address

    def _is_host(self, context: Any, metadata: dict[str, str]) -> bool:
        if isinstance(context, in_process.Exchange):
            return True
        if self._proof:
            return compare_digest(metadata.get(connection.HOST_HEADER, ""), self._proof)
        return bool(context.peer().startswith("unix"))

    def listen_for_probes(self) -> None:
        """At `AGENCY_HEALTH_LISTEN`, serve only health, in plain text: kubelet cannot do TLS."""
        if address := os.environ.get("AGENCY_HEALTH_LISTEN"):
            _check_port(address)
            self._probed = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
            health_pb2_grpc.add_HealthServicer_to_server(self._health, self._probed)
            _bind(self._probed, address, None)

    async def start(self) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*self._services, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        await self._server.start()
        self._in_process.start()
        for name in ["", *self._services]:
            await self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        if self._probed:
            await self._probed.start()

    async def report_draining(self) -> None:
        await self._health.enter_graceful_shutdown()

    async def stop(self, grace: float | None = None) -> None:
        await self._server.stop(grace)
        self._in_process.stop()
        if self._probed:
            await self._probed.stop(None)
        self._open_calls.close()
        if self._streams:  # gRPC prints a traceback for each that the loop's end cancels
            await asyncio.wait(self._streams, timeout=1)
        for address in self._sockets:
            connection.hosted_here.pop(address, None)
            in_process.servers.pop(address, None)

    def _wrap(
        self,
        name: str,
        method: MethodDescriptor,
        handle: Callable[..., Any],
        credentials: Credentials,
    ) -> Any:
        options: Any = method.GetOptions()
        roles = {access_pb2.ROLE_ADMIN, *options.Extensions[access_pb2.roles]}
        title = f"{method.containing_service.full_name}/{method.name}"
        attributes = {"rpc.system.name": "grpc", "rpc.method": title}

        async def admit(context: Any) -> tuple[Caller, Any, Any]:
            metadata = dict(context.invocation_metadata())
            scheme, _, rest = metadata.get("authorization", "").strip().partition(" ")
            token = rest.strip() if scheme.lower() == "bearer" else scheme
            hosts_mesh = self._embedded and self._is_host(context, metadata)
            caller = await credentials.identify(token, hosts_mesh)
            if roles.isdisjoint(caller.roles):
                raise NotAllowed(f"This token's role may not call {method.name}. Ask an admin.")
            lasting = caller.hosts_mesh or caller.attempt_id
            held = _NOTHING if lasting else self._open_calls.held(credentials, token)
            # A call outside any run, such as a listing, starts no trace of its own.
            parent = metadata.get("traceparent", "")
            span = tracing.Span(name, title, parent, attributes, "SERVER") if parent else _NOTHING
            return caller, held, span

        async def unary(request: Any, context: Any) -> Any:
            try:
                caller, held, span = await admit(context)
                with span:
                    async with held:
                        return await handle(request, caller)
            except Exception as error:
                await _abort(context, error, title)

        async def stream(request: Any, context: Any) -> None:
            if task := asyncio.current_task():
                self._streams.add(task)
                task.add_done_callback(self._streams.discard)
            try:
                caller, held, span = await admit(context)
                responses: AsyncIterator[Any]
                with span:
                    async with held, aclosing(handle(request, caller)) as responses:
                        async for response in responses:
                            await context.write(response)
            except Exception as error:
                await _abort(context, error, title)

        return stream if method.server_streaming else unary


def status_of(error: Exception, title: str) -> tuple[str, str]:
    """The status and message that a caller gets. An unexpected error's details stay in the log."""
    if full := full_disk(error):
        error = Refused(str(full))
    elif not isinstance(error, AgencyError):
        log.error("%s failed", title, exc_info=error)
        error = AgencyError(f"{title} failed with {type(error).__name__}. See the service's log.")
    return error.status, without_secrets(str(error))


async def _abort(context: Any, error: Exception, title: str) -> NoReturn:
    if isinstance(error, grpc.aio.BaseError):  # the caller has gone
        raise error
    status, details = status_of(error, title)
    details = payloads.excerpt(details, _MOST_DETAIL if details.isascii() else _MOST_DETAIL // 3)
    hint = [("grpc-retry-pushback-ms", "1000")] * isinstance(error, Overloaded)
    await context.abort(grpc.StatusCode[status], details, (("agency-error", "1"), *hint))
    raise AssertionError("abort does not return")


def check_exposure(address: str, encrypted: bool, secrets: Sequence[str]) -> None:
    """Refuses to listen beyond loopback unprotected."""
    if is_loopback(address.rpartition(":")[0]):
        return
    if not (encrypted and secrets) and not tls.service_mesh():
        raise Refused(
            f"{address} is not a loopback address, and listening beyond loopback needs TLS "
            "(AGENCY_TLS_CERT and AGENCY_TLS_KEY) and tokens (AGENCY_TOKEN or AGENCY_TOKEN_FILE). "
            "Set them, or AGENCY_SERVICE_MESH=1 if a service mesh provides them, or use an "
            "address such as 127.0.0.1:7400."
        )
    if any(len(secret) < _LEAST_SECRET for secret in secrets):
        raise Refused(
            f"A mesh secret under {_LEAST_SECRET} characters is too easy to guess on {address}. "
            "Make one with `openssl rand -hex 32`."
        )


def _check_port(address: str) -> None:
    host, _, number = address.rpartition(":")
    if not (host and number.isdecimal() and int(number) < 65536):
        missing = "host" if number.isdecimal() and ":" in address and not host else "port number"
        raise Refused(f'"{address}" has no {missing}. Use an address such as 127.0.0.1:7400.')


def _bind(server: grpc.aio.Server, address: str, certificate: grpc.ServerCredentials | None) -> str:
    try:
        if certificate:
            port = server.add_secure_port(address, certificate)
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        raise Refused(f"Cannot listen on {address}: it is in use. Choose another.") from None
    return f"{address.rpartition(':')[0]}:{port}"
