"""A report's figures and periods as a spreadsheet holds them: a value and a number format."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from agency_kit.facts.claims import CLAIMED, PLACEHOLDER, Claims, is_signed, style_of
from agency_kit.facts.definitions import TEXT_KINDS, Fact, StoredAnswer
from agency_kit.facts.wording import currency_sign
from agency_kit.reports.documents import Export
from agency_kit.reports.exports import exported
from agency_kit.spans import Span

_DAY = "yyyy-mm-dd"
_MONTH = {"en": "mmm yyyy", "zh": 'yyyy"年"m"月"'}
_ISO = re.compile(r"(19|20|21)\d\d-\d\d-\d\d")
_OF_PERIODS = ("period", "short", "code", "heading")


class Cell(NamedTuple):
    value: str | float | bool | date | None
    format: str = ""


class Cells:
    def __init__(self, claims: Claims) -> None:
        self._claims = claims

    def of(self, template: str) -> Cell:
        """A template that is one figure or one period is that; any other is text."""
        if found := PLACEHOLDER.fullmatch(template):
            fact, part = self._claims.fact(found[1]), found[2]
            if fact.span and (part in _OF_PERIODS or (fact.kind == "label" and not part)):
                return self._period(fact.span) or Cell(self._claims.fill(template))
            if fact.kind in ("first", "last", "label") and part in (None, "value", "exact"):
                return self._text(
                    self._claims.fill(template) if fact.kind == "label" else fact.value
                )
            if _is_number(fact) and (
                part in ("value", "exact") or not (part or fact.kind in CLAIMED)
            ):
                return self.figure(fact)
        return Cell(self._claims.fill(template))

    def figure(self, fact: Fact) -> Cell:
        if (number := fact.number) is None:
            return Cell(None)
        if style_of(fact) == "percent":
            number, form = number / 100, "0.0%"
        elif style_of(fact) != "amount":
            form = "0.0" if fact.kind == "mean" else "#,##0"
        elif (measure := self._claims.measure(fact)).unit == "%" and self._claims.described:
            form = "0.0%"
        else:
            whole = not measure.currency and number == number.to_integral_value()
            sign = currency_sign(measure.currency)
            sign = f'"{sign}"' if sign and '"' not in sign else ""
            places = "" if whole else ".0000" if 0 < abs(number) < 0.1 else ".00"
            form = f"{sign}#,##0{places}"
        return Cell(float(number), f"+{form};-{form};{form}" if is_signed(fact) else form)

    def _period(self, span: Span) -> Cell | None:
        if span.days == 1:
            return Cell(span.start, _DAY)
        return Cell(span.start, _MONTH[self._claims.language]) if span.months == 1 else None

    def _text(self, text: str | None) -> Cell:
        if text and _ISO.fullmatch(text):
            with suppress(ValueError):
                return Cell(date.fromisoformat(text), _DAY)
        return Cell(text)

    def export(self, export: Export) -> Iterator[list[Cell]]:
        """Its header, and then its rows."""
        header, rows = exported(export, self._claims)
        yield list(map(Cell, header))
        if answer := self._claims.sheet.answers.get(export.answer):
            yield from self.answer(answer)
        elif export.answer:
            yield from ([self._plain(cell) for cell in row] for row in rows)
        else:
            for templates, row in zip(export.rows, rows, strict=True):
                yield [self._exported(*pair) for pair in zip(templates, row, strict=True)]

    def _exported(self, template: str, cell: object) -> Cell:
        if isinstance(cell, Decimal):
            return self.figure(self._claims.fact(template.strip("{}")))
        return self.of(template) if isinstance(cell, str) else self._plain(cell)

    def _plain(self, cell: object) -> Cell:
        if isinstance(cell, Decimal | bool):
            return Cell(cell if isinstance(cell, bool) else float(cell))
        return self._text(None if cell is None else str(cell))

    def answer(self, answer: StoredAnswer) -> Iterator[list[Cell]]:
        query, described = answer.query, self._claims.described
        assert described
        kinds = {"difference": "difference", "change": "change", "share": "share"}
        samples = [
            Fact.model_validate({"kind": kinds.get(figure.show, "value"), "measure": figure.metric})
            for figure in query.figures
        ]
        if query.across == "count":
            samples = [Fact(kind="groups")] * len(samples)
        for row in answer.rows:
            cells = []
            for split, label in zip(query.labelled, row.labels, strict=True):
                if isinstance(label, Span):
                    cells.append(self._period(label) or Cell(described.period(label, code=True)))
                else:
                    cells.append(self._text(described.member(split, label)))
            for sample, value in zip(samples, row.figures, strict=True):
                cells.append(self.figure(sample.model_copy(update={"value": value})))
            yield cells


def _is_number(fact: Fact) -> bool:
    return fact.kind not in (*TEXT_KINDS, "rank") and style_of(fact) != "verdict"
