"""The CSV files that come with the report, and the facts that count and quote their rows."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from agency import File
from agency_kit.facts import MAIN, Attachment, Condition, Dataset, Fact, FactSheet, Measure
from agency_kit.tables import ColumnRule, Rules, csv_text
from agency_teams.feedback.findings import Findings
from agency_teams.feedback.records import Trial

ITEMS, COMPLAINTS, REVIEW, TRIALS = "items.csv", "complaints.csv", "review.csv", "accuracy.csv"

_ITEM_COLUMNS = ("row", "text", "module", "sentiment", "quote", "confidence", "needs_review")
_COMPLAINT_COLUMNS = ("row", "module", "severity", "quote")
_WRITTEN = Condition(column="quote", operator="not in", values=(None,))


class Evidence:
    """Each method that is named for a kind of fact returns the id of such a fact."""

    def __init__(self, findings: Findings) -> None:
        comments = findings.extraction.comments
        text, quote = {"text": comments.column}, {"quote": comments.column}
        self.sheet = FactSheet(
            collected=comments.collected,
            rules=Rules(columns=[ColumnRule(name=comments.column, type="text")]),
            dataset=Dataset(measures={MAIN: Measure(columns=(), label="comments")}),
        )
        self.files: list[File] = []
        self._ids: dict[Fact, str] = {}
        rows = findings.rows
        self._attach(
            ITEMS,
            Attachment(copies=text, excerpts=quote, complete=True),
            _ITEM_COLUMNS,
            [row[: len(_ITEM_COLUMNS)] for row in rows],
        )
        self._attach(
            COMPLAINTS,
            Attachment(excerpts=quote),
            _COMPLAINT_COLUMNS,
            [(row.row, row.module, row.severity, row.quote) for row in rows if row.severity],
        )
        doubtful = sorted((row for row in rows if row.needs_review), key=lambda row: row.confidence)
        self._attach(
            REVIEW,
            Attachment(copies=text),
            ("row", "text", "module", "confidence", "suggestion"),
            [
                (r.row, r.text, r.module, r.confidence, findings.suggestions.get(r.row))
                for r in doubtful
            ],
        )
        if findings.trials:
            tried = [(*trial, trial.expected == trial.found) for trial in findings.trials]
            self._attach(TRIALS, Attachment(), (*Trial._fields, "right"), tried)

    def _attach(
        self, name: str, what: Attachment, header: Sequence[str], rows: Sequence[Sequence[object]]
    ) -> None:
        self.sheet.attachments[name] = what
        self.files.append(File.from_bytes(name, csv_text(header, rows)))

    def count(self, file: str, value: int, **where: str) -> str:
        return self._add(file, where, kind="count", value=str(value))

    def share(
        self, file: str, part: int, whole: int, among: dict[str, str] | None = None, **where: str
    ) -> str:
        value = f"{Decimal(100 * part) / whole:.8f}" if whole else None
        return self._add(file, where, among, kind="share", value=value)

    def quote(self, text: str, column: str = "text", **where: str) -> str:
        return self._add(ITEMS, where, kind="quote", column=column, text=text, value=text)

    def blanks(self, value: int) -> str:
        empty = (Condition(column="quote", values=(None,)),)
        return self.sheet.add(Fact(kind="count", attachment=ITEMS, where=empty, value=str(value)))

    def _add(
        self, file: str, where: dict[str, str], among: dict[str, str] | None = None, **fields: Any
    ) -> str:
        """Blank comments count nowhere."""
        looked_at = _tests(among or {}) + ((_WRITTEN,) if file == ITEMS else ())
        fact = Fact(attachment=file, where=_tests(where), among=looked_at, **fields)
        if fact not in self._ids:
            self._ids[fact] = self.sheet.add(fact)
        return self._ids[fact]


def _tests(cells: dict[str, str]) -> tuple[Condition, ...]:
    return tuple(Condition(column=column, values=(value,)) for column, value in cells.items())
