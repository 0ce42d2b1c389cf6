"""Time ranges: found in a goal's words, and resolved to dates once the data is known.

A period is one range, two as `A vs B`, or several as `A, B`. A range is a moment (`2022-Q3`,
`October`, `last 6 months`) or `FROM..TO`, where either end may be left open.
"""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

from agency.errors import InputError
from agency.periods._time_words import MONTHS, Mention, Moment, Unit, find_mentions, fold

__all__ = ["MONTHS", "Period", "find_period", "find_times", "resolve_period"]

Basis = Literal["stated", "as_of", "data"]

_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_DAY = timedelta(days=1)
_FORMS = "2022, 2022-Q3, 2022-10, 2022-W43, 2022-01-15..2022-03-31, Q3 or last month"


@dataclass(frozen=True)
class Period:
    """A period in dates, with an account of how they were reached."""

    text: str
    """The canonical words, such as `Q3` or `last quarter`."""
    start: date
    end: date
    """The last day, included."""
    grain: Unit
    """The calendar unit that the period is made of."""
    basis: Basis
    """`stated`: the words fix the dates. `as_of`: counted from that day. `data`: the data gave
    the year or an open end."""
    partial: bool = False
    """The data starts after `start` or ends before `end`."""
    other_years: tuple[int, ...] = ()
    """For a period without a year: the other years in which the data has it."""
    against: "Period | None" = None
    """In "Q3 vs Q2", the earlier of the two. The period itself is the later."""

    @property
    def label(self) -> str:
        """The period with nothing left relative: `2022-Q3`, or `2022-03..2022-08`."""
        first, last = _label(self.start, self.grain), _label(self.end, self.grain)
        return first if first == last else f"{first}..{last}"


@dataclass(frozen=True)
class _Range:
    first: Moment | None
    last: Moment | None
    baseline: bool = False

    def __str__(self) -> str:
        if self.first == self.last:
            return str(self.first)
        return f"{self.first or ''}..{self.last or ''}"


def find_period(text: str) -> str:
    """The time range that English or Chinese text names, in canonical words, or "" for none.

    A range that cannot be read comes back in the text's own words, which `resolve_period` refuses.
    """
    if not (mentions := find_mentions(text)):
        return ""
    if all(mention.moment for mention in mentions):
        try:
            spelled = _spell(*_read(text, mentions))
            # "YTD for 2025" is that year as far as the data goes, not two periods.
            years = [part for part in spelled.split(", ") if part != "year to date"]
            return years[0] if len(years) == 1 and years[0].isdecimal() else spelled
        except _Unreadable:
            pass
    return text[max(0, _lead_in(text, mentions[0])) : mentions[-1].end][:200].strip()


def find_times(text: str) -> list[tuple[int, int, str]]:
    """Each single time that a text names: where its words start and end, and its canonical words.

    Of words that cannot be read as a whole, such as "the end of March", the part that can is given.
    """
    found = []
    for mention in find_mentions(text):
        if mention.moment:
            found.append((mention.start, mention.end, str(mention.moment)))
        elif gap := re.search(r"\s", text[mention.start : mention.end]):
            start = mention.start + gap.end()
            found += [
                (start + a, start + b, w) for a, b, w in find_times(text[start : mention.end])
            ]
    return found


def resolve_period(period: str, *, as_of: date, first: date, last: date) -> Period:
    """Give dates to a period, for data that runs from `first` to `last`.

    Raises `InputError` if the words cannot be read, or the data has no day of the period.
    """
    period = period.strip()
    mentions = find_mentions(period)
    calendar = _Calendar(as_of, first, last)
    try:
        if not mentions or not all(m.moment for m in mentions) or _has_stray(period, mentions):
            raise _Unreadable
        ranges, compared = _read(period, mentions)
        found = [calendar.place(ranges[0], None)]
        found += [calendar.place(each, found[0].start) for each in ranges[1:]]
    except (_Unreadable, ValueError, OverflowError, IndexError):
        raise InputError(
            f'The period "{period}" cannot be read as dates. Give one with -p period=, '
            f"such as {_FORMS}."
        ) from None
    found.sort(key=lambda each: (each.start, each.end))
    text = _spell(ranges, compared)
    if not compared and all(b.start <= a.end + _DAY for a, b in pairwise(found)):
        end, grain = max(p.end for p in found), _finest(*(p.grain for p in found))
        return calendar.covered(replace(found[0], text=text, end=end, grain=grain))
    if len(found) > 2:
        raise InputError(
            f'"{period}" names {len(found)} separate periods. Give one, or two to compare, '
            f"such as -p period={found[0].start}..{found[-1].end}."
        )
    return replace(calendar.covered(found[1]), text=text, against=calendar.covered(found[0]))


