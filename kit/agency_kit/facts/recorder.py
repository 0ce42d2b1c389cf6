"""Turns the engine's results into facts. Each method gives an id, for use in a template."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from agency import InputError
from agency_kit.facts.answers import figure_fact, label_fact
from agency_kit.facts.definitions import AnswerRow, Fact, FactKind, FactSheet, StoredAnswer, Style
from agency_kit.facts.wording import rounded
from agency_kit.metrics import Comparison, Condition, Engine, Figure, Query, Result, Row, Show
from agency_kit.phrases import Language, Phrases, part
from agency_kit.spans import Span

if TYPE_CHECKING:
    from agency_kit.reports.documents import Block, Export, Grid

Where = Condition | Sequence[Condition] | None

MOST_ANSWER_ROWS = 200_000
_PLACES = 12


class Recorder:
    """`facts = Recorder(engine)`, and at the end `publish(document, facts.sheet)`.

    `about` takes a fact's other fields, such as `among` or `time`.
    """

    def __init__(self, engine: Engine, sheet: FactSheet | None = None) -> None:
        self.engine, self.sheet = engine, sheet or FactSheet(described=engine.dataset)
        self._ids = {fact: name for name, fact in self.sheet.facts.items()}

    def add(self, fact: Fact) -> str:
        """An equal fact keeps its id."""
        if fact not in self._ids:
            self._ids[fact] = self.sheet.add(fact)
        return self._ids[fact]

    def record(
        self, kind: FactKind, value: Decimal | int | date | None, where: Where = (), **about: Any
    ) -> str:
        """A value that the caller has worked out already."""
        return self.add(Fact(kind=kind, value=_text(value), where=_tests(where), **about))

    def name(self, text: str) -> str:
        return self.add(Fact(kind="name", text=text, value=text))

    def value(self, metric: str, span: Span | None = None, where: Where = (), **about: Any) -> str:
        return self._ask("value", "value", metric, span, where, about)

    def difference(
        self, metric: str, span: Span | None, base: Span | str, where: Where = (), **about: Any
    ) -> str:
        """`base` is a period, or another metric."""
        return self._compared("difference", metric, span, base, where, about)

    def change(
        self, metric: str, span: Span | None, base: Span | str, where: Where = (), **about: Any
    ) -> str:
        return self._compared("change", metric, span, base, where, about)

    def share(self, metric: str, span: Span | None, where: Where, **about: Any) -> str:
        asked = {"share": True, "share_of": _tests(where)}
        return self._ask("share", "share", metric, span, (), about | {"where": where}, **asked)

    def _compared(
        self, kind: Any, metric: str, span: Span | None, base: Span | str, where: Where, about: Any
    ) -> str:
        own = isinstance(base, str)
        compare = Comparison.model_validate({"metric" if own else "period": base})
        about = about | {"against" if own else "base": base}
        return self._ask(kind, kind, metric, span, where, about, compare=compare)

    def _ask(
        self,
        kind: FactKind,
        show: Show,
        metric: str,
        span: Span | None,
        where: Where,
        about: dict[str, Any],
        **asked: Any,
    ) -> str:
        asked |= {key: about[key] for key in ("time", "all_rows") if key in about}
        filters = (*about.get("among", ()), *_tests(where))
        result = self.engine.run(Query(metrics=(metric,), filters=filters, period=span, **asked))
        value = result.figure(result.rows[0], show=show)
        about = {"where": where, "measure": metric, "span": span} | about
        return self.record(kind, value, **about)

    def formula(self, text: str, style: Style = "amount", **about: Any) -> str:
        """Arithmetic over other facts' ids. `about` only says how the result is worded."""
        from agency_kit.dataset.sql.arithmetic import formula
        from agency_kit.dataset.sql.expressions import check_expression

        operands = Fact(kind="formula", formula=text).operands
        tree = check_expression(text, {}, operands, "metric")
        value = formula(tree)(lambda name: self.sheet.facts[name].number)
        return self.record("formula", value, formula=text, style=style, **about)

    def answer(self, query: Query) -> Answer:
        """Run a query, and keep its whole result for the auditor and for answer.csv."""
        result = self.engine.run(query)
        if len(result.rows) > MOST_ANSWER_ROWS:
            raise InputError(
                f"The answer has {len(result.rows):,} rows, past the limit of "
                f"{MOST_ANSWER_ROWS:,}. Ask for the top ones, or split by less."
            )
        rows = (
            AnswerRow(labels=r.labels, figures=tuple(map(_text, r.figures))) for r in result.rows
        )
        name = f"q{len(self.sheet.answers) + 1}"
        self.sheet.answers[name] = StoredAnswer(
            query=query, rows=tuple(rows), groups=result.groups, sql=tuple(result.sql)
        )
        return Answer(self, name, result)

    def checks(self, language: Language) -> list[Block]:
        """What was left out, assumed and checked. Call it after the report's other facts."""
        from agency_kit.facts.disclosure import disclosure

        return disclosure(self, Phrases(__file__, language))


