"""How the metrics, members and periods of described data are worded."""

from decimal import Decimal
from functools import cached_property
from urllib.parse import quote

from agency_kit.facts import wording
from agency_kit.facts.definitions import Fact, FactSheet, Measure, StoredAnswer
from agency_kit.metrics.query import Condition, Split
from agency_kit.phrases import Language, Phrases
from agency_kit.spans import Span, period_of

_COUNTED = ("orders", "customers", "units", "rows")
_MONEY = ("revenue", "profit", "cost", "discount", "budget")
_ESCAPED = str.maketrans({sign: quote(sign) for sign in "%&="})


class DescribedWording:
    def __init__(self, sheet: FactSheet, language: Language) -> None:
        assert sheet.described
        self._sheet, self._description = sheet, sheet.described.description
        self._language, self._say = language, Phrases(__file__, language)

    def title(self, name: str) -> str:
        return self._sheet.titles.get(name, name)

    def subject(self, of: Condition | Split) -> str:
        step = of.part or (of.grain if isinstance(of, Split) else None)
        if not step:
            return self.title(of.column) if of.column else self._say("labels.time")
        name = self._say(f"labels.{step}")
        return (
            self._say("labels.of", part=name, column=self.title(of.column)) if of.column else name
        )

    def measure(self, name: str) -> Measure:
        metric = self._description.metrics.get(name)
        unit = (metric and metric.unit) or ""
        money = (len(unit) == 3 and unit.isascii() and unit.isupper()) or unit in tuple("$€£¥₹")
        currency, unit = (unit, "") if money else ("", unit)
        return Measure(columns=(), label=self.title(name), currency=currency, unit=unit)

    def amount(self, fact: Fact, number: Decimal, signed: bool, short: bool) -> str:
        measure = self.measure(fact.measure)
        if measure.unit == "%":
            text = wording.percent(number * 100, signed=signed)
            return self._say("labels.points", number=text[:-1]) if signed else text
        if fact.kind in ("derived", "formula") and self._is_counted(fact.measure):
            number = wording.rounded(number, 0)
        scale = ""
        if short and not measure.unit and (found := self._scale(fact.measure, abs(number))):
            (power, scale), chinese = found, self._language == "zh"
            size = abs(number).scaleb(-power)
            places = 2 if size < 10 else 1 if size < 100 or (chinese and size < 1000) else 0
            number = wording.rounded(number.scaleb(-power), places)
        return wording.amount(number, measure, self._language, signed=signed, scale=scale)

    def _scale(self, metric: str, size: Decimal) -> tuple[int, str] | None:
        """Chinese keeps to 万 for all of a large metric's amounts, so that they can be compared."""
        if self._language == "zh":
            if size < 100 or self._largest.get(self._family(metric), 0) < 10**6:
                return None
            return (8, "亿") if size >= 10**8 else (4, "万")
        scales = (12, "T"), (9, "B"), (6, "M"), (3, "K")
        fits = (each for each in scales if size >= Decimal("0.9995").scaleb(each[0]))
        return next(fits) if size >= 10**5 else None

    @cached_property
    def _largest(self) -> dict[str, Decimal]:
        sizes: dict[str, Decimal] = {}
        for fact in self._sheet.facts.values():
            if fact.kind == "value" and fact.number:
                family = self._family(fact.measure)
                sizes[family] = max(abs(fact.number), sizes.get(family, Decimal(0)))
        return sizes

    def _family(self, name: str) -> str:
        """Sums of money stand side by side, and so share a scale."""
        metric = self._description.metrics.get(name)
        return "" if metric and metric.role in _MONEY else name

    def _is_counted(self, name: str) -> bool:
        if not (metric := self._description.metrics.get(name)):
            return False
        counts = metric.sql.lower().startswith("count(") and "/" not in metric.sql
        return counts or (metric.role or name) in _COUNTED

    def member(self, test: Condition | Split, value: str | None) -> str:
        """One of a test's values, as a table shows it."""
        if value is None:
            return self._say("labels.empty" if test.column else "labels.undated")
        if test.part == "weekday" and value in tuple("1234567"):
            return str(self._say.entry("weekdays")[int(value) - 1])
        if test.part == "month" and value.isdigit() and 1 <= int(value) <= 12:
            return wording.month_name(int(value), self._language)
        if test.part == "hour" and value.isdigit():
            return f"{value:0>2}:00"
        return self._say(f"labels.{value}") if value in ("true", "false") else value

    def period(self, span: Span, *, short: bool = False, code: bool = False) -> str:
        """A fiscal year is named for both of its calendar years, as custom differs."""
        starts = self._description.calendar.year_starts
        year = period_of(span.start, "year", starts)
        if starts != 1 and span in (year, period_of(span.start, "quarter", starts)):
            years = f"{year.start.year}-{year.end:%y}"
            quarter = str((span.start.month - starts) % 12 // 3 + 1)
            if code:
                return f"FY{years}" + f"-Q{quarter}" * (span != year)
            key = "fiscal_year" if span == year else "fiscal_quarter"
            return self._say(f"labels.{key}", years=years, quarter=quarter)
        if code:
            return str(span.start) if span.days == 1 else wording.period_code(span)
        return wording.period_name(span, self._language, short=short)

    def segment(self, tests: tuple[Condition, ...]) -> str:
        """`Region=West&Category=Tea`, with the source's own column names."""
        pairs = ((self.column(test.column), value or "") for test in tests for value in test.values)
        return "&".join("=".join(text.translate(_ESCAPED) for text in pair) for pair in pairs)

    def column(self, name: str) -> str:
        """The source's name for a dimension that is one column."""
        dimension, described = self._description.dimensions.get(name), self._sheet.described
        sql = dimension.sql if dimension else name
        assert described
        for table, source in described.sources.items():
            for column in source.columns:
                if sql.replace('"', "") in (f"{table}.{column.name}".replace('"', ""), column.name):
                    return column.name
        return name

    def headings(self, answer: StoredAnswer) -> list[str]:
        query, say = answer.query, self._say
        headings, base = [self.subject(split) for split in query.labelled], ""
        if compare := query.compare:
            base = self.period(compare.period) if compare.period else ""
            base = say(f"headings.{compare.to}") if compare.to else base
        for figure in query.figures:
            if figure.show == "base" and compare and compare.metric:
                headings.append(self.title(compare.metric))
            else:
                key = f"headings.{query.across or figure.show}"
                headings.append(say(key, metric=self.title(figure.metric), base=base))
        return headings

    def cells(self, answer: StoredAnswer) -> list[list[str | Decimal | None]]:
        """The whole answer, unrounded, with periods as codes and weekdays by name."""
        rows = []
        for row in answer.rows:
            cells: list[str | Decimal | None] = []
            for split, label in zip(answer.query.labelled, row.labels, strict=True):
                if isinstance(label, Span):
                    label = self.period(label, code=True)
                elif label and split.part == "weekday":
                    label = self.member(Condition(part="weekday", values=()), label)
                cells.append(label)
            rows.append(cells + [None if f is None else Decimal(f) for f in row.figures])
        return rows
