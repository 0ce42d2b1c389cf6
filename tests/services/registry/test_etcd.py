"""What the registry does when etcd fails."""

import asyncio
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import pytest

from agency.errors import Refused, Unavailable
from agency.v1.registry_pb2 import AcquireRequest
from agency_registry.etcd import EtcdStore
from agency_registry.quotas import Quotas
from agency_services import stores
from cluster.fixtures import running
from cluster.processes import free_port
from cluster.programs import require
from cluster.stores import Etcd


@pytest.fixture
async def join(etcd):
    """`await join()` opens the one store as another registry process would."""
    async with AsyncExitStack() as stack:
        stack.callback(etcd.start)
        stack.callback(etcd.thaw)

        async def open_store(*first_endpoints):
            store = EtcdStore([*first_endpoints, etcd.address], prefix=prefix)
            stack.push_async_callback(store.close)
            await store.ready()
            return store

        open_store.prefix = prefix = f"/{uuid.uuid4().hex}"
        yield open_store


async def changes_until(watch, entry):
    """Every change up to and with this one."""
    seen = []
    while entry not in seen:
        seen += (await anext(watch)).entries.items()
    return seen


async def logged(caplog, text):
    while text not in caplog.text:
        await asyncio.sleep(0.05)


def etcdctl(etcd, *arguments):
    command = [require("etcdctl"), "--endpoints", etcd.address, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("fault", ["restart", "reset", "freeze"])
async def test_an_outage_removes_only_the_entry_that_ended_during_it(join, etcd, fault, caplog):
    a, b = await join(), await join()
    await a.put("stays", b"1")
    await changes_until(watch := b.watch(), ("stays", b"1"))
    await a.put("ends", b"2")
    await changes_until(watch, ("ends", b"2"))

    etcd.freeze() if fault == "freeze" else etcd.kill()
    await logged(caplog, "stay listed")
    await a.delete("ends")
    await a.put("begins", b"3")
    if fault == "reset":
        shutil.rmtree(etcd.folder / "data")
    etcd.thaw()
    await asyncio.to_thread(etcd.start)

    seen = await changes_until(watch, ("ends", None))
    await a.put("last", b"4")
    seen += await changes_until(watch, ("last", b"4"))
    assert dict(seen) == {"begins": b"3", "ends": None, "last": b"4"}
    fresh = await anext((await join()).watch())
    assert fresh.entries == {"stays": b"1", "begins": b"3", "last": b"4"}


async def test_entries_are_put_again_after_their_lease_lapses(join, etcd):
    a, b = await join(), await join()
    await a.put("one", b"1")
    await changes_until(watch := b.watch(), ("one", b"1"))
    for lease in etcdctl(etcd, "lease", "list").splitlines()[1:]:
        etcdctl(etcd, "lease", "revoke", lease)
    assert etcdctl(etcd, "get", "--prefix", "--keys-only", join.prefix) == ""
    await changes_until((await join()).watch(), ("one", b"1"))
    await a.put("two", b"2")
    assert await changes_until(watch, ("two", b"2")) == [("two", b"2")]


async def test_a_watch_catches_up_past_a_compaction(join, etcd):
    store = await join()
    await store.put("one", b"1")
    await changes_until(watch := store.watch(), ("one", b"1"))

    async def write_and_compact():
        other = EtcdStore([etcd.address], prefix=join.prefix)
        for key in ("two", "three"):
            await other.put(key, b"2")
            await changes_until(other.watch(), (key, b"2"))
        status = etcdctl(etcd, "get", "-w", "fields", "nothing")
        etcdctl(etcd, "compact", status.split('"Revision" : ')[1].split()[0])

    # This loop is held up meanwhile, so its watch is cut off until the changes are compacted.
    etcd.kill()
    etcd.start()
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, write_and_compact()).result()
    assert ("one", None) not in await changes_until(watch, ("two", b"2"))
    assert await changes_until(watch, ("two", None))  # nobody renews that one's lease


async def test_a_grant_is_withheld_in_an_outage_and_a_release_is_not_lost(join, etcd):
    quotas = Quotas(await join())
    releasing = asyncio.create_task(quotas.release_for_ever())
    a, b = (AcquireRequest(request_id=id, name="x", concurrency=1, hold_ms=10**8) for id in "ab")
    first = await quotas.acquire(a)
    etcd.kill()
    await quotas.release("x", "a")
    with pytest.raises(Unavailable, match="etcd"):
        await quotas.acquire(b)
    await asyncio.to_thread(etcd.start)
    assert await Quotas(await join()).acquire(b) > first
    releasing.cancel()


async def test_a_dead_endpoint_in_the_list_is_passed_over(join):
    store = await join(f"127.0.0.1:{free_port()}")
    await store.put("one", b"1")
    assert await changes_until(store.watch(), ("one", b"1"))


async def test_mutual_tls_admits_only_a_client_with_a_certificate(monkeypatch, tmp_path, caplog):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=etcd -addext subjectAltName=IP:127.0.0.1"
    command = [require("openssl"), *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = [f"--{option}-file={certificate}" for option in ("cert", "trusted-ca")]
    tls += [f"--key-file={key}", "--client-cert-auth"]
    with running("etcd", lambda folder: Etcd(folder, tls=tls)) as etcd:
        monkeypatch.setenv("AGENCY_ETCD", etcd.url)
        monkeypatch.setenv("AGENCY_ETCD_CA", str(certificate))
        stranger = asyncio.create_task(stores.registry_store())
        await logged(caplog, "certificates")

        monkeypatch.setenv("AGENCY_ETCD_CERT", str(certificate))
        with pytest.raises(Refused, match="AGENCY_ETCD_KEY"):
            await stores.registry_store()
        monkeypatch.setenv("AGENCY_ETCD_KEY", str(key))
        store = await stores.registry_store()
        await store.put("one", b"1")
        await changes_until(store.watch(), ("one", b"1"))
        assert stranger.cancel()
        await asyncio.wait([stranger])
        await store.close()
