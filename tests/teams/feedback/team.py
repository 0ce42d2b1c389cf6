"""The feedback agents called one after another, with no mesh."""

import csv
import io
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

from agency import File
from agency.settings import Settings
from agency_teams import feedback
from agency_teams.audit import audit_report

GOAL = "Analyse this customer feedback and tell me what to fix first"
MODULES = "login, payment, delivery"


class Asked(Exception):
    pass


def _ask(key, question, options=()):
    raise Asked(key, question, list(options))


def context(agent, language="en", goal=GOAL, **settings):
    return SimpleNamespace(
        goal=SimpleNamespace(language=language, text=goal),
        now=datetime(2024, 7, 15, tzinfo=UTC),
        scratch=Path(tempfile.mkdtemp(dir=".")).absolute(),
        spec=agent.spec,
        settings=Settings(**settings),
        model=None,
        stopped=False,
        ask_sync=_ask,
        progress=lambda message, fraction: None,
        deliver=lambda name, file: None,
    )


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def labelled(language):
    """Model-written and model-labelled comments, as (text, module, sentiment)."""
    text = Path(__file__).with_name(f"comments_{language}.csv").read_text(encoding="utf-8")
    return [tuple(row.values()) for row in rows_of(text)]


def write(name, rows, **dialect):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return Path(name).absolute()


def comments_file(texts):
    return write("comments.csv", ([text] for text in ["text", *texts]))


def collect(path, goal=GOAL, **given):
    given = {k: File.from_path(v) if isinstance(v, Path) else v for k, v in given.items()}
    ctx = context(feedback.collect_feedback, "zh" if goal[-1] > "\u3000" else "en", goal)
    return feedback.collect_feedback([File.from_path(path)], ctx, **given)


@dataclass
class Result:
    report: object
    files: dict

    def rows(self, name="items.csv"):
        return rows_of(self.files[name])

    def column(self, name):
        return [row[name] for row in self.rows()]


def run(path, language="en", **given):
    """Every report that a test makes must also pass the audit."""
    items = feedback.extract_feedback(collect(path, **given), context(feedback.extract_feedback))
    report = feedback.write_feedback_report(
        items,
        feedback.attribute_feedback(items, context(feedback.attribute_feedback)),
        feedback.judge_feedback_sentiment(items),
        context(feedback.write_feedback_report, language),
    )
    verdict = audit_report(report)
    assert verdict.approved, verdict.feedback
    return Result(report, {file.name: file.read_bytes().decode() for file in report.files})
