"""Words for a point or stretch of time, in English and Chinese, and their canonical spelling."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, cast

Unit = Literal["day", "week", "month", "quarter", "half", "year"]

MONTHS = ("January", "February", "March", "April", "May", "June", "July", "August", "September",
          "October", "November", "December")  # fmt: skip


@dataclass(frozen=True)
class Moment:
    """One unit of the calendar, or several that end at the present.

    `named` is the `number`th unit of `year`, of the year `back` years ago, or of no year; a day
    is `day` of the month `number`. `passed` is the last such unit that is over. `ago` lies `back`
    units before the present one, and `trailing` is the `back` whole units before it.
    """

    form: Literal["named", "passed", "ago", "trailing", "to_date", "latest"]
    unit: Unit
    number: int = 0
    day: int = 0
    year: int | None = None
    back: int | None = None

    @property
    def yearless(self) -> bool:
        return self.form == "named" and self.year is None and self.back is None

    def __str__(self) -> str:
        match self.form:
            case "ago":
                return _spell_ago(self.unit, self.back or 0)
            case "trailing":
                return f"last {self.back} {self.unit}s"
            case "to_date":
                return f"{self.unit} to date"
            case "latest":
                return f"latest {self.unit}"
        number = self.number
        part = {
            "day": f"{number:02}-{self.day:02}",
            "week": f"W{number:02}",
            "month": f"{number:02}",
            "quarter": f"Q{number}",
            "half": f"H{number}",
            "year": "",
        }[self.unit]
        if self.year is not None:
            return f"{self.year}-{part}".rstrip("-")
        if self.unit in ("day", "month"):
            part = f"{MONTHS[number - 1]} {self.day or ''}".strip()
        if self.form == "passed":
            return f"last {part}"
        return part if self.back is None else f"{part} of {_spell_ago('year', self.back)}"


@dataclass(frozen=True)
class Mention:
    """Where a text speaks of a time. Without a moment, the words could not be read."""

    start: int
    end: int
    moment: Moment | None


def _spell_ago(unit: Unit, back: int) -> str:
    if unit == "day" and abs(back) <= 1:
        return ("today", "yesterday", "tomorrow")[back]
    return f"{('this', 'last', 'next')[back]} {unit}" if back <= 1 else f"{back} {unit}s ago"


_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
           "twelve")  # fmt: skip
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "上": 1, "下": 2}
_HANZI = dict(zip("零〇一二两三四五六七八九", (0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month",
          "季度": "quarter", "季": "quarter", "年": "year", "d": "day", "w": "week", "m": "month",
          "q": "quarter", "y": "year"}  # fmt: skip
_BACK = {"this": 0, "current": 0, "last": 1, "previous": 1, "prior": 1, "next": -1, "coming": -1,
         "本": 0, "这": 0, "今": 0, "当": 0, "上": 1, "上一": 1, "去": 1, "昨": 1, "上上": 2,
         "前": 2, "下": -1, "下一": -1, "明": -1, "today": 0, "yesterday": 1, "tomorrow": -1,
         }  # fmt: skip

# Python counts Chinese characters as letters, so `\b` would not part "看Q3的".
_PARTS = {
    "<": r"(?<![a-z0-9_])",
    ">": r"(?![a-z0-9_])",
    "YEAR": r"(?P<year>(?:19|20)\d\d)",
    "MONTH": "(?P<month>sept|" + "|".join(f"{m[:3]}(?:{m[3:]})?".lower() for m in MONTHS) + ")",
    "DAY": r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?",
    "UNIT": r"(?P<unit>day|week|month|quarter|year)",
    "PLAINUNIT": r"(?:day|week|month|quarter|year)",
    "COUNT": rf"(?P<count>\d{{1,4}}|{'|'.join(_COUNTS)})",
    "NUMERAL": r"(?:\d{1,3}|[一二两三四五六七八九十]{1,3})",
    "ZHUNIT": r"(?P<unit>天|日|周|星期|礼拜|月|季度|季|年)份?",
}
_MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTHS, 1)}

Reader = Callable[[dict[str, str]], Moment | None]


def _number(words: str) -> int:
    if words in _ORDINALS:
        return _ORDINALS[words]
    if words in _COUNTS:
        return _COUNTS.index(words) + 1
    if words[:3] in _MONTH_NUMBERS:
        return _MONTH_NUMBERS[words[:3]]
    if "十" in words:
        tens, _, ones = words.partition("十")
        return 10 * _HANZI.get(tens, 1) + _HANZI.get(ones, 0)
    return int("".join(str(_HANZI.get(c, c)) for c in words.rstrip("stndrh")))


def _unit(found: dict[str, str]) -> Unit:
    return cast(Unit, _UNITS.get(found["unit"], found["unit"]))


def _named(unit: Unit, fixed: int = 0) -> Reader:
    most = {"day": 12, "week": 53, "month": 12, "quarter": 4, "half": 2, "year": 1}[unit]

    def read(found: dict[str, str]) -> Moment | None:
        number = fixed or _number(found.get("month") or found["number"])
        day = _number(found.get("day", "0"))
        year = _number(found["year"]) if "year" in found else None
        if not 1 <= number <= most or (unit == "day" and not 1 <= day <= 31):
            return None
        return Moment("named", unit, number, day, year and (year if year > 99 else 2000 + year))

    return read


def _ago(found: dict[str, str]) -> Moment:
    back = _number(found["count"]) if "count" in found else _BACK[found["which"]]
    return Moment("ago", _unit({"unit": "day"} | found), back=back)


def _trailing(found: dict[str, str]) -> Moment | None:
    count, unit = _number(found.get("count", "1")), _unit(found)
    if count == 1 and unit == "year":
        return Moment("trailing", "month", back=12)
    return Moment("trailing" if count > 1 else "ago", unit, back=count) if count else None


def _slashed(found: dict[str, str]) -> Moment | None:
    """A date such as 25/03/2022, unless day and month could be either way round."""
    low, high = sorted((int(found["a"]), int(found["b"])))
    if low != high and high <= 12:
        return None
    return _named("day")({"year": found["year"], "month": str(low), "day": str(high)})


def _unreadable(_: dict[str, str]) -> None:
    return None


_NO_RANGE = (
    r"<PLAINUNIT[- ](?:on|over|to|by|after)[- ]PLAINUNIT>"
    r"|<(?:the )?same (?:\w+ )?(?:of |in |as )?(?:the )?"
    r"(?:(?:last|previous|prior) year|(?:a |one )?year (?:ago|before|earlier))>"
    r"|<(?:a|one) year (?:ago|earlier)>|(?:去|上一?|前一)年度?的?同[期月季]"
    r"|<may (?:i|we|you|be|have|not)>|一下(?=[周月季年])(?!个)"
    # When the work is due says nothing of what it is about.
    r"|<(?:by|due|(?:need|want|send|mail|email) (?:it|this)|need) (?:today|tomorrow|next \w+)>"
    r"|<(?:today|tomorrow|(?:this|next) PLAINUNIT)['’]s (?:\w+ )?(?:meeting|call|presentation)>"
    r"|<(?:meeting|call|presentation) (?:today|tomorrow|(?:this|next) PLAINUNIT)>"
    r"|(?:今天|明天|下周.?)的?(?:[上下]午)?(?:要|开会|汇报|例会|会议)"
    r"|每一?个?(?:天|日|周|月|季度|年)|[这那哪同]一个?(?:周|月|季度)份?|(?<![近新的去上第])一个季度"
    r"|\S{1,200}@\S{1,200}|<https?://\S+|<[a-z0-9_./-]{1,200}\.[a-z]{2,8}>"
    r"|(?:[$€£¥#]|<(?:top|first|no\.?|number|id|code|above|below|under|least|most|exceeding"
    r"|(?:more|less|fewer) than) )\d{4}>"
    r"|<\d{4}(?:[.,]\d{3}|%| (?:words|rows|lines|items|units|characters|dollars|euros)>)"
    r"|<\d{4}[字元个条行件号]"
)
_SEASONS = r"(?:spring|summer|autumn|winter)"
# At one place in a text the longest match wins, and among equals the first listed.
_READERS: list[tuple[str, Reader]] = [
    (r"<YEAR([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)>", _named("day")),
    (r"<(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.]YEAR>", _slashed),
    (r"<YEAR(?:[-/]|\.(?=\d\d>))(?P<month>\d\d?)>", _named("month")),
    (r"<(?P<month>\d\d?)[-/]YEAR>", _named("month")),
    (r"<YEAR(?P<month>0[1-9]|1[0-2])>", _named("month")),
    (r"<(?:YEAR-?)?q(?P<number>\d)>", _named("quarter")),
    (r"<q(?P<number>\d) ?['’/-](?P<year>\d\d)>", _named("quarter")),
    (r"<(?P<number>[1-4])q ?(?P<year>(?:20)?\d\d)>", _named("quarter")),
    (r"<(?:YEAR-?)?h(?P<number>[12])>", _named("half")),
    (r"<(?:YEAR-?)?(?:c?w|(?:iso |calendar )?week )(?P<number>\d\d?)>", _named("week")),
    (r"<(?P<number>first|second|third|fourth|[1-4](?:st|nd|rd|th))[- ]quarter>", _named("quarter")),
    (r"<quarter (?P<number>[1-4]|one|two|three|four)>", _named("quarter")),
    (r"<(?P<number>first|second|1st|2nd)[- ]half(?: of the year|[- ]year)?>", _named("half")),
    (r"<(?:last|final) quarter(?= of )", _named("quarter", 4)),
    (r"<(?:last|final) month(?= of (?:\d{4}|(?:last|this) year))", _named("month", 12)),
    (r"<MONTH\.? DAY>(?![%.,]\d|%)", _named("day")),
    (r"<DAY (?:of )?MONTH>", _named("day")),
    (r"<MONTH ?['’-](?P<year>\d\d)>", _named("month")),
    (r"<MONTH>", _named("month")),
    (r"(?P<month>NUMERAL) ?月 ?(?P<day>NUMERAL) ?[日号]", _named("day")),
    (r"(?P<month>NUMERAL) ?月份?", _named("month")),
    (r"第? ?(?P<number>[1-4一二三四]) ?个?季度", _named("quarter")),
    (r"(?P<number>[上下])半年", _named("half")),
    (r"第 ?(?P<number>NUMERAL) ?周", _named("week")),
    (r"<(?:calendar (?:year )?|(?:full[- ])?year )?YEAR>(?: ?年度?)?(?:全年)?", _named("year", 1)),
    (r"<(?P<year>[12]\d|[一二][九零〇][零〇一二三四五六七八九]{2})年度?", _named("year", 1)),
    (r"(?P<month>NUMERAL)(?= ?[到至~-] ?NUMERAL ?月)", _named("month")),
    (r"<(?P<which>this|current|last|previous|prior|next|coming) (?:full |calendar )?UNIT>", _ago),
    (r"<(?P<which>today|yesterday|tomorrow)>", _ago),
    (r"<UNIT before (?:last|yesterday)>", lambda found: _ago(found | {"count": "2"})),
    (r"<COUNT UNITs? ago>", _ago),
    (r"(?P<which>本|这|当|上上|上一?|下一?)个?(?P<unit>周|星期|礼拜|月|季度|季|年)[份度]?", _ago),
    (r"(?P<which>今|去|前|明)(?P<unit>年)度?(?:全年)?", _ago),
    (r"(?P<which>今|昨|前|明)(?P<unit>天|日)", _ago),
    (r"(?P<count>NUMERAL)个?ZHUNIT前", _ago),
    (r"<(?:last|past|previous|trailing|recent|latest) COUNT[- ](?:full )?UNITs?>", _trailing),
    (r"<past UNIT>", _trailing),
    (r"<(?:latest|most recent|newest) (?:full |complete )?UNIT>|最新的?一?个?(?:周|月|季度|年)",
     lambda found: Moment("latest", _unit({"unit": found["all"][-1].replace("度", "季")} | found))),
    (r"最近的?一个?(?P<unit>周|月|季度)", lambda found: Moment("latest", _unit(found))),
    (r"(?:最近|近|过去)的?这? ?(?P<count>NUMERAL) ?个?ZHUNIT", _trailing),
    (r"(?:最近|近|过去|这)的?半年", lambda _: Moment("trailing", "month", back=6)),
    (r"<(?:ttm|ltm)>", lambda _: Moment("trailing", "month", back=12)),
    (r"<UNIT[- ]to[- ]date>", lambda found: Moment("to_date", _unit(found))),
    (r"<(?P<unit>[yqmw])td>", lambda found: Moment("to_date", _unit(found))),
    (r"<(?:so far this year|this year (?:so far|to date)|since the (?:start|beginning) of "
     r"(?:the|this) year)>|(?:今年年?初?|本年度?|年初)(?:至今|以来|到现在|迄今|累计)",
     lambda _: Moment("to_date", "year")),
    (r"<(?:fy ?'?\d{2,4}|(?:fiscal|financial) (?:year ?|quarter ?|(?=\d))\d{0,4})>|财年|财季"
     rf"|<(?:(?:last|this|past|in|over|during|for) (?:the )?{_SEASONS}|(?:last|this) fall)>"
     rf"|<(?:{_SEASONS}|fall)(?= (?:of )?\d{{4}})|[春夏秋冬][季天]|[上中下]旬|[年月][初底末]"
     r"|<(?:early|mid|late|(?:end|start|beginning|middle) of)(?=[- ](?:MONTH>|\d{4}|q\d|last|this))"
     r"|<(?:last|past|recent|next) (?:few|several|couple of) (?:day|week|month|quarter|year)s>"
     r"|<(?:first|last|final|next) (?:(?:\d+|two|three|four|six|nine) )?(?:day|week|month)s? of>"
     r"|<next \w+ (?:day|week|month|quarter|year)s>|<last (?:weekend|night|fortnight|\w{3,6}day)>"
     r"|<(?:during|over|around|since|before|after|last) (?:the )?"
     r"(?:christmas|easter|ramadan|thanksgiving|black friday|holidays|pandemic|lockdown)>"
     r"|(?:最近|近|过去|前)几个?(?:天|周|月|季度|年)|(?:前|未来)NUMERAL个?(?:天|周|月|季度|年)"
     r"|(?:春节|国庆节?|双十一|双11|618|五一|疫情|暑假|寒假)(?:期间|前后|以来)|上周[末一二三四五六日]",
     _unreadable),
]  # fmt: skip


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pattern = re.sub(r"(?<!\(\?P)(?<!\(\?)<", lambda _: "\0", pattern)
    pattern = re.sub(r"(\(\?P<\w+>)|>", lambda m: m[1] or _PARTS[">"], pattern)
    pattern = re.sub("[A-Z]{3,}", lambda m: _PARTS[m[0]], pattern)
    return re.compile(pattern.replace("\0", _PARTS["<"]))


def fold(text: str) -> str:
    """Lower case, with full-width forms and spaces made plain, and every character in its place."""
    if text.isascii() and text.isprintable():
        return text.lower()
    return "".join(
        " "
        if c.isspace()
        else (chr(ord(c) - 0xFEE0) if 0xFF01 <= ord(c) <= 0xFF5E else c).lower()[0]
        for c in text
    )


def find_numbers(text: str) -> list[int]:
    """The small whole numbers that a text spells out: "five", "十二"."""
    spelled = (
        rf"<(?:{'|'.join(_COUNTS)})>|[二三四五六七八九]?十[一二三四五六七八九]?|[{''.join(_HANZI)}]"
    )
    return [_number(words) for words in _compiled(spelled).findall(fold(text))]


def find_mentions(text: str) -> list[Mention]:
    """Every time that a text names, in order, with a year joined to the part of it beside it."""
    folded = fold(text)
    masked = _compiled(_NO_RANGE).sub(_mask, folded)
    matches = [(m, read) for pattern, read in _READERS for m in _compiled(pattern).finditer(masked)]
    mentions: list[Mention] = []
    for match, read in sorted(matches, key=lambda pair: (pair[0].start(), -pair[0].end())):
        if (mentions and match.start() < mentions[-1].end) or _is_other_word(match, text, folded):
            continue
        found = {name: part for name, part in match.groupdict().items() if part}
        mention = Mention(match.start(), match.end(), read(found | {"all": match[0]}))
        if mentions and (joined := _join(mentions[-1], mention, folded)):
            mentions[-1] = joined
        else:
            mentions.append(_qualify(mention, folded))
    return mentions


def _mask(match: re.Match[str]) -> str:
    # "2022..october" only looks like a file's name.
    words = match[0]
    return words if ".." in words else "\0" * len(words)


def _is_other_word(match: re.Match[str], text: str, folded: str) -> bool:
    """Whether "may" is the verb, or "Jan" a person: only the words around them can tell."""
    word, start, end = match[0], match.start(), match.end()
    if word not in ("may", "mar", "jan") or word == folded.strip():
        return False
    before, after = folded[max(0, start - 12) : start], folded[end : end + 12]
    if re.search(r"(?:\b(?:in|of|since|during|until|last|vs)\.? |\.\.|[-–])$", before):
        return False
    if re.match(r"\.?,? \d{4}|\.\.| ?[-–]| (?:vs|to|through|of|last year|this year)\b", after):
        return False
    return not (text[start:end] == "May" or re.search(r"\b(?:for|from) $", before))


def _qualify(mention: Mention, folded: str) -> Mention:
    """Take in the "last" of "last October" and the "this" of "this March"."""
    moment, start = mention.moment, mention.start
    word = re.search(r"\b(last|this) $", folded[max(0, start - 6) : start])
    if not (word and moment and moment.yearless):
        return mention
    moment = replace(moment, form="passed") if word[1] == "last" else replace(moment, back=0)
    return Mention(start - len(word[0]), mention.end, moment)


def _join(left: Mention, right: Mention, folded: str) -> Mention | None:
    """One mention for "Q3 of 2022" or "去年10月"; an unreadable one if either half is."""
    between = folded[left.end : right.start]
    if not re.fullmatch(r"(?:['’]s|[,.])? ?(?:of |in |的|-|/)?(?:the )? ?", between):
        return None
    if not (left.moment and right.moment):
        return Mention(left.start, right.end, None)
    for year, part in ((left.moment, right.moment), (right.moment, left.moment)):
        if year.unit == "year" and year.form in ("named", "ago") and part.yearless:
            return Mention(left.start, right.end, replace(part, year=year.year, back=year.back))
    # "The first half of March" and "3月第2周" count within something that is not a year.
    nested = left.moment.unit != right.moment.unit and between.strip() in ("", "of", "的")
    return Mention(left.start, right.end, None) if nested else None
