"""Placeholders: `{f7}` is a whole claim, and `{f7:period}` one part of it.

Every part comes from the fact's definition and value, so a template cannot pair a figure with
another period, unit or direction.
"""

import re
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal

from agency_kit.facts import wording
from agency_kit.facts.definitions import Fact, FactSheet, Measure
from agency_kit.facts.described import DescribedWording
from agency_kit.metrics.query import Condition
from agency_kit.phrases import Language
from agency_kit.spans import Span, period_of

PLACEHOLDER = re.compile(r"\{(\w+)(?::(\w+))?\}")
CLAIMED = ("value", "sum", "change", "difference", "outlier")
"""The kinds whose placeholder with no part is a whole sentence."""

# Each triple is for a negative, a zero and a positive value.
SIGNED_WORDS = {
    "en": {
        "direction": ("down", "level", "up"),
        "noun": ("fall", "change", "rise"),
        "height": ("low", "level", "high"),
        "flag": ("unusually low", "normal range", "unusually high"),
        "verdict": ("unusually low", "within the normal range", "unusually high"),
    },
    "zh": {
        "direction": ("下降", "持平", "增长"),
        "noun": ("降幅", "变动", "增幅"),
        "height": ("低", "持平", "高"),
        "flag": ("异常偏低", "正常范围", "异常偏高"),
        "verdict": ("异常偏低", "在正常范围内", "异常偏高"),
    },
}
_OPERATORS = {"in": "=", "not in": "≠", "<=": "≤", ">=": "≥"}
_STYLES = {
    **dict.fromkeys(("change", "share", "quantile"), "percent"),
    **dict.fromkeys(("value", "across", "sum", "difference", "largest", "smallest"), "amount"),
    "usual": "amount",
    "outlier": "verdict",
}
_CONTROLS = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufdd0-\ufdef\ufffe\uffff]+"
)
_LONGEST_NAME = 120


class TemplateError(ValueError):
    """A placeholder names no fact, or a part that its fact does not have."""


def style_of(fact: Fact) -> str:
    """How its value is written: as an `amount`, a `percent`, a `verdict` or a `count`."""
    return (fact.style or _STYLES.get(fact.kind, "count")).removeprefix("signed ")


def is_signed(fact: Fact) -> bool:
    if fact.style:
        return fact.style.startswith("signed")
    return fact.kind in ("difference", "change")


