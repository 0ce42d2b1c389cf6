"""What a report would say of some files, with no mesh."""

import sqlite3
import tempfile
from datetime import date
from pathlib import Path

from sqlglot import exp

from agency_kit.dataset import describe_paths, settle
from agency_kit.dataset.sql.expressions import parse
from agency_kit.metrics import Engine, Query, Split
from agency_kit.spans import Span
from agency_kit.tables import csv_text


class Asked(Exception):
    def __init__(self, key, question, options):
        super().__init__(question)
        self.key, self.options = key, list(options)


def _ask(key, question, options=()):
    raise Asked(key, question, options)


def described(*paths, given=None, **options):
    folder = Path(tempfile.mkdtemp(dir=".")).absolute()
    return describe_paths(paths, folder, given, _ask, **options)


def figures(dataset, metric="", by="", grain=None):
    """By label, or the one figure."""
    dataset = settle(dataset, _ask, [metric] * bool(metric), dated=bool(grain))
    splits = [Split(column=by)] if by else [Split(grain=grain)] if grain else []
    query = Query(metrics=[metric or next(iter(dataset.description.metrics))], splits=splits)
    with Engine(dataset) as engine:
        rows = engine.run(query).rows
    found = {row.labels[:1]: round(float(row.figures[0] or 0), 2) for row in rows}
    if not splits:
        return found[()]
    return {f"{k.start:%Y-%m}" if grain and k else k: total for (k,), total in found.items()}


def monthly(dataset, metric=""):
    return {
        month: total for month, total in figures(dataset, metric, grain="month").items() if total
    }


def write(header, rows, path="sales.csv"):
    Path(path).write_text(csv_text(header, rows), encoding="utf-8")
    return Path(path).absolute()


def sqlite(tables, path="shop.db"):
    """`{"orders (id, total)": rows}`."""
    Path(path).unlink(missing_ok=True)
    with sqlite3.connect(path) as db:
        for table, rows in tables.items():
            db.execute(f"CREATE TABLE {table}")
            marks = ", ".join("?" * len(rows[0]))
            db.executemany(f"INSERT INTO {table.partition(' (')[0]} VALUES ({marks})", rows)
    db.close()
    return Path(path).absolute()


def days(first, last):
    return Span(date.fromisoformat(first), date.fromisoformat(last)).each_day()


def january(path, **options):
    return monthly(described(path, **options))["2024-01"]


def used(dataset, metric=""):
    """The columns that a metric names, by default the main one."""
    metrics = dataset.description.metrics
    tree = parse(metrics[metric or next(iter(metrics))].sql)
    return list(dict.fromkeys(column.name for column in tree.find_all(exp.Column, bfs=False)))


def said(dataset):
    return " ".join(note.text["en"] for note in dataset.notes)
