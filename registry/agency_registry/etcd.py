"""The registry's store on etcd. No other module knows the client library."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

import grpc
from etcd3aio.errors import EtcdError
from etcd3aio.kv import KVService, prefix_range_end
from etcd3aio.lease import LeaseService
from etcd3aio.watch import WatchService

from agency._rpc import connection
from agency.errors import Refused, Unavailable
from agency_registry.mirror import Mirror, split
from agency_registry.store import Changes

log = logging.getLogger("agency.registry")
logging.getLogger("etcd3aio").setLevel(logging.ERROR)  # an outage is reported here, once

_LEASE_SECONDS = 5
_TICK_SECONDS = 0.5
_CALL_SECONDS = 2
_LIST_SECONDS = 10
_RETRY_SECONDS = 0.2
_PAGE = 500
_OPTIONS = [
    *connection.RECONNECT_OPTIONS,
    ("grpc.max_receive_message_length", -1),
    ("grpc.keepalive_time_ms", 10_000),  # etcd hangs up on pings under 5 s apart
]


class _Member:
    """One endpoint. Each has its own channel, so that TLS checks each one's own name."""

    def __init__(self, address: str, tls: grpc.ChannelCredentials | None) -> None:
        self.address = address
        self.channel = (
            grpc.aio.secure_channel(address, tls, _OPTIONS)
            if tls
            else grpc.aio.insecure_channel(address, _OPTIONS)
        )
        self.kv = KVService(self.channel, max_attempts=1)
        self.leases = LeaseService(self.channel, max_attempts=1)
        self.watches = WatchService(self.channel, max_reconnect_backoff_seconds=1)

    @contextmanager
    def typed_errors(self) -> Iterator[None]:
        try:
            yield
        except (EtcdError, grpc.RpcError, TimeoutError) as error:
            cause = error.details() if isinstance(error, grpc.aio.AioRpcError) else str(error)
            raise Unavailable(
                f"Cannot use etcd at {self.address}: {cause or 'no answer'}. "
                "Check that it is up, and AGENCY_ETCD and its certificates."
            ) from None