class Claims:
    """Fills templates from a sheet, in one language. The result is plain text."""

    def __init__(self, sheet: FactSheet, language: Language) -> None:
        self.sheet, self.language = sheet, language
        self.described = DescribedWording(sheet, language) if sheet.described else None

    def measure(self, fact: Fact) -> Measure:
        if self.described:
            return self.described.measure(fact.measure)
        if fact.measure not in self.sheet.dataset.measures:
            raise TemplateError(f'A fact is about "{fact.measure}", which is no measure.')
        return self.sheet.dataset.measures[fact.measure]

    def _period(self, span: Span, short: bool = False) -> str:
        if self.described:
            return self.described.period(span, short=short)
        return wording.period_name(span, self.language, short=short)

    def _subject(self, condition: Condition) -> str:
        return self.described.subject(condition) if self.described else condition.column

    def fact(self, name: str) -> Fact:
        if name not in self.sheet.facts:
            raise TemplateError(f'The template names the fact "{name}", which is not defined.')
        return self.sheet.facts[name]

    def fill(self, template: str, wrap: Callable[[str], str] = str) -> str:
        """`wrap` gets each placeholder's text, to escape or mark it."""
        return PLACEHOLDER.sub(lambda found: wrap(self.part(found[1], found[2])), template)

    def part(self, name: str, part: str | None = None) -> str:
        fact = self.fact(name)
        if part in SIGNED_WORDS["en"] and part is not None:
            if fact.value is None:
                return self._pick("not judged", "未判断")
            return SIGNED_WORDS[self.language][part][fact.sign + 1]
        write: Callable[[Fact], str] | None = getattr(self, f"_as_{part or 'claim'}", None)
        if write is None:
            raise TemplateError(f'The template asks for "{part}", which is no part of a claim.')
        return _CONTROLS.sub(" ", write(fact)).strip()

    def _pick(self, english: str, chinese: str) -> str:
        return chinese if self.language == "zh" else english

    def _as_claim(self, fact: Fact) -> str:
        if fact.kind not in CLAIMED:
            return self._as_value(fact)
        subject, period = self._as_measure(fact), self._as_period(fact)
        if fact.where:
            subject += self._pick(" ({})", "（{}）").format(self._as_member(fact))
        if fact.kind in ("value", "sum"):
            value = self._as_value(fact)
            return self._pick(
                f"{subject} came to {value} in {period}", f"{period}{subject}为{value}"
            )
        said = self._as_versus(fact) if is_signed(fact) else self._as_value(fact)
        return self._pick(f"{subject} in {period}: {said}", f"{period}{subject}{said}")

    def _as_versus(self, fact: Fact) -> str:
        base, move = self._as_base(fact), self._as_move(fact)
        return self._pick(f"{move} {'on' if fact.sign else 'with'} {base}", f"较{base}{move}")

    def _as_move(self, fact: Fact) -> str:
        direction = SIGNED_WORDS[self.language]["direction"][fact.sign + 1]
        if fact.value is None:
            return self._as_value(fact)
        return direction + self._pick(" ", "") + self._as_size(fact) if fact.sign else direction

    def _as_value(self, fact: Fact) -> str:
        return self._write(fact, short_from=10**6)

    def _as_exact(self, fact: Fact) -> str:
        return self._write(fact)

    def _as_size(self, fact: Fact) -> str:
        return self._as_value(fact).lstrip("+-")

    def _write(self, fact: Fact, short_from: int | None = None) -> str:
        if self.described and fact.kind == "label":
            return self._as_label(fact)
        if self.described and fact.kind == "name" and fact.answer:
            return self.described.headings(self.sheet.answers[fact.answer])[fact.place]
        if fact.value is None:
            return "–"
        if fact.kind in ("name", "quote"):
            return fact.value
        if fact.kind in ("first", "last"):
            day, cadence = date.fromisoformat(fact.value), self.sheet.dataset.cadence
            span = Span(day, day) if cadence in ("day", "week") else period_of(day, cadence)
            return wording.period_name(span, self.language)
        number, style, signed = Decimal(fact.value), style_of(fact), is_signed(fact)
        if style == "percent":
            return wording.percent(number, signed=signed)
        if style == "amount" and self.described:
            return self.described.amount(fact, number, signed, short=bool(short_from))
        if style == "amount":
            measure = self.measure(fact)
            # A usual figure is an estimate, so one decimal place is all that it bears.
            if trim := bool(fact.peers) and abs(number) < 1000:
                number = wording.rounded(number, 1)
            return wording.amount(
                number, measure, self.language, signed=signed, short_from=short_from, trim=trim
            )
        if style == "verdict":
            return SIGNED_WORDS[self.language]["verdict"][fact.sign + 1]
        if fact.kind == "rank":
            noun, place = SIGNED_WORDS[self.language]["noun"][fact.sign + 1], abs(number)
            # 增幅 would be read as a percentage, and ranks are by amount.
            verb = SIGNED_WORDS["zh"]["direction"][fact.sign + 1]
            if place == 1:
                return self._pick(f"the largest {noun}", f"{verb}最多")
            return self._pick(f"{noun} number {place}", f"{verb}量居第{place}位")
        return f"{wording.rounded(number, int(fact.kind == 'mean')):,f}"

    def _as_label(self, fact: Fact) -> str:
        if fact.kind == "label" and fact.span:
            return self._period(fact.span)
        test = fact.where[-1] if fact.where else None
        if self.described and test and test.operator == "in" and len(test.values) == 1:
            return self.described.member(test, test.values[0])[:_LONGEST_NAME]
        return self._as_group(fact) or self._as_period(fact)

    def _as_segment(self, fact: Fact) -> str:
        return self.described.segment(fact.where) if self.described else self._as_filter(fact)

    def _as_rows(self, fact: Fact) -> str:
        count = self._as_value(fact)
        return self._pick(f"{count} row{'s' * (fact.number != 1)}", f"{count}行")

    def _as_tally(self, fact: Fact) -> str:
        return self._as_value(fact) if fact.sign else self._pick("no", "无")

    def _as_level(self, fact: Fact) -> str:
        return f"{(fact.level or 0) * 100:.0f}%"

    def _as_period(self, fact: Fact) -> str:
        if fact.span is None:
            return self._pick("the whole period", "整个期间")
        return self._period(fact.span)

    def _as_heading(self, fact: Fact) -> str:
        period = self._as_period(fact)
        return period[0].upper() + period[1:]

    def _as_base(self, fact: Fact) -> str:
        if self.described and fact.against:
            return self.described.title(fact.against)
        spans = [Span(day, day) for day in fact.peers] or [_needed(fact.base)]
        return self._pick(", ", "、").join(map(self._period, spans))

    def _as_day(self, fact: Fact) -> str:
        day, month = _needed(fact.span).start.day, self._as_month(fact)
        return self._pick(f"{day} {month}", f"{month}{day}日")

    def _as_short(self, fact: Fact) -> str:
        if fact.kind == "label" and not fact.span:
            return self._as_label(fact)
        return self._period(_needed(fact.span), short=True)

    def _as_code(self, fact: Fact) -> str:
        if self.described:
            return self.described.period(_needed(fact.span), code=True)
        return wording.period_code(_needed(fact.span))

    def _as_month(self, fact: Fact) -> str:
        return wording.month_name(_needed(fact.span).start.month, self.language, short=True)

    def _as_year(self, fact: Fact) -> str:
        return wording.period_name(period_of(_needed(fact.span).start, "year"), self.language)

    def _as_measure(self, fact: Fact) -> str:
        return self.measure(fact).label

    def _as_formula(self, fact: Fact) -> str:
        if self.sheet.described:
            return self.sheet.described.description.metrics[fact.measure].sql
        columns = self.measure(fact).columns
        return " × ".join(f"“{column}”" for column in columns)

    def _as_dates(self, _: Fact) -> str:
        dates = self.sheet.dataset.dates
        return " + ".join(f"“{column}”" for column in (dates.columns if dates else ()))

    def _as_scope(self, fact: Fact) -> str:
        tests = fact.among if self.described else self.sheet.dataset.where
        return self._pick("; ", "；").join(map(self._condition, tests))

    def _as_filter(self, fact: Fact) -> str:
        return self._pick("; ", "；").join(map(self._condition, fact.where))

    def _as_by(self, fact: Fact) -> str:
        return self._listed(map(self._subject, fact.where))

    def _as_member(self, fact: Fact) -> str:
        return self._listed(map(self._member, fact.where))

    def _listed(self, names: Iterable[str]) -> str:
        return self._pick(", ", "、" if self.described else ", ").join(names)

    def _as_group(self, fact: Fact) -> str:
        return self._member(fact.where[-1]) if fact.where else ""

    def _member(self, condition: Condition) -> str:
        if condition.operator == "not in" and condition.compare == "exact":
            return self._pick("All others", "其他合计")
        if condition.operator != "in" or len(condition.values) != 1:
            return self._condition(condition)
        (name,), subject = condition.values, self._subject(condition)
        if name is None:
            return self._pick(f"(no {subject})", f"（{subject}为空）")
        if self.described and name in ("true", "false"):
            return self._condition(condition)
        if self.described and condition.part in ("weekday", "month", "hour"):
            return self.described.member(condition, name)
        if (len(name) <= 2 and name.isascii()) or not any(map(str.isalpha, name)):
            return f"{subject} {name}"
        return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"

    def _condition(self, condition: Condition) -> str:
        empty = self._pick("(empty)", "（空）")
        values = [empty if value is None else value for value in condition.values]
        if self.described:
            values = [self.described.member(condition, value) for value in condition.values]
        operator = _OPERATORS.get(condition.operator, condition.operator)
        return f"{self._subject(condition)} {operator} {', '.join(values)}"


def _needed(span: Span | None) -> Span:
    if span is None:
        raise TemplateError("The template asks for the period of a fact that has none.")
    return span