class _Unreadable(Exception):
    pass


_THROUGH = re.compile(r" ?(?:\.\.\.?|[-–—~]|to|through|thru|until|till|到|至) ?(?:the )?")
_VERSUS = re.compile(
    r"(?:\b(?:vs\.?|versus|against|than|compared? (?:with|to)|relative to)(?: in)?(?: the)? "
    r"|(?:比|较|相比|相对)于? ?|vs)$"
)
_COMPARING = re.compile(r"compar|differ|\bvs\b|versus|对比|比较|相比")
_OPEN_END = re.compile(r" ?(?:\.\.$|\.\. |onwards?\b|to (?:date|now)\b|以来|至今|起|到现在|开始)")
_EXCLUSIVE = re.compile(r"(?:\b(?:before|after|excluding|except|except for|not in) |除了?)$")
_LINKS = re.compile(
    r"\b(?:the|in|for|of|from|since|between|and|to|through|thru|until|till|up|vs|versus|against"
    r"|compared|with|during|onwards?|now|date)\b|以来|至今|截至|[\s.,~–—和与到至从自起、-]"
)


def _before(folded: str, mention: Mention) -> str:
    return folded[max(0, mention.start - 24) : mention.start]


def _lead_in(text: str, mention: Mention) -> int:
    word = _EXCLUSIVE.search(_before(fold(text), mention))
    return mention.start - (len(word[0]) if word else 0)


