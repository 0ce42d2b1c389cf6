"""Certificates from the `AGENCY_TLS_*` files, and when plain text will do."""

import ipaddress
import os
import re
import ssl
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import grpc

from agency._rpc.reloading import Reloading
from agency.errors import Refused

_VARIABLES = ("AGENCY_TLS_CERT", "AGENCY_TLS_KEY", "AGENCY_TLS_CA")
_RESOLVER = re.compile(r"^(ipv4:|ipv6:|dns:(///)?)")


class Certificates(NamedTuple):
    chain: bytes | None
    key: bytes | None
    authority: bytes | None


def service_mesh() -> bool:
    """Whether a proxy beside this process encrypts its traffic."""
    return os.environ.get("AGENCY_SERVICE_MESH", "").strip().lower() in ("1", "true")


def is_local(address: str) -> bool:
    """Whether an address, or each of a list, is a Unix socket or on loopback."""
    if address.startswith("unix:"):
        return True
    listed = filter(None, map(str.strip, _RESOLVER.sub("", address).split(",")))
    return all(is_loopback(each.rpartition(":")[0] or each) for each in listed)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def certificates() -> Callable[[], Certificates]:
    """Gives the same object for as long as the files stay the same."""
    return _certificates(*(os.environ.get(name, "") for name in _VARIABLES))


@lru_cache(maxsize=8)
def _certificates(chain: str, key: str, authority: str) -> Callable[[], Certificates]:
    if bool(chain) != bool(key):
        raise Refused("A certificate needs its key. Set both AGENCY_TLS_CERT and AGENCY_TLS_KEY.")
    paths = [Path(name).expanduser() for name in (chain, key, authority) if name]

    def parse(*contents: bytes) -> Certificates:
        # gRPC takes any bytes, and then fails every handshake without saying why.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if chain:
                context.load_cert_chain(paths[0], paths[1], password="")
        except OSError:
            raise Refused(
                f"{chain} and {key} are not a PEM certificate and its unencrypted key. "
                "Check AGENCY_TLS_CERT and AGENCY_TLS_KEY."
            ) from None
        try:
            if authority:
                context.load_verify_locations(paths[-1])
        except OSError:
            raise Refused(f"{authority} holds no PEM certificate. Check AGENCY_TLS_CA.") from None
        found = iter(contents)
        return Certificates(*(next(found) if name else None for name in (chain, key, authority)))

    return Reloading(paths, parse)


def channel_credentials(given: Certificates) -> grpc.ChannelCredentials:
    system = ssl.get_default_verify_paths().cafile
    roots = given.authority or (Path(system).read_bytes() if system else None)
    return grpc.ssl_channel_credentials(roots, given.key, given.chain)


def server_credentials(*, public: bool) -> grpc.ServerCredentials | None:
    """None without a certificate. A `public` server is one that outside clients call."""
    current = certificates()
    if (served := current()).chain is None:
        return None
    choice = os.environ.get("AGENCY_TLS_CLIENT_AUTH", "").strip().lower()
    if choice not in ("", "require", "off"):
        raise Refused(f'AGENCY_TLS_CLIENT_AUTH is "{choice}". Set it to require or off.')
    mutual = choice == "require" or not (choice or public)
    if mutual and served.authority is None:
        raise Refused(
            "This service checks its callers' certificates, and has no authority to check them "
            "against. Set AGENCY_TLS_CA, or AGENCY_TLS_CLIENT_AUTH=off."
        )

    def configuration() -> grpc.ServerCertificateConfiguration:
        assert served.key and served.chain
        pairs = [(served.key, served.chain)]
        return grpc.ssl_server_certificate_configuration(pairs, served.authority)

    def if_changed() -> grpc.ServerCertificateConfiguration | None:
        nonlocal served
        before, served = served, current()
        return None if served is before else configuration()

    return grpc.dynamic_ssl_server_credentials(configuration(), if_changed, mutual)  # type: ignore[arg-type]