class EtcdStore:
    """`put` and `delete` note what this process wants listed, and a background task makes it so.

    That task holds one session with one member: it renews the process's lease, writes, and
    follows the changes. On any trouble it starts a new session on the next member.
    """

    def __init__(
        self,
        endpoints: Sequence[str],
        tls: grpc.ChannelCredentials | None = None,
        prefix: str = "/agency",
    ) -> None:
        self._members = [_Member(address, tls) for address in endpoints]
        self._root = prefix.rstrip("/") + "/"
        self._entries, self._quotas = f"{self._root}entries/", f"{self._root}quotas/"
        self._lease = secrets.randbits(62) + 1
        self._wanted: dict[str, bytes] = {}
        self._unwritten: set[str] = set()
        self._due = asyncio.Event()
        self._mirror = Mirror()
        self._quota_changes: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._quota_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._complained = False
        self._keeping = asyncio.create_task(self._keep_for_ever())

    async def ready(self) -> None:
        """Wait until etcd has answered once."""
        await self._mirror.loaded.wait()

    async def put(self, key: str, value: bytes) -> None:
        self._wanted[key] = value
        self._write_soon(key)

    async def delete(self, key: str) -> None:
        if self._wanted.pop(key, None) is not None:
            self._write_soon(key)

    def watch(self) -> AsyncIterator[Changes]:
        return self._mirror.watch()

    def _write_soon(self, key: str) -> None:
        self._unwritten.add(key)
        self._due.set()

    async def _keep_for_ever(self) -> None:
        while True:
            try:
                await self._hold_session(self._members[0])
            except* Unavailable as trouble:
                if not self._complained:
                    log.warning("The last known replicas stay listed. %s", trouble.exceptions[0])
                self._complained = True
            except* Exception:
                log.exception("The session with etcd failed, and starts again")
            self._members.append(self._members.pop(0))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _hold_session(self, member: _Member) -> None:
        await self._renew(member)
        with member.typed_errors():
            listing = await member.kv.get(
                self._entries, prefix_range_end(self._entries), timeout=_LIST_SECONDS
            )
        self._take([(part, True) for part in listing.kvs], snapshot=True)
        for changed in self._quota_changes.values():
            changed.set()
        if self._complained:
            log.warning("etcd answers at %s", member.address)
        self._complained = False
        async with asyncio.TaskGroup() as session:
            session.create_task(self._follow(member, listing.header.revision + 1))
            session.create_task(self._write_for_ever(member))
            while True:
                await asyncio.sleep(_TICK_SECONDS)
                await self._renew(member)
                self._mirror.tick()

    async def _renew(self, member: _Member) -> None:
        call = member.leases.keep_alive(self._lease)
        try:
            with member.typed_errors():
                async with asyncio.timeout(_CALL_SECONDS):
                    answers = [answer async for answer in call]
                if not answers or answers[0].TTL <= 0:
                    await member.leases.grant(_LEASE_SECONDS, self._lease, timeout=_CALL_SECONDS)
        finally:
            call.cancel()

    async def _write_for_ever(self, member: _Member) -> None:
        while True:
            self._due.clear()
            while self._unwritten:
                key = self._unwritten.pop()
                try:
                    await self._write(member, key)
                except BaseException:
                    self._unwritten.add(key)
                    raise
            await self._due.wait()

    async def _write(self, member: _Member, key: str) -> None:
        folder = f"{self._entries}{key}/"
        with member.typed_errors():
            if key not in self._wanted:
                await member.kv.delete(folder, prefix_range_end(folder), timeout=_CALL_SECONDS)
                return
            for index, part in enumerate(split(self._wanted[key])):
                await member.kv.put(f"{folder}{index}", part, self._lease, timeout=_CALL_SECONDS)

    async def _follow(self, member: _Member, revision: int) -> None:
        watch: Any = member.watches.watch(self._root, prefix_range_end(self._root), revision)
        begun = False
        with member.typed_errors():
            async with aclosing(watch):
                async for news in watch:
                    # The library resumes by itself, even past a gap or on an etcd that was reset.
                    if news.canceled or news.compact_revision or (news.created and begun):
                        break
                    begun = True
                    self._take([(event.kv, event.type == event.PUT) for event in news.events])
        raise Unavailable(f"The watch on etcd at {member.address} broke off, and starts again.")

    def _take(self, changes: Sequence[tuple[Any, bool]], snapshot: bool = False) -> None:
        """Each change is an etcd key-value, and whether it is there."""
        parts: list[tuple[str, int, bytes | None]] = []
        ours = set(self._wanted) if snapshot else set()
        for pair, present in sorted(changes, key=lambda change: change[0].mod_revision):
            name = pair.key.decode()
            if name.startswith(self._entries):
                key, _, index = name.removeprefix(self._entries).rpartition("/")
                parts.append((key, int(index), pair.value if present else None))
                if key in self._wanted or pair.lease == self._lease:
                    ours.add(key)
            elif changed := self._quota_changes.get(name):
                changed.set()
        self._mirror.apply(parts, snapshot)
        # This mends a lapsed lease, a reset etcd, and a write that timed out and landed late.
        for key in ours:
            if self._mirror.stored(key) != self._wanted.get(key):
                self._write_soon(key)

    async def _record(self, key: str) -> bytes:
        member = self._members[0]
        with member.typed_errors():
            found = await member.kv.get(key, timeout=_CALL_SECONDS)
        return bytes(found.kvs[0].value) if found.kvs else b""

    async def update_quota(self, name: str, change: Callable[[bytes], bytes]) -> None:
        key = self._quotas + name
        async with self._quota_turns.setdefault(key, asyncio.Lock()):
            while (after := change(before := await self._record(key))) != before:
                if len(key) + len(after) > 1_000_000:
                    raise Refused(
                        "A quota's record is past the limit of 1 MB. "
                        "State its rate over a shorter time, or shorten its name."
                    )
                if await self._swap(key, before, after):
                    return

    async def _swap(self, key: str, before: bytes, after: bytes) -> bool:
        member = self._members[0]
        kv = member.kv
        same = kv.txn_compare_value(key, before) if before else kv.txn_compare_version(key, 0)
        write = kv.txn_op_put(key, after) if after else kv.txn_op_delete(key)
        with member.typed_errors():
            return bool((await kv.txn([same], [write], timeout=_CALL_SECONDS)).succeeded)

    async def quota_changed(self, name: str, seen: bytes, timeout: float) -> None:
        key = self._quotas + name
        changed = self._quota_changes.get(key)
        if changed is None or changed.is_set():
            changed = self._quota_changes[key] = asyncio.Event()
        if await self._record(key) == seen:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), timeout)

    async def quotas(self) -> AsyncIterator[tuple[str, bytes]]:
        member, start, end = self._members[0], self._quotas.encode(), prefix_range_end(self._quotas)
        while True:
            with member.typed_errors():
                page = await member.kv.get(start, end, limit=_PAGE, timeout=_LIST_SECONDS)
            for pair in page.kvs:
                yield pair.key.decode().removeprefix(self._quotas), pair.value
            if not page.more:
                return
            start = page.kvs[-1].key + b"\0"

    async def close(self) -> None:
        self._keeping.cancel()
        await asyncio.wait([self._keeping])
        member = self._members[0]
        with suppress(Unavailable), member.typed_errors():  # else the lease lapses by itself
            await member.leases.revoke(self._lease, timeout=0.5)
        for member in self._members:
            await member.channel.close()
