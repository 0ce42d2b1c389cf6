"""The journal behind a real PgBouncer, over TLS, and on a server that is as closed as Aurora."""

import asyncio

import asyncpg
import pytest

from agency import Database
from agency.errors import Refused
from agency_kit.tools import sql
from agency_services.orchestrator.journal.postgres.journal import PostgresJournal
from cluster.fixtures import running
from cluster.stores import PgBouncer
from tests.services.orchestrator.journal.test_journal import first

pytestmark = pytest.mark.xdist_group("pooler")


@pytest.fixture(scope="module")
def pooler(postgres):
    with running("pgbouncer", lambda folder: PgBouncer(folder, postgres)) as started:
        yield started


def through(pooler, database_url, options):
    name = database_url.rpartition("/")[2]
    return f"{pooler.bare_url.rpartition('/')[0]}/{name}?{options.format(pooler.authority)}"


async def keeps_a_run(url):
    journal = await PostgresJournal.open(url, "here")
    try:
        await journal.append([first("run1")])
        assert await journal.read("run1") == [(2, b"first")]
        return await journal.incarnation()
    finally:
        await journal.close()


@pytest.mark.parametrize(
    "options",
    [
        "sslmode=verify-full",
        "sslrootcert=system&connect_timeout=10&keepalives_idle=30",
        "sslmode=require&channel_binding=require",
    ],
)
async def test_a_providers_url_verifies_by_the_systems_authorities(
    pooler, database_url, options, monkeypatch
):
    url = through(pooler, database_url, options)
    with pytest.raises(Refused, match="cannot be reached over verified TLS"):
        await PostgresJournal.open(url, "here")
    monkeypatch.setenv("SSL_CERT_FILE", str(pooler.authority))
    await keeps_a_run(url)
    source = sql.open_source(Database(database=url))
    assert (await asyncio.to_thread(source.query, "SELECT count(*) FROM runs")).rows[0][0] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("sslmode=disable", "SSL required"),
        ("sslmode=require&work_mem=1MB", "unsupported startup parameter"),
        ("sslmode=verify-full&sslrootcert=absent.pem", "certificate .* cannot be read"),
    ],
)
async def test_a_url_that_can_never_work_is_refused_at_once(pooler, database_url, options, cause):
    with pytest.raises(Refused, match=cause):
        await PostgresJournal.open(through(pooler, database_url, options), "here")


async def test_a_pooler_in_transaction_mode_is_refused(postgres, database_url):
    with running("pgbouncer", lambda folder: PgBouncer(folder, postgres, "transaction")) as pooler:
        url = through(pooler, database_url, "sslmode=verify-full&sslrootcert={}")
        with pytest.raises(Refused, match="pooler in transaction mode"):
            await PostgresJournal.open(url, "here")


async def test_a_server_that_refuses_to_name_its_log_is_used_all_the_same(database_url):
    db = await asyncpg.connect(database_url)
    await db.execute(
        """ALTER FUNCTION pg_catalog.pg_current_wal_lsn() RENAME TO hidden;
        CREATE FUNCTION pg_catalog.pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql AS $$ BEGIN
            RAISE 'wal_level must be set to logical' USING ERRCODE = '55000'; END $$"""
    )
    original = await keeps_a_run(database_url)
    await db.execute("TRUNCATE journal_mark, runs, events")  # as a restore leaves an unlogged table
    await db.close()
    assert await keeps_a_run(database_url) != original
