"""Dates and periods in a sentence."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from agency_kit.tables import month_number

_MONTH = (
    r"\b(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_YEAR = r"(?<![\d.$€£¥])(?<!\d,)(?:1[0-9]|20)\d\d(?!\d|[.,]\d|\s?%)"
_DAY = r"(?<!\d)[0-3]?\d(?!\d)"
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": 4, "上": 1, "下": 2} | {
    digit: number for number, digit in enumerate("一二三四", 1)
}
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<year>{_YEAR})[-/.](?P<month>[01]?\d)[-/.](?P<day>{_DAY})(?:[ T]\d\d:[\d:]+)?",
        rf"(?:for )?the year end(?:ed|ing) (?:31 December|December 31,) (?P<year>{_YEAR})",
        # Ranges, numeric dates that may be day-first, and times that count from an unknown day.
        rf"(?P<vague>{_DAY}[/.]{_DAY}[/.](?:\d\d){{1,2}}"
        rf"|(?:FY\s?)?{_YEAR}\s?(?:[–—/]|-(?![01]\d\b)|to|年?至)\s?"
        r"\d{2,4}年?(?![\d,.]\d)|\b\d{3}0s\b|\d+年代|\d+世纪"
        r"|\d+(?:[-–—至]\d+)月|前[三\d]+个?(?:季度|月)"
        r"|(?i:(?<!on )(?<!on the )(?<!from the )"
        r"\b(?:last|this|next|previous|prior|following|past|same|that) "
        r"(?:\w+ )?(?:year|quarter|month|week|period|decade)s?\b"
        r"|(?<!on )(?<!from )\ba year (?:earlier|ago|later)"
        r"|\b(?:first|last) \w+ months\b|\byesterday\b|\b(?:spring|summer|autumn|winter)\b)"
        r"|(?<![较比])(?:[去今明前上次同当]年|[上本下]个?(?:月|季度|周))|昨[天日])",
        rf"(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})(?:,? (?P<year>{_YEAR}))?",
        rf"(?P<month>{_MONTH}) (?P<day>{_DAY})(?:st|nd|rd|th)?(?:,? (?P<year>{_YEAR})|(?![,.]\d))",
        rf"(?P<month>{_MONTH})(?:,| of)? (?P<year>{_YEAR})",
        rf"(?<=\b[io][nf] )(?P<month>{_MONTH})",
        rf"(?P<year>{_YEAR})-(?P<month>[01]\d)\b",
        rf"(?:(?P<year>{_YEAR})\s?年\s?)?(?P<month>(?<!\d)[01]?\d)\s?月份?"
        rf"(?:\s?(?P<day>{_DAY})\s?[日号])?",
        r"(?<![A-Za-z])(?P<part>[QH][1-4])(?!\d)",
        r"(?i:\b(?P<place>first|second|third|fourth|last)[ -](?P<size>quarter|half)\b)",
        r"第?(?P<place>[一二三四1-4上下])(?P<size>季度|半年)",
        rf"(?P<fiscal>\bFY\s?|(?i:\b(?:fiscal|financial) (?:year )?))(?P<year>{_YEAR}|\d\d\b)",
        rf"(?P<year>{_YEAR})\s?(?P<fiscal>财年)",
        rf"(?P<year>{_YEAR})\s?年度?",
        rf"(?P<year>{_YEAR})(?=[\u3400-\u9fff])(?![多余万亿千百元人名位家个辆台件张米吨公平])",
        rf"(?<![A-Za-z])(?P<bare>(?P<year>{_YEAR}))(?![A-Za-z\u3400-\u9fff])",
    )
]
# Each form has one of these, and most sentences have none.
_SIGN_OF_TIME = re.compile(
    rf"[\d年月季周昨]|{_MONTH}|(?i:year|quarter|half|month|week|period|decade|yesterday"
    r"|spring|summer|autumn|winter)"
)
_LEADS_TO_A_YEAR = re.compile(
    r"(?i)(?:^|\b(?:in|since|by|for|during|until|before|after|year|early|late|mid"
    r"|its|the|their)[ -])$"
)
_COUNTED = re.compile(
    r" (?!(?:sale|revenue|result|earning|profit|account|figure|wa|i|ha|a|it)s\b)"
    r"(?:[a-z]+s|people|staff|feet|km|kg|m|million|billion|MW|USD|EUR|yuan)\b"
)
_OPEN_BEFORE = re.compile(
    r"(?i)(?:\b(?:since|before|after|until|between|from|than|versus|vs|against|compared (?:with|to)"
    r"|(?:start|beginning) of|(?:year|month|week|quarter)s? (?:to|ended|ending)"
    r"|early|mid)[ -]|[自从较比])$"
)
_AS_OF = re.compile(r"(?i)\bas (?:of|at) $|截[至止]到?$")
_OPEN_AFTER = re.compile(r"初|以来|以[前后]|之[前后]|起| onwards")


@dataclass(frozen=True, slots=True)
class Moment:
    """Zero is a part that is not given. A `vague` one cannot be placed in the calendar."""

    start: int = 0
    end: int = 0
    year: int = 0
    month: int = 0
    day: int = 0
    part: str = ""
    fiscal: bool = False
    vague: bool = False
    as_of: bool = False
    """It says when something was counted, and not for which period."""

    @property
    def when(self) -> tuple[int, str, int, int]:
        return self.year, self.part, self.month, self.day


def find_moments(text: str) -> list[Moment]:
    """In order. Earlier forms take their text away from later ones."""
    if not _SIGN_OF_TIME.search(text):
        return []
    found, rest = [], text
    for form in _FORMS:
        for match in list(form.finditer(rest)):
            start, end = match.span()
            parts, before = match.groupdict(), text[max(0, start - 20) : start]
            counts = _COUNTED.match(text, end) and not (start and _LEADS_TO_A_YEAR.search(before))
            if parts.get("bare") and counts:
                continue
            as_of = bool(_AS_OF.search(before))
            vague = (
                parts.get("vague") or _OPEN_BEFORE.search(before) or _OPEN_AFTER.match(text, end)
            )
            found.append(
                replace(_moment(parts), start=start, end=end, vague=bool(vague), as_of=as_of)
            )
            rest = rest[:start] + "\0" * (end - start) + rest[end:]
    return sorted(found, key=lambda moment: moment.start)


def _moment(parts: dict[str, str | None]) -> Moment:
    year, month, part = int(parts.get("year") or 0), parts.get("month") or "0", parts.get("part")
    if place := (parts.get("place") or "").lower():
        half = (parts["size"] or "").lower() in ("half", "半年")
        part = f"{'H' if half else 'Q'}{_ORDINALS.get(place, place)}"
    return Moment(
        year=year + 2000 * (0 < year < 100),
        month=int(month) if month.isdecimal() else month_number(month) or 0,
        day=int(parts.get("day") or 0),
        part=part or "",
        fiscal=bool(parts.get("fiscal")),
    )


def combined(moments: Iterable[Moment]) -> Moment | None:
    """One period from its parts, such as a quarter and a year. Parts that clash make it vague."""
    whole: Moment | None = None
    for moment in moments:
        if whole is None:
            whole = moment
            continue
        clash = any(a and b and a != b for a, b in zip(whole.when, moment.when, strict=True))
        whole = Moment(
            min(whole.start, moment.start),
            max(whole.end, moment.end),
            whole.year or moment.year,
            whole.month or moment.month,
            whole.day or moment.day,
            whole.part or moment.part,
            whole.fiscal or moment.fiscal,
            whole.vague or moment.vague or clash,
            whole.as_of or moment.as_of,
        )
    return whole
