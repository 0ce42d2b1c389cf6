"""The contract of a journal. Each implementation runs all of it."""

import sqlite3
from contextlib import AsyncExitStack

import pytest

from agency.errors import Refused
from agency_services.orchestrator.journal.postgres.journal import PostgresJournal
from agency_services.orchestrator.journal.protocol import Append, Header, RunStatus
from agency_services.orchestrator.journal.sqlite import SqliteJournal

RUNNING, BLOCKED = RunStatus(1, b"", owned=True), RunStatus(2, b"", owned=False)


@pytest.fixture(params=["sqlite", "postgres"])
async def join(request, tmp_path):
    """`await join(address)` opens the one journal as another process would."""
    url = request.param == "postgres" and request.getfixturevalue("database_url")
    async with AsyncExitStack() as stack:

        async def open_journal(address):
            journal = (
                await PostgresJournal.open(url, address)
                if url
                else SqliteJournal(tmp_path, address)
            )
            stack.push_async_callback(journal.close)
            return journal

        yield open_journal


def first(run_id, status=RUNNING, submitter="ann", goal="", at_ms=5):
    return Append(run_id, 1, 2, b"first", at_ms, Header(submitter, b"print", "trace", goal), status)


async def test_appends_are_read_back_in_order_from_any_cursor(join):
    journal = await join("a")
    assert await journal.append([first("run1"), first("run2")]) == set()
    assert await journal.append([Append("run1", 1, 5, b"second", 6)]) == set()
    assert await journal.read("run1") == [(2, b"first"), (5, b"second")]
    assert await journal.read("run1", 2) == await journal.read("run1", 4) == [(5, b"second")]
    [row] = await journal.find("run1")
    assert (row.cursor, row.created_at, row.updated_at, row.owner) == (5, 5, 6, "a")


async def test_a_batch_of_unknown_outcome_is_safe_to_repeat(join):
    journal = await join("a")
    for batch in [first("run1")], [Append("run1", 1, 3, b"second", 6, status=BLOCKED)]:
        assert await journal.append(batch) == await journal.append(batch) == set()
    assert await journal.read("run1") == [(2, b"first"), (3, b"second")]


async def test_a_taken_id_is_refused_and_the_rest_of_the_batch_commits(join):
    a, b = await join("a"), await join("b")
    await a.append([first("run1")])
    assert await b.append([first("run1"), first("run2")]) == {"run1"}
    assert await a.append([first("run1", at_ms=9)]) == {"run1"}
    assert [row.owner for row in await a.page(None, 0, "", 0, 10)] == ["b", "a"]


async def test_a_live_owners_run_cannot_be_claimed_and_a_dead_ones_can(join):
    a, b = await join("a"), await join("b")
    await a.append([first("run1"), first("run2", BLOCKED)])
    assert (await b.claim("run1"), await b.orphans()) == (None, [])
    await a.close()
    assert (await b.orphans(), (await b.find("run1"))[0].orphaned) == (["run1"], True)
    assert (await b.claim("run1"), await b.orphans()) == (2, [])


async def test_a_stale_epoch_writes_nothing(join):
    a, b = await join("a"), await join("b")
    await a.append([first("run1", BLOCKED)])
    assert await b.claim("run1") == 2
    assert await a.append([Append("run1", 1, 3, b"stale", 6, status=RUNNING)]) == {"run1"}
    assert await a.append([Append("run1", 1, 3, b"stale", 6)]) == {"run1"}
    assert (await b.read("run1"), (await b.find("run1"))[0].owner) == ([(2, b"first")], "b")