class Answer:
    """A query's result, whose labels and figures become facts as they are asked for.

    A `row` is one of `result.rows`, or its place among them.
    """

    def __init__(self, facts: Recorder, name: str, result: Result) -> None:
        self.name, self.result, self.query = name, result, result.query
        self._facts, self._stored = facts, facts.sheet.answers[name]
        self._places = {row.labels: place for place, row in enumerate(result.rows)}

    def _place(self, row: Row | int) -> int:
        return row % len(self._places) if isinstance(row, int) else self._places[row.labels]

    def fact(self, row: Row | int = 0, metric: str = "", show: Show = "value") -> str:
        place = self.query.figures.index(Figure(metric=metric or self.query.metrics[0], show=show))
        year_starts = self._facts.engine.resolved.year_starts
        return self._facts.add(
            figure_fact(self.name, self._stored, self._place(row), place, year_starts)
        )

    def label(self, row: Row | int, split: int = 0, name: str = "") -> str:
        """A template. `name` is a part of it, such as `short`."""
        fact = label_fact(self.name, self._stored, self._place(row), split)
        return part(self._facts.add(fact), name)

    def groups(self) -> str:
        """The id of how many groups there are before the limit."""
        return self._facts.record("groups", self.result.groups, answer=self.name)

    @property
    def sql(self) -> list[str]:
        """Templates for `Block.code`."""
        lines = ";\n".join(self.result.sql).splitlines()
        return [part(self._facts.name(line.strip())) for line in lines if line.strip()]

    def grid(self, caption: str = "", limit: int = 50) -> Grid:
        """The first rows."""
        from agency_kit.reports.documents import Grid

        splits, figures = range(len(self.query.labelled)), self.query.figures
        header = [
            part(self._facts.add(Fact(kind="name", answer=self.name, place=place)))
            for place in range(len(splits) + len(figures))
        ]
        rows = [
            [self.label(row, split) for split in splits]
            + [part(self.fact(row, f.metric, f.show), "exact") for f in figures]
            for row in range(min(limit, len(self.result.rows)))
        ]
        numeric = list(range(len(splits), len(header)))
        return Grid(caption=caption, header=header, rows=rows, numeric=numeric)

    def export(self, name: str = "answer.csv") -> Export:
        from agency_kit.reports.documents import Export

        return Export(name=name, answer=self.name)


def _tests(where: Where) -> tuple[Condition, ...]:
    tests: Iterable[Condition] = [where] if isinstance(where, Condition) else where or ()
    return tuple(tests)


def _text(value: Decimal | int | date | None) -> str | None:
    if not isinstance(value, Decimal):
        return None if value is None else str(value)
    text = f"{value:f}"
    return text if len(text.partition(".")[2]) <= _PLACES else f"{rounded(value, _PLACES):f}"
