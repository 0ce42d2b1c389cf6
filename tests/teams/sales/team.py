"""The sales agents called one after another, with no mesh."""

import csv
import io
import tempfile
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace

from agency.periods import find_period
from agency_kit.facts import Span
from agency_kit.tables import CleanOptions, clean_table, csv_text, read_paths
from agency_teams.audit import audit_report
from agency_teams.sales import analyze_sales, frame_sales_question, write_sales_report


class Asked(Exception):
    def __init__(self, key, question, options):
        self.key, self.question, self.options = key, question, list(options)


def _ask(key, question, options=()):
    raise Asked(key, question, options)


@dataclass
class Result:
    analysis: object
    report: object
    files: dict

    @property
    def text(self):
        return self.files["report.md"]

    def table(self, name="monthly.csv"):
        rows = csv.DictReader(io.StringIO(self.files[name]))
        return {next(iter(row.values())): row for row in rows}

    def marked(self, column):
        return [month for month, row in self.table().items() if row[column] == "true"]


def days(first, last):
    return Span(date.fromisoformat(first), date.fromisoformat(last)).each_day()


def write(header, rows, path="sales.csv"):
    Path(path).write_text(csv_text(header, rows), encoding="utf-8")
    return Path(path).absolute()


def run(path, goal="Write a sales report", *, duplicates=None, folder=".", **parameters):
    """Every report that a test makes must also pass the audit."""
    language = "zh" if any("\u4e00" <= letter <= "\u9fff" for letter in goal) else "en"
    ctx = SimpleNamespace(
        goal=SimpleNamespace(text=goal, language=language, period=find_period(goal)),
        now=datetime(2026, 6, 15, tzinfo=UTC),
        ask_sync=_ask,
        model=None,
        deliver=lambda name, file: files.update({name: file.read_text()}),
    )
    files, scratch = {}, Path(tempfile.mkdtemp(dir=folder)).absolute()
    raw = read_paths([path], scratch)
    clean = clean_table(raw, scratch, CleanOptions(duplicates=duplicates))
    framing = {k: parameters.pop(k, None) for k in ("by", "grain", "audience", "language")}
    analysis = analyze_sales(clean, frame_sales_question(raw, ctx, **framing), ctx, **parameters)
    report = write_sales_report(analysis, ctx).model_copy(update={"collected": raw})
    verdict = audit_report(report)
    assert verdict.approved, verdict.feedback
    return Result(analysis, report, files)
