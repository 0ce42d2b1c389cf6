"""What the journal does when PostgreSQL or an orchestrator fails."""

import asyncio
import shutil
import sys
import time
from contextlib import AsyncExitStack

import asyncpg
import pytest

from agency.errors import Refused, Unavailable
from agency_services.orchestrator.journal.postgres.journal import PostgresJournal
from agency_services.orchestrator.journal.protocol import Append
from cluster.fixtures import running
from cluster.processes import Process, free_port
from cluster.programs import ROOT
from cluster.stores import Postgres
from tests.services.orchestrator.journal.test_journal import BLOCKED, first

# Owns two runs. It then holds one's row in a transaction that lasts until it has been frozen.
OWNER = """
import asyncio, sys
from tests.services.orchestrator.journal.test_journal import PostgresJournal, first

async def main():
    journal = await PostgresJournal.open(sys.argv[1], "other")
    await journal.append([first("run1"), first("run2")])
    lock = "UPDATE runs SET goal = 'half done' WHERE run_id = ?", [("run1",)]
    slow = asyncio.create_task(journal.execute(lock, ("SELECT pg_sleep(?)", [(3600,)])))
    while not await journal.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"):
        pass
    await (await asyncio.start_server(print, "127.0.0.1", int(sys.argv[2]))).serve_forever()

asyncio.run(main())
"""


@pytest.fixture
async def join():
    async with AsyncExitStack() as stack:

        async def open_journal(url, address="a"):
            journal = await PostgresJournal.open(url, address)
            stack.push_async_callback(journal.close)
            return journal

        yield open_journal


async def eventually(call):
    """The first true answer, riding out an outage."""
    while True:
        try:
            if answer := await call():
                return answer
        except Unavailable:
            pass
        await asyncio.sleep(0.02)


async def owner_of(journal, run_id):
    return (await journal.find(run_id))[0].owner


@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_a_failed_owner_loses_its_runs_and_its_locks(join, database_url, tmp_path, fault):
    journal, port = await join(database_url), free_port()
    command = [sys.executable, "-c", OWNER, database_url, str(port)]
    with Process("owner", command, port, tmp_path, cwd=ROOT) as other:
        await eventually(lambda: owner_of(journal, "run1"))
        getattr(other, fault)()
        assert sorted(await eventually(journal.orphans)) == ["run1", "run2"]
        assert await journal.claim("run1") == 2
        assert (await journal.find("run1"))[0].goal == ""
        if fault == "freeze":
            other.thaw()
            assert await eventually(lambda: owner_of(journal, "run2")) == "other"
            assert (await journal.claim("run2"), await owner_of(journal, "run1")) == (None, "a")


async def test_a_busy_event_loop_keeps_its_lease(join, database_url):
    a, b = await join(database_url), await join(database_url, "b")
    await a.append([first("run1")])
    await b.orphans()
    until = time.monotonic() + 2.5  # twice the lease
    while time.monotonic() < until:
        pass
    assert await b.claim("run1") is None


@pytest.mark.parametrize("fault", ["kill", "terminate", "freeze"])
async def test_an_outage_is_unavailable_and_owners_keep_their_runs(
    join, postgres, database_url, fault
):
    a, b = await join(database_url), await join(database_url, "b")
    await a.append([first("run1")])
    incarnation, batch = await b.incarnation(), [Append("run1", 1, 3, b"second", 6)]
    getattr(postgres, fault)()
    calls = [a.append(batch), *(b.find("run1") for _ in range(50))]
    for error in await asyncio.gather(*calls, return_exceptions=True):
        assert isinstance(error, Unavailable)
        assert postgres.password not in str(error)
    postgres.thaw()
    await asyncio.to_thread(postgres.start)
    await eventually(lambda: a.find("run1"))
    assert await a.append(batch) == set()
    assert await eventually(lambda: b.read("run1")) == [(2, b"first"), (3, b"second")]
    assert (await b.claim("run1"), await b.incarnation()) == (None, incarnation)


