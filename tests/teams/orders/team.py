"""A seeded shop, and the orders agents called one after another with no mesh."""

import random
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from agency import File
from agency_kit.tools import sql
from agency_teams.audit import audit_report
from agency_teams.orders import (
    collect_orders,
    judge_orders,
    write_orders_notice,
    write_orders_report,
)

# A Tuesday. New York's clocks went forward two days before it.
DAY = date(2024, 3, 12)
AS_OF = DAY + timedelta(1)


class Asked(Exception):
    pass


def _ask(key, question, options=()):
    raise Asked(key, list(options))


def shop(lose=lambda order: False, *, daily=120, weeks=6):
    """Orders at all hours up to the day after DAY, without those of DAY that `lose` picks."""
    chance, orders = random.Random(3), []
    for back in range(weeks * 7, -2, -1):
        midnight = datetime.combine(DAY - timedelta(back), time())
        for _ in range(daily + chance.randint(-daily // 20, daily // 20)):
            order = SimpleNamespace(
                id=len(orders) + 1,
                at=midnight + timedelta(seconds=chance.randrange(86400)),
                channel=chance.choice(["web", "app", "phone"]),
                region=chance.choice(["North", "South"]),
                total=chance.randint(500, 9000) / 100,
            )
            if back or not lose(order):
                orders.append(order)
    return orders


def on_the_day(orders):
    return [order for order in orders if order.at.date() == DAY]


def from_the_app(order):
    return order.channel == "app"


def sqlite(tables, path="shop.db"):
    """`tables` maps `name (columns)` to rows."""
    with closing(sqlite3.connect(path)) as db, db:
        for table, rows in tables.items():
            db.execute(f"CREATE TABLE {table}")
            for row in rows:
                db.execute(
                    f"INSERT INTO {table.split()[0]} VALUES ({','.join('?' * len(row))})", row
                )
    return Path(path).absolute()


def plain(orders, written=str):
    columns = "id INTEGER PRIMARY KEY, created_at, channel TEXT, region TEXT, total REAL"
    rows = [(o.id, written(o.at), o.channel, o.region, o.total) for o in orders]
    return sqlite({f"orders ({columns})": rows})


def run(
    database, goal="Did orders drop yesterday?", *, now=datetime(2026, 6, 15, tzinfo=UTC), **given
):
    """Every report and notice that a test makes must also pass the audit."""
    files = {}
    ctx = SimpleNamespace(
        goal=SimpleNamespace(text=goal, language="en"),
        now=now,
        ask_sync=_ask,
        scratch=Path(tempfile.mkdtemp(dir=".")).absolute(),
        model=None,
        stopped=False,
        log=lambda *args, **fields: None,
        deliver=lambda name, file: files.update({name: file.read_text()}),
    )
    database = File.from_path(database) if isinstance(database, Path) else database
    opened = sql.open_source
    with patch.object(sql, "open_source", lambda source, _=None, **how: opened(source, **how)):
        counts = collect_orders(database, ctx, **{"as_of": AS_OF} | given)
        judgement, report = judge_orders(counts), None
        if judgement.route == "drop":
            report = write_orders_report(judgement, counts, ctx)
        elif judgement.route == "inconclusive":
            report = write_orders_notice(judgement, counts, ctx)
    if report:
        verdict = audit_report(report)
        assert verdict.approved, verdict.feedback
    return SimpleNamespace(**dict(judgement), counts=counts, report=report, files=files)
