"""The sales agents called one after another, with no mesh."""

import csv
import io
import tempfile
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from types import SimpleNamespace

from agency_kit.dataset import Options, describe_paths
from agency_kit.spans import Span
from agency_kit.tables import csv_text
from agency_teams.audit import audit_report
from agency_teams.sales import analyze_sales, write_sales_report


class Asked(Exception):
    def __init__(self, key, question, options):
        super().__init__(question)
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

    def rows(self, name):
        return list(csv.DictReader(io.StringIO(self.files[name])))

    def table(self, name="monthly.csv"):
        return {next(iter(row.values())): row for row in self.rows(name)}

    def marked(self, column):
        return [month for month, row in self.table().items() if row[column] == "true"]

    def section(self, heading):
        return self.text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def days(first, last):
    return Span(date.fromisoformat(first), date.fromisoformat(last)).each_day()


def write(header, rows, path="sales.csv"):
    Path(path).write_text(csv_text(header, rows), encoding="utf-8")
    return Path(path).absolute()


def run(paths, goal="Write a sales report", *, folder=".", given=None, **parameters):
    """Every report that a test makes must also pass the audit."""
    language = "zh" if any("\u4e00" <= letter <= "\u9fff" for letter in goal) else "en"
    files, scratch = {}, Path(tempfile.mkdtemp(dir=folder)).absolute()
    ctx = SimpleNamespace(
        goal=SimpleNamespace(text=goal, language=language),
        now=datetime(2026, 6, 15, tzinfo=UTC),
        ask_sync=_ask,
        model=None,
        stopped=False,
        log=lambda *args, **fields: None,
        deliver=lambda name, file: files.update({name: file.read_text()}),
    )
    options = {name: parameters.pop(name) for name in parameters.keys() & Options.model_fields}
    paths = paths if isinstance(paths, list) else [paths]
    dataset = describe_paths(paths, scratch, given, _ask, **options)
    analysis = analyze_sales(dataset, ctx, **parameters)
    report = write_sales_report(analysis, ctx)
    verdict = audit_report(report)
    assert verdict.approved, verdict.feedback
    return Result(analysis, report, files)
