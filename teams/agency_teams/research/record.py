"""The table that a research report is audited against, and the facts that point into it.

It has a row for each collected passage, remark on a source, verdict and question.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from agency_kit import tables
from agency_kit.facts import MAIN, Condition, Dataset, Fact, FactSheet, Measure
from agency_kit.tools.spool import write_table
from agency_teams.research.corpus import Findings, Quote, Source

_COLUMNS = ("kind", "source", "passage", "location", "text")


class Record:
    """Each method gives a placeholder."""

    def __init__(
        self, sources: Sequence[Source], found: Findings, language: str, folder: Path
    ) -> None:
        rows: list[tuple[str, str, str, str, str]] = []
        for source in sources:
            remarks = [source.sha256, *source.queries, *source.left_out]
            remarks += [*source.summed, *source.unanswered]
            rows += [("remark", source.name, "", "", remark) for remark in remarks]
            rows += [
                ("passage", source.name, str(number), passage.location(language), passage.text)
                for number, passage in enumerate(source.passages)
            ]
        rows += [(finding.verdict, finding.claim.source, "", "", "") for finding in found.findings]
        rows += [("question", "", "", "", answer.about) for answer in found.answers if answer.about]
        self._counts = Counter(row[:2] for row in rows)
        self._ids: dict[Fact, str] = {}
        table = write_table(_COLUMNS, [rows], folder / "record.parquet", name="record.parquet")
        self.sheet = FactSheet(
            collected=tables.RawTable(
                table=table,
                sources=[tables.Source(name=table.name, sha256=table.sha256, format="parquet")],
                options=tables.ReadOptions(),
                accounting=tables.Accounting(used=len(rows)),
            ),
            rules=tables.Rules(columns=[tables.ColumnRule(name=n, type="text") for n in _COLUMNS]),
            dataset=Dataset(measures={MAIN: Measure(columns=(), label="rows")}),
        )

    def _placeholder(self, fact: Fact) -> str:
        if fact not in self._ids:
            self._ids[fact] = self.sheet.add(fact)
        return f"{{{self._ids[fact]}}}"

    def count(self, *kinds: str, source: str = "") -> str:
        value = sum(
            n for (kind, of), n in self._counts.items() if kind in kinds and source in ("", of)
        )
        where = [Condition(column="kind", values=kinds)]
        where += [Condition(column="source", values=(source,))] * bool(source)
        return self._placeholder(Fact(kind="count", where=tuple(where), value=str(value)))

    def name(self, source: str) -> str:
        return self._quoted("source", source, source=source)

    def _quoted(self, column: str, text: str, **cells: str) -> str:
        where = tuple(Condition(column=name, values=(cell,)) for name, cell in cells.items())
        fact = Fact(kind="quote", column=column, text=text, value=text, where=where)
        return self._placeholder(fact) if text else ""

    def text(self, quote: Quote) -> str:
        return self._quoted("text", quote.text, source=quote.source, passage=str(quote.passage))

    def figure(self, quote: Quote) -> str:
        return self._quoted("text", quote.figure, source=quote.source, passage=str(quote.passage))

    def asked(self, words: str) -> str:
        return self._quoted("text", words, kind="question")

    def cited(self, quote: Quote) -> str:
        return self._quoted("text", quote.cites, source=quote.source, passage=str(quote.passage))

    def location(self, quote: Quote) -> str:
        passage = str(quote.passage)
        return self._quoted("location", quote.location, source=quote.source, passage=passage)

    def remark(self, source: str, text: str) -> str:
        return self._quoted("text", text, source=source, kind="remark")
