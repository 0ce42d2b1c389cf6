"""The CSV files that come with the report, and the facts that count and quote their rows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from agency import File
from agency_kit.facts import MAIN, Attachment, Condition, Dataset, Fact, FactSheet, Measure
from agency_kit.tables import ColumnRule, Rules, csv_text
from agency_teams.feedback.records import OTHER, Trial
from agency_teams.feedback.report.findings import Findings, Mention, Row
from agency_teams.feedback.report.patterns import middle_day

ITEMS, POINTS, COMPLAINTS = "items.csv", "points.csv", "complaints.csv"
REVIEW, TRIALS = "review.csv", "accuracy.csv"

_ITEM_COLUMNS = ("row", "text", "module", "sentiment", "quote", "confidence", "needs_review")
_POINT_COLUMNS = (
    *("row", "module", "sentiment", "quote", "point", "confidence"),
    *("severity", "harm", "problem", "overall", "weight"),
)
_RATING, _DATE, _HALF = "rating", "date", "half"
_WRITTEN = Condition(column="quote", operator="not in", values=(None,))
_QUOTED_WHOLE = 200
"""In bytes, by which Chinese says about as much as English."""

Where = Mapping[str, str]


class Evidence:
    """Each method that is named for a kind of fact returns the id of such a fact."""

    def __init__(self, findings: Findings) -> None:
        extraction, comments = findings.extraction, findings.extraction.comments
        text, quote = {"text": comments.column}, {"quote": comments.column}
        scope = comments.scope
        self.sheet = FactSheet(
            collected=comments.collected,
            rules=Rules(columns=[ColumnRule(name=comments.column, type="text")]),
            dataset=Dataset(
                measures={MAIN: Measure(columns=(), label="comments")},
                names=(*scope.limits, *scope.splits, *scope.subjects, *scope.unused),
            ),
        )
        self.files: list[File] = []
        self.middle = middle_day(findings.written)
        taken = (*_POINT_COLUMNS, _RATING, _DATE, _HALF)
        groups = comments.scope.splits + comments.scope.groups
        self.groups = [f"{name} (source)" if name in taken else name for name in groups]
        """The names in points.csv of the columns such as a variant."""
        self.subjects = [f"about {subject}" for subject in comments.scope.subjects]
        self._ids: dict[Fact, str] = {}
        self._tables: dict[str, tuple[Sequence[str], Sequence[Sequence[object]]]] = {}
        self._tallies: dict[tuple[str, ...], Counter[tuple[object, ...]]] = {}
        whole = len(findings.rows) == comments.collected.table.rows
        self._attach(
            ITEMS,
            Attachment(copies=text, excerpts=quote, complete=whole),
            _ITEM_COLUMNS,
            [_item(row, extraction.floor) for row in findings.rows],
        )
        self._attach_points(findings)
        self._attach(
            COMPLAINTS,
            Attachment(excerpts=quote),
            ("row", "module", "severity", "quote"),
            [
                (
                    r.number,
                    r.points[0].module,
                    _severity(any(p.harm for p in r.points)),
                    _quote(r),
                )
                for r in findings.written
                if r.sentiment == "negative"
            ],
        )
        self._attach(
            REVIEW,
            Attachment(copies=text),
            ("row", "text", "module", "confidence", "suggestion"),
            [
                (r.number, r.text, main.module, main.confidence, suggested)
                for r in sorted(findings.doubtful, key=lambda row: row.points[0].confidence)
                for main, suggested in [(r.points[0], extraction.suggestions.get(str(r.number)))]
            ],
        )
        if findings.trials:
            tried = [(*trial, trial.expected == trial.found) for trial in findings.trials]
            self._attach(TRIALS, Attachment(), (*Trial._fields, "right"), tried)

    def _attach_points(self, findings: Findings) -> None:
        extraction, comments = findings.extraction, findings.extraction.comments
        rated, dated = bool(extraction.rating), any(row.day for row in findings.written)

        subjects = [{(r.number, p) for r, p in findings.about(s)} for s in comments.scope.subjects]

        def lines(row: Row) -> Iterator[Sequence[object]]:
            half = row.day and self.middle and ("later" if row.day >= self.middle else "earlier")
            rating = "" if row.rating is None else f"{row.rating:g}"
            rest = [*[rating] * rated, *[row.day, half] * dated, *row.groups]
            for place, point in enumerate(row.points, 1):
                severity = _severity(bool(point.harm)) if point.sentiment == "negative" else ""
                about = ((row.number, point) in some for some in subjects)
                weight = Mention(row, point).weight if severity else ""
                details = severity, point.harm, point.problem, row.sentiment, weight
                yield (row.number, *point[:3], place, point.confidence, *details, *rest, *about)

        copies = dict(zip(self.groups[::-1], comments.scope.groups[::-1], strict=False))
        self._attach(
            POINTS,
            Attachment(categories=copies, excerpts={"quote": comments.column}, repeats=True),
            (
                *_POINT_COLUMNS,
                *[_RATING] * rated,
                *[_DATE, _HALF] * dated,
                *self.groups,
                *self.subjects,
            ),
            [line for row in findings.written for line in lines(row)],
        )

    def _attach(
        self, name: str, what: Attachment, header: Sequence[str], rows: Sequence[Sequence[object]]
    ) -> None:
        self.sheet.attachments[name], self._tables[name] = what, (header, rows)
        self.files.append(File.from_bytes(name, csv_text(header, rows)))

    def count(self, file: str, **where: str) -> str:
        return self._add(file, where, kind="count", value=str(self.tally(file, where)))

    def share(self, file: str, where: Where, among: Where | None = None) -> str:
        part, whole = self.tally(file, {**(among or {}), **where}), self.tally(file, among or {})
        value = f"{Decimal(100 * part) / whole:.8f}" if whole else None
        return self._add(file, where, among, kind="share", value=value)

    def mean_rating(self, **where: str) -> str:
        """Of the points' comments; empty if none of them is rated."""
        groups = self._grouped(POINTS, (*where, _RATING)).items()
        wanted = tuple(where.values())
        rated = {Decimal(str(k[-1])): n for k, n in groups if k[:-1] == wanted and k[-1]}
        if not rated:
            return ""
        mean = sum(rating * n for rating, n in rated.items()) / Decimal(sum(rated.values()))
        return self._add(POINTS, where, kind="mean", column=_RATING, value=f"{mean:.8f}")

    def weight(self, value: float, **where: str) -> str:
        total = f"{value:.0f}"
        return self._add(POINTS, where, kind="sum", column="weight", style="count", value=total)

    def quote(self, text: str, column: str = "quote", **where: str) -> str:
        # A CSV file holds each line break as a line feed.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        return self._add(POINTS, where, kind="quote", column=column, text=text, value=text)

    def blanks(self, value: int) -> str:
        empty = (Condition(column="quote", values=(None,)),)
        return self.sheet.add(Fact(kind="count", attachment=ITEMS, where=empty, value=str(value)))

    def tally(self, file: str, where: Where) -> int:
        return self._grouped(file, tuple(where))[tuple(where.values())]

    def _grouped(self, file: str, columns: tuple[str, ...]) -> Counter[tuple[object, ...]]:
        """Blank comments count nowhere."""
        if (key := (file, *columns)) not in self._tallies:
            header, rows = self._tables[file]
            places = list(map(header.index, columns))
            counted = (row for row in rows if file != ITEMS or row[header.index("quote")])
            self._tallies[key] = Counter(tuple(_cell(row[p]) for p in places) for row in counted)
        return self._tallies[key]

    def _add(self, file: str, where: Where, among: Where | None = None, **fields: Any) -> str:
        looked_at = _tests(among or {}) + ((_WRITTEN,) if file == ITEMS else ())
        fact = Fact(attachment=file, where=_tests(where), among=looked_at, **fields)
        if fact not in self._ids:
            self._ids[fact] = self.sheet.add(fact)
        return self._ids[fact]


def _item(row: Row, floor: float) -> Sequence[object]:
    if not row.points:
        return row.number, row.text, OTHER, "neutral", "", 1.0, False
    module, sure = row.points[0].module, row.points[0].confidence
    return row.number, row.text, module, row.sentiment, _quote(row), sure, sure < floor


def _quote(row: Row) -> str:
    short = len(row.text.strip().encode()) <= _QUOTED_WHOLE
    return row.text.strip() if short else row.points[0].quote


def _severity(severe: bool) -> str:
    return "severe" if severe else "mild"


def _cell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _tests(cells: Where) -> tuple[Condition, ...]:
    return tuple(Condition(column=column, values=(cell or None,)) for column, cell in cells.items())
