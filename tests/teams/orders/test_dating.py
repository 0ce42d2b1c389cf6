"""The same orders give the same count, however a database stores their times."""

import asyncio
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from agency import Database, InputError
from cluster.programs import require
from cluster.stores import Postgres, scratch
from tests.kit.tools import servers
from tests.teams.orders.team import DAY, Asked, from_the_app, on_the_day, plain, run, shop

ZONE = "America/New_York"
ORDERS = shop(from_the_app)
PEERS = [DAY - timedelta(weeks=weeks) for weeks in (4, 3, 2, 1)]


def local(at):
    return at.replace(tzinfo=ZoneInfo(ZONE))


def utc(at):
    return local(at).astimezone(UTC)


def check(result, *, timed=True):
    assert (result.route, result.orders) == ("drop", len(on_the_day(ORDERS)))
    usual = sorted(sum(order.at.date() == day for order in ORDERS) for day in PEERS)
    assert result.usual == (usual[1] + usual[2]) / 2
    assert "concentrated in app (Channel): 0 against" in result.report.summary
    early = sum(order.at.hour == 13 for order in on_the_day(ORDERS))
    assert result.counts.hours.get(DAY, {}).get(13) == (early if timed else None)


FORMS = {
    "iso": str,
    "iso with T": lambda at: f"{at:%Y-%m-%dT%H:%M:%S.%f}",
    "Z": lambda at: f"{utc(at):%Y-%m-%dT%H:%M:%SZ}",
    "offset": lambda at: local(at).isoformat(),
    "short offset": lambda at: f"{utc(at) + timedelta(hours=8):%Y-%m-%d %H:%M:%S}+08",
    "seconds": lambda at: int(local(at).timestamp()),
    "seconds as text": lambda at: str(int(local(at).timestamp())),
    "milliseconds": lambda at: int(local(at).timestamp() * 1000),
    "julian": lambda at: at.replace(tzinfo=UTC).timestamp() / 86400 + 2440587.5,
    "american": lambda at: f"{at.month}/{at.day}/{at.year} {at.hour % 12 or 12}:{at:%M %p}",
    "german": lambda at: f"{at:%d.%m.%Y %H:%M}",
    "chinese": lambda at: f"{at.year}年{at.month}月{at.day}日 {at.hour}:{at:%M}",
    "changed midway": lambda at: str(at) if at.date() < DAY else f"{at:%Y/%m/%d %H:%M}",
}
DAYS = {"day": lambda at: str(at.date()), "compact": lambda at: int(f"{at:%Y%m%d}")}


@pytest.mark.parametrize("form", FORMS | DAYS)
def test_sqlite_times_are_read_in_any_form(form):
    check(run(plain(ORDERS, (FORMS | DAYS)[form]), timezone=ZONE), timed=form in FORMS)


def test_times_without_a_zone_are_moved_from_the_zone_that_they_are_stored_in():
    path = plain(ORDERS, lambda at: f"{utc(at):%Y-%m-%d %H:%M:%S}")
    check(run(path, timezone=ZONE, stored_in="UTC"))


def test_dates_that_read_both_ways_are_asked_about():
    early = [order for order in ORDERS if order.at.day <= 12]
    with pytest.raises(Asked, match="date_order"):
        run(plain(early, lambda at: f"{at:%d/%m/%Y}"))


def test_a_date_that_cannot_be_read_is_an_error_and_not_a_drop():
    path = plain(ORDERS, lambda at: str(at) if at.date() != DAY else "twelfth of 2024")
    with pytest.raises(InputError, match="twelfth of 2024"):
        run(path)


def naive_utc(at):
    return f"{utc(at):%Y-%m-%d %H:%M:%S}"


# Each column, its type (ZONED and NAIVE differ by database), and how it is written.
COLUMNS = {
    "zoned": ("ZONED", naive_utc),
    "naive": ("NAIVE", str),
    "plain_day": ("DATE", DAYS["day"]),
    "millis": ("BIGINT", FORMS["milliseconds"]),
    "seconds": ("VARCHAR(40)", FORMS["seconds"]),
    "offsets": ("VARCHAR(40)", FORMS["offset"]),
    "spelled": ("VARCHAR(40)", FORMS["american"]),
}


def script(zoned, naive):
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    columns = columns.replace("ZONED", zoned).replace("NAIVE", naive)
    rows = (
        (o.id, o.channel, o.total, "paid", *(str(write(o.at)) for _, write in COLUMNS.values()))
        for o in ORDERS
    )
    return [
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, channel VARCHAR(9), total DECIMAL(9, 2), "
        f"status VARCHAR(9), {columns})",
        f"INSERT INTO orders VALUES {', '.join(map(str, rows))}",
        "CREATE TABLE marked AS SELECT naive, channel, id % 5 = 0 AS is_test, id % 3 AS status_id, "
        "CASE WHEN id % 7 = 0 THEN naive END AS deleted_at FROM orders",
        "CREATE TABLE statuses (id INTEGER, name VARCHAR(9))",
        "INSERT INTO statuses VALUES (0, 'Cancelled'), (1, 'Paid'), (2, 'Sent')",
    ]


@pytest.fixture(scope="module")
def duckdb(tmp_path_factory):
    from duckdb import connect

    path = tmp_path_factory.mktemp("duckdb") / "shop.duckdb"
    with connect(path) as db:
        db.execute(";".join(["SET TimeZone = 'UTC'", *script("TIMESTAMPTZ", "TIMESTAMP")]))
    return path


@pytest.fixture(scope="module")
def postgresql():
    import asyncpg

    async def fill(url):
        db = await asyncpg.connect(url)
        await db.execute(";".join(["SET TIME ZONE 'UTC'", *script("TIMESTAMPTZ", "TIMESTAMP")]))
        await db.execute("ALTER DATABASE postgres SET TIME ZONE 'Asia/Tokyo'")
        await db.close()

    require("postgres")
    with scratch() as folder, Postgres(folder) as server:
        asyncio.run(fill(server.url))
        yield Database(database=server.url)


@pytest.fixture(scope="module")
def mysql(tmp_path_factory):
    import pymysql

    with servers.mariadb(tmp_path_factory.mktemp("mariadb")) as port:
        with pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True) as db:
            setup = ["CREATE DATABASE shop", "USE shop", "SET time_zone = '+00:00'"]
            elsewhere = "SET GLOBAL time_zone = '+09:00'"
            for statement in [*setup, *script("TIMESTAMP NULL", "DATETIME"), elsewhere]:
                db.cursor().execute(statement)
        yield Database(database=f"mysql://root@127.0.0.1:{port}/shop")


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("database", ["duckdb", "postgresql", "mysql"])
def test_other_databases_give_the_same_count_whatever_their_own_zone(database, column, request):
    source, where = request.getfixturevalue(database), "status = 'Paid' and total > 0"
    check(run(source, date=column, timezone=ZONE, where=where), timed=column != "plain_day")


@pytest.mark.parametrize("database", ["duckdb", "postgresql", "mysql"])
def test_other_databases_leave_out_the_same_void_rows(database, request):
    result = run(request.getfixturevalue(database), table="marked")
    assert result.orders == sum(all(o.id % n for n in (3, 5, 7)) for o in on_the_day(ORDERS))