async def test_listings_filter_and_page_newest_first(join):
    journal = await join("a")
    await journal.append([first("aaa1", goal="Sales 100%"), first("aaa2", BLOCKED)])
    await journal.append([first("bbb3", submitter="bob", goal="销售分析")])

    async def ids(submitter=None, state=0, search="", before=0, limit=10):
        return [row.run_id for row in await journal.page(submitter, state, search, before, limit)]

    assert await ids() == ["bbb3", "aaa2", "aaa1"]
    assert await ids(before=(await journal.find("bbb"))[0].number, limit=1) == ["aaa2"]
    assert (await ids(submitter="bob"), await ids(state=2)) == (["bbb3"], ["aaa2"])
    assert [await ids(search=text) for text in ("sales", "%", "销售")] == [["aaa1"]] * 2 + [
        ["bbb3"]
    ]
    assert (len(await journal.find("aaa")), await journal.find("bbb", "ann")) == (2, [])


async def test_a_listing_is_searched_by_the_names_of_files_and_agents(join):
    journal, named = await join("a"), first("run1")
    named.header = named.header._replace(sources="a (1).csv\nÖrebro.xlsx", agents="count_words")
    await journal.append([named, first("run2")])
    for text in "örebro", "COUNT_", "a (1":
        (row,) = await journal.page(None, 0, text, 0, 10)
        assert (row.sources, row.agents) == ("a (1).csv\nÖrebro.xlsx", "count_words")


async def test_a_goal_with_a_nul_character_does_not_fail_its_commit(join):
    journal = await join("a")
    assert await journal.append([first("run1", goal="a\0b"), first("run2")]) == set()
    assert await journal.find("run\0") == []


async def test_a_run_without_an_owner_is_an_orphan_once_its_time_has_come(join):
    journal = await join("a")
    times = {"due": 1, "later": 2**60, "never": None}
    await journal.append([first(id, BLOCKED._replace(wake_at=at)) for id, at in times.items()])
    assert await journal.orphans() == ["due"]
    assert (await journal.claim("due"), await journal.orphans()) == (2, [])


async def test_expiries_replace_the_earlier_ones_and_cover_objects_of_the_same_append(join):
    journal = await join("a")
    await journal.append([first("run1")])

    async def after(**keys):
        await journal.append([Append("run1", 1, 2, b"", 6, **keys)])
        return dict(await journal.query("SELECT object, expires_at FROM objects"))

    assert await after(objects=["x"]) == {"x": None}
    assert await after(objects=["x", "y"], expiries={"x": 7, "y": 8}) == {"x": 7, "y": 8}
    assert await after(objects=["x"]) == {"x": 7, "y": 8}
    assert await after(expiries={"y": 9}) == {"x": None, "y": 9}
    assert await after(expiries={}) == {"x": None, "y": None}


async def test_statements_commit_together_or_not_at_all(join):
    journal = await join("a")
    put = "INSERT INTO records VALUES ('why?', '', ?, ?, ?)"
    await journal.execute((put, [("a", b"1", 1)]), (put, [("b", b"2", 2), ("c", b"3", 3)]))
    with pytest.raises(Exception, match=r"(?i)unique"):
        await journal.execute((put, [("d", b"4", 4)]), (put, [("a", b"5", 5)]))
    sql = "SELECT space, sum(written_at) FROM records WHERE key > ? GROUP BY space"
    [(space, total)] = await journal.query(sql, "a")
    assert (space, total, type(total)) == ("why?", 5, int)


async def test_every_process_names_the_same_incarnation(join):
    a, b = await join("a"), await join("b")
    assert await a.incarnation() == await b.incarnation() != ""


@pytest.mark.parametrize("damage", ["newer", "garbage"])
async def test_a_sqlite_journal_that_cannot_be_read_is_refused_and_left_alone(tmp_path, damage):
    path = tmp_path / "journal.sqlite"
    if damage == "newer":
        await SqliteJournal(tmp_path, "a").close()
        (db := sqlite3.connect(path)).execute("PRAGMA user_version = 999")
        db.close()
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    with pytest.raises(Refused, match=r"newer Agency|Restore it"):
        SqliteJournal(tmp_path, "a")
    assert path.read_bytes() == before
