"""Chooses each service's store from the environment. Without a variable, it is the embedded one."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import grpc

from agency import extras
from agency._client.home import Home
from agency.errors import Refused, Unavailable
from agency_registry.store import MemoryStore, RegistryStore
from agency_services.orchestrator.journal.database_passwords import DatabasePasswords
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from agency_services.workspace.folder import FolderStore
from agency_services.workspace.store import ObjectStore

log = logging.getLogger("agency.stores")

R = TypeVar("R")

_RETRY_SECONDS = 0.5
_ETCD_FILES = ("AGENCY_ETCD_CA", "AGENCY_ETCD_KEY", "AGENCY_ETCD_CERT")


async def registry_store() -> RegistryStore:
    if not (listed := _variable("AGENCY_ETCD")):
        return MemoryStore()
    with extras.needs("cluster"):
        from agency_registry.etcd import EtcdStore
    store = EtcdStore(*_etcd_endpoints(listed), _variable("AGENCY_ETCD_PREFIX") or "/agency")
    try:
        await store.ready()
    except BaseException:
        await store.close()
        raise
    return store


async def journal(home: Home, address: str) -> Journal:
    if not (url := _variable("AGENCY_DATABASE_URL")):
        return SqliteJournal(home.path, address)
    with extras.needs("cluster"):
        from agency_services.orchestrator.journal.postgres.journal import PostgresJournal
    return await _once_up(lambda: PostgresJournal.open(url, address))


def secrets(home: Home, key: str) -> DatabasePasswords:
    """Replicas share no folder, so a cluster has nowhere to keep a password."""
    return DatabasePasswords(
        None if _variable("AGENCY_DATABASE_URL") else home.path / "secrets", key
    )


async def object_store(home: Home) -> ObjectStore:
    url = _variable("AGENCY_STORE_URL") or str(home.path / "workspace")
    scheme, remote, rest = url.partition("://")
    if not remote or scheme.lower() == "file":
        path = unquote(rest.removeprefix("localhost")) if remote else url
        try:
            return FolderStore(Path(path).expanduser().absolute())
        except OSError as error:
            raise Refused(
                f"Cannot keep objects in {path}: {error.strerror}. Check AGENCY_STORE_URL."
            ) from None
    if scheme.lower() in ("memory", "http"):
        raise Refused(
            f"An address that starts with {scheme}:// names no bucket. Set AGENCY_STORE_URL to "
            "s3://BUCKET/PREFIX, and AWS_ENDPOINT_URL to the server if it is not Amazon's."
        )
    from agency_services.workspace.s3 import BucketStore

    store = BucketStore(url)
    await _once_up(store.check)
    return store


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


async def _once_up(use: Callable[[], Awaitable[R]]) -> R:
    """Stores and services may start in any order."""
    complained = False
    while True:
        try:
            return await use()
        except Unavailable as error:
            if not complained:
                log.warning("Waiting to start. %s", error)
            complained = True
        await asyncio.sleep(_RETRY_SECONDS)


def _etcd_endpoints(listed: str) -> tuple[list[str], grpc.ChannelCredentials | None]:
    authority, key, certificate = map(_file_named_by, _ETCD_FILES)
    if bool(key) != bool(certificate):
        raise Refused("Mutual TLS needs both AGENCY_ETCD_CERT and AGENCY_ETCD_KEY. Set the other.")
    default = "https" if authority or key else "http"
    entries = listed.replace(",", " ").split()
    try:
        urls = [urlsplit(each if "://" in each else f"{default}://{each}") for each in entries]
        addresses = [url.netloc if url.port else f"{url.netloc}:2379" for url in urls]
        (scheme,) = {url.scheme for url in urls}
        usable = scheme in (default, "https") and all(url.hostname for url in urls)
    except ValueError:
        usable = False
    if not usable or "@" in listed:
        raise Refused(
            "AGENCY_ETCD cannot be used. List HOST:PORT endpoints with commas and no user name, "
            "either all http:// or, as certificates require, all https://."
        )
    secure = scheme == "https"
    return addresses, grpc.ssl_channel_credentials(authority, key, certificate) if secure else None


def _file_named_by(variable: str) -> bytes | None:
    if not (path := _variable(variable)):
        return None
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise Refused(f"Cannot read the file in {variable}: {error.strerror}. Check it.") from None
    if b"-----BEGIN" not in content:
        raise Refused(f"The file in {variable} is not in PEM form. Convert it.")
    return content
