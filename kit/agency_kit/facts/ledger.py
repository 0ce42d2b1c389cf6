"""Facts about one table whose columns the author names, with no description."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agency_kit.facts.definitions import MAIN, FactKind, FactSheet
from agency_kit.facts.recorder import Recorder
from agency_kit.facts.single_table import MAIN_VALUE, ROWS, described
from agency_kit.metrics import Condition, Engine, Query, Row, Split
from agency_kit.spans import Span
from agency_kit.tables import CleanTable

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Ledger:
    """Adds facts to a sheet. Each method that is named for a kind of fact returns the fact's id.

    It asks the engine, in sessions of its own, so it outlasts `db`.
    """

    def __init__(self, db: DuckDBPyConnection, table: CleanTable, sheet: FactSheet) -> None:
        self.sheet, self._engine = sheet, Engine(described(sheet, table))
        self._facts = Recorder(self._engine, sheet)
        self._results: dict[tuple[Any, ...], list[Row]] = {}

    def _rows(
        self, metric: str, span: Span | None, where: Condition | None, *splits: Split
    ) -> list[Row]:
        if (key := (metric, span, where, splits)) not in self._results:
            filters = (where,) if where else ()
            with self._engine as engine:
                query = Query(metrics=(metric,), splits=splits, filters=filters, period=span)
                self._results[key] = engine.run(query).rows
        return self._results[key]

    @cached_property
    def days(self) -> list[date]:
        """The days that have a value, in order."""
        measured = Condition(column=MAIN_VALUE, operator="not in", values=(None,))
        rows = self._rows(ROWS, None, measured, Split(grain="day"))
        return [day.start for (day,), _ in rows if isinstance(day, Span)]

    def split(self, wanted: Mapping[str, Collection[Span]]) -> None:
        """Read the main measure by each column in its spans now, and not when it is asked for."""
        for column, spans in wanted.items():
            for span in spans:
                self.members(column, span)

    def members(self, column: str, span: Span) -> dict[Any, Decimal]:
        rows = self._rows(MAIN, span, None, Split(column=column))
        return {member: total or Decimal(0) for (member,), (total,) in rows}

    def total(self, span: Span, where: Condition | None = None, measure: str = MAIN) -> Decimal:
        return self._rows(measure, span, where)[0].figures[0] or Decimal(0)

    def record(
        self,
        kind: FactKind,
        value: Decimal | int | date | None,
        where: Condition | None = None,
        **definition: Any,
    ) -> str:
        """Add a fact whose value the caller worked out. An equal fact keeps its id."""
        return self._facts.record(kind, value, where, **definition)

    def sum(self, span: Span, where: Condition | None = None, measure: str = MAIN) -> str:
        return self.record(
            "sum", self.total(span, where, measure), where, span=span, measure=measure
        )

    def _move(
        self, span: Span, base: Span, where: Condition | None, measure: str
    ) -> Decimal | None:
        """None if either period has no rows."""
        if not all(self._rows(ROWS, each, None)[0].figures[0] for each in (span, base)):
            return None
        return self.total(span, where, measure) - self.total(base, where, measure)

    def difference(self, span: Span, base: Span, where: Condition | None = None) -> str:
        move = self._move(span, base, where, MAIN)
        return self.record("difference", move, where, span=span, base=base)

    def change(
        self, span: Span, base: Span, where: Condition | None = None, measure: str = MAIN
    ) -> str:
        move, before = self._move(span, base, where, measure), self.total(base, where, measure)
        value = 100 * move / before if move is not None and before > 0 else None
        return self.record("change", value, where, span=span, base=base, measure=measure)

    def share(self, span: Span, where: Condition) -> str:
        whole = self.total(span)
        value = self.total(span, where) / whole * 100 if whole > 0 else None
        return self.record("share", value, where, span=span)

    def rank(self, span: Span, base: Span, where: Condition) -> str:
        if (own := self._move(span, base, where, MAIN)) is None:
            return self.record("rank", None, where, span=span, base=base)
        now, then, sign = (
            self.members(where.column, span),
            self.members(where.column, base),
            own.compare(0),
        )
        moves = (now.get(member, 0) - then.get(member, 0) for member in now | then)
        place = 1 + sum(move * sign > own * sign for move in moves)
        return self.record("rank", int(place * sign), where, span=span, base=base)