def _has_stray(period: str, mentions: list[Mention]) -> bool:
    edges = [0, *(edge for m in mentions for edge in (m.start, m.end)), len(period)]
    rest = " ".join(period[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    return bool(_LINKS.sub("", fold(rest)))


def _read(text: str, mentions: list[Mention]) -> tuple[list[_Range], bool]:
    """The ranges that the mentions form, and whether they are set against each other."""
    folded = fold(text)
    comparing = bool(_COMPARING.search(folded))
    ranges: list[_Range] = []
    for index, mention in enumerate(mentions):
        moment, before = mention.moment, _before(folded, mention)
        after = folded[mention.end : mention.end + 12]
        if _EXCLUSIVE.search(before) or re.match("[之以][前后外]", after):
            raise _Unreadable
        if index and _continues(folded, mentions[index - 1], mention, comparing):
            start, end = _share_year(ranges[-1].first, moment)
            ranges[-1] = replace(ranges[-1], first=start, last=end)
        elif re.search(r"\bsince (?:the )?$", before) or _OPEN_END.match(after):
            ranges.append(_Range(moment, None))
        elif re.search(r"(?:\b(?:until|till|up to|through) |\.\.|截至|截止到?)$", before):
            ranges.append(_Range(None, moment))
        else:
            set_against = re.search("[与和跟同]$", before) and re.match("相?比|对比", after)
            previous = comparing and folded.startswith(("previous", "prior"), mention.start)
            baseline = bool(_VERSUS.search(before) or set_against or previous)
            ranges.append(_Range(moment, moment, baseline))
    compared = comparing or any(each.baseline for each in ranges)
    ranges = _settle(ranges, compared)
    return ranges, compared and len(ranges) > 1


def _continues(folded: str, left: Mention, right: Mention, comparing: bool) -> bool:
    between, before = folded[left.end : right.start], _before(folded, left)
    if between.strip() == "and":
        return before.endswith("between ") and not comparing
    if between.strip() == "to" and comparing:
        return before.endswith("from ")
    return bool(_THROUGH.fullmatch(between))


def _share_year(a: Moment | None, b: Moment | None) -> tuple[Moment | None, Moment | None]:
    """In "March to May 2022" one year serves both ends; in "November to March 2022", two."""
    if not (a and b and a.form == b.form == "named" and a.unit == b.unit):
        return a, b
    wraps = int((a.number, a.day) > (b.number, b.day))
    if a.yearless:
        return _in_year_of(a, b, -wraps), b
    return a, _in_year_of(b, a, wraps) if b.yearless else b


def _in_year_of(moment: Moment, other: Moment, later: int = 0) -> Moment:
    back = None if other.back is None else other.back - later
    return replace(moment, year=other.year and other.year + later, back=back)


def _settle(ranges: list[_Range], compared: bool) -> list[_Range]:
    """Drop repeats, and baselines such as "than last year", which name a kind of comparison."""
    unique: dict[str, _Range] = {}
    for each in ranges:
        unique.setdefault(str(each), each)
    ranges = list(unique.values())
    present = {
        r.first.unit for r in ranges if r.first and r.first.form == "ago" and not r.first.back
    }
    moments = [r.first for r in ranges if r.first and r.first == r.last]
    dated = next((m for m in moments if m.form == "named" and not m.yearless), None)

    def is_usual_baseline(each: _Range) -> bool:
        moment = each.first
        previous = moment and moment.form == "ago" and moment.back == 1
        beside_named = compared and any(m.form != "ago" for m in moments)
        return bool(
            moment and previous and moment.unit not in present and (each.baseline or beside_named)
        )

    kept = [each for each in ranges if not is_usual_baseline(each)]
    for index, each in enumerate(kept):
        if dated and dated.year and each.first and each.first == each.last and each.first.yearless:
            moment = _in_year_of(each.first, dated)
            if moment != dated:
                kept[index] = replace(each, first=moment, last=moment)
    if dated and dated.unit == "year" and len(kept) > 1:
        # "In 2022, how was Q3?" is about the quarter alone.
        parts = [
            r for r in kept if r.first and r.first.unit != "year" and r.first.year == dated.year
        ]
        kept = [r for r in kept if not (parts and r.first == dated == r.last and not r.baseline)]
    if len(kept) == 1 and kept[0].baseline and kept[0].first:
        latest = Moment("latest", kept[0].first.unit)
        kept.insert(0, _Range(latest, latest))
    return kept


def _spell(ranges: list[_Range], compared: bool) -> str:
    return (" vs " if compared else ", ").join(map(str, ranges))


def _finest(*units: Unit) -> Unit:
    order: tuple[Unit, ...] = ("day", "week", "month", "quarter", "half", "year")
    return "day" if "week" in units and len(set(units)) > 1 else min(units, key=order.index)


def _shift(day: date, unit: Unit, by: int) -> date:
    """The first day of the unit `by` units after the one that holds `day`."""
    if unit == "day":
        return day + by * _DAY
    if unit == "week":
        return day + (7 * by - day.weekday()) * _DAY
    size = _MONTHS_IN[unit]
    year, month = divmod(((day.year * 12 + day.month - 1) // size + by) * size, 12)
    return date(year, month + 1, 1)


def _label(day: date, unit: Unit) -> str:
    if unit == "week":
        week = day.isocalendar()
        return str(Moment("named", unit, week.week, year=week.year))
    number = (day.month - 1) // _MONTHS_IN.get(unit, 1) + 1
    return str(Moment("named", unit, number, day.day, day.year))


def _start_in(year: int, moment: Moment) -> date:
    if moment.unit == "week":
        return date.fromisocalendar(year, moment.number, 1)
    month = (moment.number - 1) * _MONTHS_IN.get(moment.unit, 1) + 1
    return date(year, month, moment.day or 1)


@dataclass(frozen=True)
class _Calendar:
    as_of: date
    first: date
    last: date

    def place(self, span: _Range, near: date | None) -> Period:
        """Dates for a range. Without a year it is the data's latest, or the one nearest `near`."""
        if span.first and span.last and span.first != span.last:
            return self._place_both(span.first, span.last, near, str(span))
        moment = span.first or span.last
        assert moment
        period = replace(self._moment(moment, near), text=str(span))
        if span.first and span.last:
            return period
        basis: Basis = "as_of" if period.basis == "as_of" else "data"
        if span.first:
            end = _shift(min(self.last, max(self.as_of, period.end)), period.grain, 1) - _DAY
            return replace(period, end=max(period.end, end), basis=basis)
        start = _shift(self.first, period.grain, 0)
        return replace(period, start=min(period.start, start), basis=basis)

    def covered(self, period: Period) -> Period:
        if period.end < self.first or period.start > self.last:
            named = period.label
            if period.basis == "as_of":
                named = f"{period.text} ({named}, counted from {self.as_of})"
            elif period.basis == "data":
                named = period.text
            counting = ", or count from another day with -p as_of=" * (period.basis == "as_of")
            raise InputError(
                f"The data covers {self.first} to {self.last}, and has nothing for {named}. Choose "
                f"a period in that range, such as -p period={_label(self.last, period.grain)}"
                f"{counting and counting + str(self.last + _DAY)}."
            )
        return replace(period, partial=period.start < self.first or period.end > self.last)

    def _place_both(self, first: Moment, last: Moment, near: date | None, text: str) -> Period:
        if first.yearless:
            end = self._moment(last, near)
            start = self._neighbour(first, end.end, later=False)
            basis, others = end.basis, end.other_years
        else:
            start = self._moment(first, near)
            end = (
                self._neighbour(last, start.start, later=True)
                if last.yearless
                else self._moment(last, near)
            )
            basis, others = ("as_of" if end.basis == "as_of" else start.basis), ()
        if end.end < start.start:
            raise InputError(f'The period "{text}" ends before it starts. Put the earlier first.')
        grain = _finest(start.grain, end.grain)
        return Period(text, start.start, end.end, grain, basis, other_years=others)

    def _neighbour(self, moment: Moment, day: date, *, later: bool) -> Period:
        found = self._occurrences(moment, day.year - 8, day.year + 8)
        if later:
            return next(each for each in found if each.end >= day)
        return [each for each in found if each.start <= day][-1]

    def _occurrences(self, moment: Moment, since: int, until: int) -> list[Period]:
        found = []
        for year in range(since, until + 1):
            try:
                found.append(self._units(moment, _start_in(year, moment), "data"))
            except ValueError:  # Not every year has a week 53 or a 29 February.
                continue
        if not found:
            raise _Unreadable
        return found

    def _units(self, moment: Moment, start: date, basis: Basis, count: int = 1) -> Period:
        end = _shift(start, moment.unit, count) - _DAY
        return Period(str(moment), start, end, moment.unit, basis)

    def _moment(self, moment: Moment, near: date | None) -> Period:
        unit, back = moment.unit, moment.back or 0
        match moment.form:
            case "ago":
                return self._units(moment, _shift(self.as_of, unit, -back), "as_of")
            case "trailing":
                return self._units(moment, _shift(self.as_of, unit, -back), "as_of", back)
            case "to_date":
                return Period(str(moment), _shift(self.as_of, unit, 0), self.as_of, "day", "as_of")
            case "latest":
                return self._units(moment, _shift(self.last, unit, 0), "data")
            case "passed":
                years = self._occurrences(moment, self.as_of.year - 8, self.as_of.year)
                return replace([p for p in years if p.end < self.as_of][-1], basis="as_of")
        if moment.year is not None:
            return self._units(moment, _start_in(moment.year, moment), "stated")
        if moment.back is not None:
            return self._units(moment, _start_in(self.as_of.year - back, moment), "as_of")
        every = self._occurrences(moment, self.first.year - 8, self.last.year + 1)
        held = [p for p in every if p.end >= self.first and p.start <= self.last] or every[-1:]
        if near:
            chosen = min(held, key=lambda each: (each.start == near, abs(each.start - near)))
        else:
            chosen = ([each for each in held if each.start <= self.as_of] or held)[-1]
        return replace(chosen, other_years=tuple(p.end.year for p in held if p is not chosen))