async def test_an_append_that_races_a_claim_is_either_refused_or_seen(join, database_url):
    a, b, c = [await join(database_url, name) for name in "abc"]
    for run_id in (f"run{number:03}" for number in range(100)):
        await a.append([first(run_id, BLOCKED)])

        async def take(journal, run_id=run_id):
            return await journal.claim(run_id) and await journal.read(run_id)

        late = a.append([Append(run_id, 1, 3, b"late", 6)])
        *claims, refused = await asyncio.gather(take(b), take(c), late)
        [seen] = filter(None, claims)
        assert seen == await a.read(run_id)
        assert len(seen) == (1 if refused else 2)


async def test_an_append_that_lands_after_its_successor_changes_nothing(join, database_url):
    journal = await join(database_url)
    early = Append("run1", 1, 3, b"second", 6, status=BLOCKED._replace(state=1, owned=True))
    for append in first("run1"), early, Append("run1", 1, 4, b"third", 7, status=BLOCKED), early:
        await journal.append([append])
    [row] = await journal.find("run1")
    assert (row.cursor, row.state, row.owner) == (4, BLOCKED.state, None)


async def test_replicas_migrate_together_and_refuse_a_newer_schema(join, database_url):
    journals = await asyncio.gather(*(join(database_url, name) for name in "abcdef"))
    assert await journals[0].append([first("run1")]) == set()
    await journals[0].execute(("UPDATE journal_version SET version = ?", [(999,)]))
    with pytest.raises(Refused, match="newer Agency"):
        await join(database_url)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://agency:hunter2@{}/postgres", "password authentication failed"),
        ("postgresql://agency:{password}@{}/absent", '"absent" does not exist'),
        ("postgresql://agency:hunter2/x@{}/postgres", "percent-encoded"),
        ("postgresql://agency:hunter2?x@{}/postgres", "percent-encoded"),
        ("mysql://agency:hunter2@{}/postgres", "postgresql://"),
    ],
)
async def test_a_wrong_url_is_refused_without_its_password(join, postgres, url, message):
    with pytest.raises(Refused, match=message) as refusal:
        await join(url.format(postgres.address, password=postgres.password))
    assert "hunter2" not in str(refusal.value)
    assert postgres.password not in str(refusal.value)


async def test_a_restored_dump_is_another_incarnation(join, postgres, database_url):
    journal = await join(database_url)
    await journal.append([first("run1")])
    before = await journal.incarnation()
    await journal.close()
    postgres.run("pg_dump", "-Fc", "-f", "dump", database_url)
    postgres.run("pg_restore", "--clean", "-d", database_url, "dump")
    restored = await join(database_url)
    assert await restored.incarnation() != before
    assert await restored.orphans() == ["run1"]


@pytest.mark.parametrize("restore", ["started", "recovered", "started by a plain user"])
async def test_a_base_backup_is_another_incarnation_and_fences_the_runs_in_memory(join, restore):
    with running("postgres", Postgres) as server:
        url = server.url
        if "plain" in restore:
            admin = await asyncpg.connect(url)
            await admin.execute(
                "CREATE USER plain PASSWORD 'p'; GRANT ALL ON SCHEMA public TO plain"
            )
            await admin.close()
            url = f"postgresql://plain:p@{server.address}/postgres"
        journal = await join(url)
        await journal.append([first("run1")])
        before = await journal.incarnation()
        server.run("pg_basebackup", "-d", server.url, "-D", "copy", "-c", "fast", "-N")
        await journal.append([Append("run1", 1, 3, b"lost", 6)])
        await asyncio.to_thread(server.restart)
        assert await eventually(journal.incarnation) == before

        server.terminate()
        shutil.rmtree(server.data)
        (server.folder / "copy").rename(server.data)
        if restore == "recovered":
            (server.data / "recovery.signal").touch()
            server.command += ["-c", "restore_command=false"]
        await asyncio.to_thread(server.start)
        assert await eventually(journal.incarnation) != before
        assert await eventually(journal.orphans) == ["run1"]
        assert await journal.append([Append("run1", 1, 4, b"after a gap", 7)]) == {"run1"}
        assert await journal.read("run1") == [(2, b"first")]
