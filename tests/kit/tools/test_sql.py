import asyncio
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agency import Context, Database, File, InputError, ModelAgent, Table, TaskError, agent
from agency.testing import FakeModel, ToolCall, run_agent, run_team
from agency_kit.tables import parquet_sql, session
from agency_kit.tools import sql
from agency_kit.tools.sql.statements import fill

NUMBERS = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
    SELECT a.i * 1000 + b.i AS i FROM n a, n b"""


def test_discovery_finds_tables_views_columns_and_keys(shop):
    customers, large, orders = sql.open_source(shop).tables()
    assert (customers.name, large.name, orders.name) == ("customers", "large", "orders")
    assert (large.kind, large.rows, orders.kind, orders.rows) == ("view", None, "table", 3)
    assert [column.name for column in orders.columns] == ["id", "customer", "day", "amount"]
    assert orders.columns[2].type.lower() == "date"
    assert [column.nullable for column in orders.columns] == [False, True, True, True]
    assert orders.primary_key == ["id"]
    assert orders.foreign_keys == [
        sql.ForeignKey(columns=["customer"], table="customers", references=["id"])
    ]


def test_a_query_shows_the_text_that_ran(shop):
    result = sql.open_source(shop).query(
        "SELECT count(*) AS n, ':day' AS t FROM orders WHERE day = :day AND id IN :ids; -- :end",
        {"day": date(2024, 3, 5), "ids": [1, 2, 3]},
    )
    assert result.records() == [{"n": 2, "t": ":day"}]
    assert result.query.endswith("'2024-03-05' AND id IN (1, 2, 3)")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(text=st.text("'\"`\\;-/*%:$?# \n\ra管😀", max_size=12))
def test_any_text_stays_a_value(shop, text):
    assert sql.open_source(shop).query("SELECT :v AS v", {"v": text}).rows == [(text,)]


def test_any_name_stays_a_name(shop):
    db, name = sql.open_source(shop), "a\"`'; :b%s"
    assert db.query(f"SELECT 1 AS {db.identifier(name)}").columns == [name]
    with pytest.raises(InputError, match="nope"):
        db.query(f"SELECT {db.identifier('nope')} FROM orders")


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE orders",
        "DELETE FROM orders RETURNING id",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "WITH n AS (SELECT 1) DELETE FROM orders",
        "SELECT 1; DROP TABLE orders",
        "SELECT * INTO copied FROM orders",
        "CREATE TEMPORARY TABLE orders AS SELECT 1 AS id",
        "EXPLAIN ANALYZE CREATE TABLE copied AS SELECT 1",
        "ATTACH '{folder}/made' AS other",
        "VACUUM INTO '{folder}/made'",
        "COPY orders TO '{folder}/made'",
        "SELECT 1 INTO OUTFILE '{folder}/made'",
        "PRAGMA query_only = OFF",
        "SET SESSION TRANSACTION READ WRITE",
        "SET STATEMENT tx_read_only = 0 FOR DROP TABLE orders",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT * FROM read_text('{folder}/note.txt')",
        "SELECT pg_read_file('{folder}/note.txt')",
        "SELECT ('{folder}/note.txt'::text).pg_read_file",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT load_file('{folder}/note.txt')",
        "SELECT /*! load_file('{folder}/note.txt'), */ /* /* */ 1 FROM nowhere",
    ],
)
def test_only_reading_is_possible(shop, statement, open_folder):
    db = sql.open_source(shop)
    with pytest.raises(InputError):
        db.query(statement.format(folder=open_folder))
    assert db.query("SELECT count(*) FROM orders").rows == [(3,)]
    assert [path.name for path in open_folder.iterdir()] == ["note.txt"]
    if isinstance(shop, File):
        assert File.from_path(shop.path).sha256 == shop.sha256


def test_a_slow_query_is_stopped(shop):
    db = sql.open_source(shop)
    endless = f"WITH m AS ({NUMBERS}) SELECT sum(a.i % (b.i + c.i)) FROM m a, m b, m c"
    with pytest.raises(InputError, match=r"time limit of 0\.2 s"):
        db.query(endless, seconds=0.2)
    assert db.query("SELECT 1").rows == [(1,)]


def test_a_long_result_is_refused_and_never_cut(shop):
    db = sql.open_source(shop)
    assert len(db.query(NUMBERS, max_rows=10_000).rows) == 10_000
    with pytest.raises(InputError, match="limit of 2,500 rows"):
        db.query(NUMBERS, max_rows=2500)
    assert db.query("SELECT 1").rows == [(1,)]


def test_rows_stream_into_a_table(shop, tmp_path):
    db = sql.open_source(shop)
    query = "SELECT o.id, name, day, amount FROM orders o JOIN customers c ON c.id = customer"
    table = db.table(query + " ORDER BY 1", folder=tmp_path)
    with session() as duck:
        rows = duck.execute(f"FROM {parquet_sql(table.path)}").fetchall()
    assert [(i, name, str(day), amount) for i, name, day, amount in rows] == [
        (1, "O'Neil", "2024-03-04", Decimal("10.5")),
        (2, "管理层", "2024-03-05", Decimal("20.25")),
        (3, "管理层", "2024-03-05", None),
    ]
    assert (table.rows, table.columns[3].missing) == (3, 1)
    assert db.table(NUMBERS, folder=tmp_path).rows == 10_000
    assert db.table(query + " WHERE 1 = 0", folder=tmp_path).rows == 0


@pytest.mark.parametrize("shop", ["postgresql", "duckdb"], indirect=True)
def test_a_table_keeps_exact_types(shop, tmp_path):
    moment, amount = datetime(2024, 3, 5, 23, 30, tzinfo=UTC), Decimal("-12345678901234567890.123")
    values = {"moment": moment, "amount": amount, "flag": True}
    table = sql.open_source(shop).table(
        "SELECT :moment AS a, :amount AS b, :flag AS c", values, folder=tmp_path
    )
    with session() as duck:
        assert duck.execute(f"FROM {parquet_sql(table.path)}").fetchall() == [
            (moment, amount, True)
        ]


@pytest.mark.parametrize(
    ("shop", "query"),
    [("postgresql", "SELECT pg_backend_pid()"), ("mysql", "SELECT connection_id()")],
    indirect=["shop"],
)
def test_connections_are_reused(shop, query):
    assert sql.open_source(shop).query(query).rows == sql.open_source(shop).query(query).rows


def test_a_write_ahead_database_is_read_whole_and_left_alone(tmp_path):
    path = tmp_path / "data" / "live.db"
    path.parent.mkdir()
    source = Database(database=f"sqlite:///{path}")
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 7 AS n")
        assert sql.open_source(source).query("SELECT n FROM t").rows == [(7,)]
    assert sql.open_source(source).query("SELECT n FROM t").rows == [(7,)]
    assert list(path.parent.iterdir()) == [path]


def test_a_wrong_password_is_not_shown(mysql_shop):
    wrong = Database(database=mysql_shop.database.replace("s3cr%2Fet", "hunter2"))
    with pytest.raises(InputError, match="Access denied") as caught:
        sql.open_source(wrong).tables()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["postgresql", "mysql+pymysql"])
def test_a_server_that_is_down_may_be_tried_again(scheme, closed_port):
    with pytest.raises(TaskError, match="does not answer") as caught:
        sql.open_source(Database(database=f"{scheme}://u:p4ss@127.0.0.1:{closed_port}/d")).tables()
    assert caught.value.retryable


def test_a_file_that_is_no_database_is_named():
    Path("sales.csv").write_text("a,b\n")
    with pytest.raises(InputError, match=r"sales\.csv is not a SQLite or DuckDB database"):
        sql.open_source(File.from_path("sales.csv"))


@agent(tools=sql.TOOLS, retries=0)
def read_orders(source: File | Database, ctx: Context) -> Table:
    """Read the orders."""
    return sql.open_source(source, ctx).table("SELECT * FROM orders")


async def test_an_agent_reads_a_file(sqlite_shop):
    table = await run_agent(read_orders, source=sqlite_shop.path)
    assert (table.rows, table.summary) == (3, "SELECT * FROM orders")


async def read(mesh, source):
    plan = {"tasks": [{"id": "read", "capability": "read_orders"}]}
    return await mesh.run(plan=plan, inputs=source, out="out")


async def test_a_password_stays_out_of_the_journal(host, mysql_shop):
    run = await read(await host(read_orders), mysql_shop)
    assert run.task("read").output["rows"] == 3
    kept = [p for p in Path("home").rglob("*") if p.is_file() and p.parent.name != "secrets"]
    assert kept
    assert not any(b"s3cr" in path.read_bytes() for path in kept)


async def test_a_shared_mesh_opens_only_what_its_settings_name(
    host, configure, stranger, sqlite_shop, mysql_shop, postgresql_shop
):
    Path("shop.db").write_bytes(sqlite_shop.read_bytes())
    configure(
        connections={
            "open": {"url": "sqlite:///shop.db", "users": [stranger]},
            "closed": {"url": mysql_shop.database, "users": ["someone"]},
            "unlisted": mysql_shop.database,
            "allowed_hosts": [postgresql_shop.database.rpartition("@")[2].partition("/")[0]],
        }
    )
    mesh = await host(read_orders)
    for source in ("@open", postgresql_shop):
        assert (await read(mesh, source)).state == "done"
    for source, cause in [
        ("@closed", "no connection @closed that you may use"),
        ("@unlisted", "no connection @unlisted that you may use"),
        ("sqlite:///shop.db", "does not open its own files"),
        (mysql_shop, "may not connect to"),
        (postgresql_shop.database + "?passfile=shop.db", "no option but sslmode"),
    ]:
        assert cause in (await read(mesh, source)).error


@pytest.mark.parametrize("shop", ["sqlite", "postgresql"], indirect=True)
async def test_a_model_reads_the_agents_own_database_and_cannot_write(shop):
    analyst = ModelAgent(
        "analyst",
        prompt="Count the orders.",
        input={"database": File | Database},
        output=int,
        tools=[sql.list_tables, sql.run_query],
    )
    model = FakeModel(
        [
            ToolCall("list_tables", {}),
            ToolCall("run_query", {"query": "DROP TABLE orders"}),
            ToolCall("run_query", {"query": "SELECT count(*) * 1111 AS n FROM orders"}),
            3,
        ]
    )
    source = shop.path if isinstance(shop, File) else shop
    run = await run_team(
        [analyst],
        plan={"tasks": [{"id": "a", "capability": "analyst"}]},
        inputs=source,
        model=model,
    )
    assert run.state == "done"
    assert "customers" in model.prompts[1]
    assert "refused the query" in model.prompts[2]
    assert "3333" in model.prompts[3]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1 AS n -- it's :x; a comment\n;",
        "/* :x ' */ SELECT /*+ hint */ 1 AS n",
        "SELECT\n  1 AS n WHERE ':x;' <> :text AND :end = 2",
    ],
)
def test_comments_and_strings_hold_no_parameters(shop, query):
    assert sql.open_source(shop).query(query, {"text": "a", "end": 2}).rows == [(1,)]


@pytest.mark.parametrize(
    ("dialect", "query"),
    [
        ("postgresql", "SELECT $a$ :x ' $a$, E'\\' :x', b[1:n], 1::text, U&'\\0041', x'1F', $$;$$"),
        ("duckdb", 'SELECT {\'a\': 1}, b[i:n], 1e3, 1.e3, "a;""b" FROM t ORDER  BY 1_000'),
        ("mysql", "SELECT 'a\\' :x', \"b;\", `c;`, @v := 0x1F, _utf8mb4'a', 5 DIV 2, 1st"),
        ("sqlite", "SELECT [a;b], `:x`, x'00', 'a\\' FROM t WHERE begin = 1"),
    ],
)
def test_each_dialects_own_spellings_run_as_they_were_typed(dialect, query):
    assert fill(dialect, query, {}) == query


@pytest.mark.parametrize(
    ("query", "cause"),
    [("SELECT 'a", "not closed"), ("SELECT :x", "has no value"), (" ; -- a", "is empty")],
)
def test_a_query_that_cannot_be_read_is_refused(query, cause):
    with pytest.raises(InputError, match=cause):
        fill("sqlite", query, {})


RUNNING = {
    "postgresql": "SELECT count(*) FROM pg_stat_activity WHERE state || query ~ '^activeFETCH'",
    "mysql": "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'WITH m%'",
}


async def test_a_cancelled_query_stops_and_frees_its_quota(host, configure, shop):
    began, ended = threading.Event(), threading.Event()
    configure(quotas={"sql": {"concurrency": 1}})

    @agent(tools=sql.TOOLS, retries=0)
    def read_for_ever(source: File | Database, ctx: Context) -> int:
        """Read for ever."""
        endless = f"WITH m AS ({NUMBERS}) SELECT sum(a.i % (b.i + c.i)) FROM m a, m b, m c"
        log, ctx.log = ctx.log, lambda *text, **data: (began.set(), log(*text, **data))
        try:
            return sql.open_source(source, ctx).query(endless, seconds=3600).rows[0][0]
        finally:
            ended.set()

    async def running():
        db = sql.open_source(shop, metered=False)
        query = RUNNING.get(db.dialect)
        # PostgreSQL counts the query that asks, too.
        return query and (await asyncio.to_thread(db.query, query)).rows[0][0] > (
            db.dialect == "postgresql"
        )

    mesh = await host(read_for_ever, read_orders)
    source = shop.path if isinstance(shop, File) else shop
    run = await mesh.start(
        plan={"tasks": [{"id": "a", "capability": "read_for_ever"}]}, inputs=source
    )
    await asyncio.to_thread(began.wait)
    while await running() is False:
        pass
    await mesh.cancel(run.run_id)
    await asyncio.to_thread(ended.wait)
    while await running():
        pass
    assert (await read(mesh, source)).state == "done"
