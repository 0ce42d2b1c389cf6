"""Quantities in a sentence, each with its unit and how precisely it is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

from agency_teams.research.reading.lexicon import phrases
from agency_teams.research.reading.units import Unit, unit_named

_ONES = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: n for n, word in enumerate(f"{_ONES} {_TEENS}".split(), 1)} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_CHINESE_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_CHINESE_POWERS = {"十": 10, "百": 100, "千": 1000}
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:[, ]\d{3})+(?:\.\d+)?)")
_CONTINENTAL = re.compile(r"\d{1,3}(?:(?:\.\d{3}){2,}|(?:\.\d{3})+,\d+)|\d+,\d+")
_RANGE = re.compile(r"\s?[-–—~至到]\s?| (?:or|to|and) ")
_LABEL = re.compile(
    r"(?:(?:\w\W{1,2}|\b[a-z])[A-Z][\w.]*"
    r"|(?i:\b(?:page|pp?\.|table|figure|fig\.|section|chapter|version|no\.|note"
    r"|step|phase|line|route|type|level|grade)))\s$|[第#\[]$|[A-Za-z]-$"
)
# "The top five" and "quarter four" say which, and not how many.
_PLACE = re.compile(r"(?i:\b(?:top|bottom|first|quarter|week|day|round|season|tier))[ -]$|[第前]$")
_NUMERAL = re.compile(rf"[\d一二两三四五六七八九十]|\b(?i:{'|'.join(_SPELLED)})\b")
_LONGEST_PREFIX = 40  # a sign and a currency's name
_COUNT = Unit("count", Decimal(1))
_SHORT_SCALES = {"m": 10**6, "b": 10**9}


@dataclass(frozen=True, slots=True)
class Amount:
    """`value` and `step`, its last written place, are in the dimension's own unit.

    `rounding` is the coarsest place that it may have been rounded to, and `digits` counts the
    significant ones. The dimension is a currency, `count`, or a base unit.
    """

    start: int
    end: int
    value: Decimal
    step: Decimal
    rounding: Decimal
    digits: int
    dimension: str
    hedge: str = ""
    zero: Decimal = Decimal(0)
    """What its scale adds to a level, though not to a change, as Fahrenheit's does."""

    @property
    def is_money(self) -> bool:
        return self.dimension.isupper() or self.dimension == "yen or yuan"

    def scaled(self, by: Decimal) -> "Amount":
        return replace(
            self, value=self.value * by, step=self.step * by, rounding=self.rounding * by
        )


@cache
def _pattern() -> re.Pattern[str]:
    hedge, scale, money, unit = (
        phrases(name).pattern for name in ("hedges", "scales", "currencies", "units")
    )
    ones, rest = (words.replace(" ", "|") for words in (_ONES, f"{_TEENS} {_TENS}"))
    return re.compile(
        rf"(?P<percent>百分之)?(?P<sign>(?<![\w%)])[-−])?(?:(?P<before>{money})\s?)?(?P<minus>(?<=\D)[−])?"
        r"(?:(?P<digits>(?:(?<=[A-Z]{3})|(?<![A-Za-z\d.]))\d{1,3}(?: \d{3})+(?![\d,.]\d|\d)"
        r"|(?:(?<=[A-Z]{3})|(?<![A-Za-z\d.]))\d+(?:[.,]\d+)*)"
        rf"|(?P<spelled>(?i:\b(?:(?:{rest})(?:-(?:{ones}))?|{ones})\b(?!-)))"
        r"|(?P<chinese>[一二两三四五六七八九十][零一二两三四五六七八九十百千]{0,7}))"
        rf"(?P<inner>[多余+])?(?:\s?(?!千[米克瓦])(?P<scale>{scale}))?(?P<outer>[多余])?"
        rf"(?:\s?(?P<after>{money})|[ -]?(?P<unit>{unit})|(?P<short>\s?[mM]\b|[bB]\b))?"
        rf"(?P<last>(?=[左以])(?:{hedge}))?"
    )


@cache
def _hedge_before() -> re.Pattern[str]:
    return re.compile(rf"({phrases('hedges').pattern})\s?[为有了]?$")


def find_amounts(text: str, *, cell: bool = False) -> list[Amount]:
    """Dates must be blanked out first. In a table's `cell`, a number needs no words around it."""
    found: list[Amount] = []
    for match in _matches(text):
        if (amount := _amount(match, text, cell)) is None:
            continue
        if found and _is_range(text, found[-1], amount):
            found[-1], amount = replace(found[-1], hedge="range"), replace(amount, hedge="range")
        found.append(amount)
    return found


def _matches(text: str) -> Iterator[re.Match[str]]:
    """The pattern is slow, so it is tried only near a numeral."""
    at = 0
    while numeral := _NUMERAL.search(text, at):
        if not (match := _pattern().search(text, max(at, numeral.start() - _LONGEST_PREFIX))):
            return
        yield match
        at = match.end()


def _is_range(text: str, low: Amount, high: Amount) -> bool:
    joint = _RANGE.fullmatch(text, low.end, high.start)
    if not joint or joint[0] not in (" to ", " and "):
        return bool(joint)
    before = text[max(0, low.start - 8) : low.start].lower()
    if joint[0] == " and ":
        return before.endswith("between ")
    return low.dimension in ("count", high.dimension) and not before.endswith("from ")


def _amount(match: re.Match[str], text: str, cell: bool) -> Amount | None:
    (start, end), money = match.span(), match["before"] or match["after"]
    marked = money or match["unit"] or match["scale"] or match["short"] or match["percent"]
    before, number = text[max(0, start - 30) : start], _number(match)
    if (
        number is None
        or re.match(r"[A-Za-z]|/\d", text[end : end + 2])
        or before.endswith("/")
        or (_PLACE.search(before) and not (money or match["scale"] or "%" in match[0]))
    ):
        return None
    if not match["digits"] and number == 1 and not match["scale"]:
        return None
    if not (marked or cell) and (match["chinese"] or not start or _LABEL.search(before)):
        counts = not start and re.match(r" [a-z]", text[end : end + 2])
        if not counts:
            return None
    unit = unit_named(phrases("units")[match["unit"]]) if match["unit"] else _COUNT
    dimension = unit.dimension
    size = unit.size * Decimal(phrases("scales")[match["scale"]] if match["scale"] else 1)
    if short := (match["short"] or "").strip().lower():
        # "5m users" and "$5m" are millions, but "5 m" and "5m long" are metres.
        counted = re.match(r" (?:[a-z]+s|people)\b", text[end : end + 30])
        if money or short == "b" or (counted and match["short"][0] != " "):
            size *= _SHORT_SCALES[short]
        else:
            dimension = "meter"
    if money:
        dimension = phrases("currencies")[match["after"] or money]
    lead = _hedge_before().search(before)
    hedge = match["inner"] or match["outer"] or match["last"] or (lead[1] if lead else "")
    _, digits, exponent = number.as_tuple()
    zeros = 0 if exponent else len(digits) - len("".join(map(str, digits)).rstrip("0"))
    step = Decimal(1).scaleb(int(exponent))
    return Amount(
        start - (len(lead[0]) if lead else 0),
        end,
        -number if match["sign"] or match["minus"] else number,
        step,
        step.scaleb(max(0, min(zeros, len(digits) - 2)) if number >= 1000 or hedge else 0),
        len(digits) - zeros,
        "percent" if match["percent"] else dimension,
        phrases("hedges")[hedge] if hedge else "",
        unit.zero,
    ).scaled(size)


def _number(match: re.Match[str]) -> Decimal | None:
    if spelled := match["spelled"]:
        return Decimal(sum(_SPELLED[word] for word in spelled.casefold().split("-")))
    if chinese := match["chinese"]:
        total = digit = 0
        for character in chinese:
            if power := _CHINESE_POWERS.get(character):
                total, digit = total + (digit or 1) * power, 0
            elif digit:
                return None
            else:
                digit = _CHINESE_DIGITS[character]
        return Decimal(total + digit)
    written = match["digits"]
    if _GROUPED.fullmatch(written):
        written = re.sub("[, ]", "", written)
    elif _CONTINENTAL.fullmatch(written):
        written = written.replace(".", "").replace(",", ".")
    plain = re.fullmatch(r"(?!0\d)\d{1,20}(?:\.\d{1,20})?", written)
    return Decimal(written) if plain else None


@cache
def _heading_unit() -> re.Pattern[str]:
    scale, money, unit = (phrases(name).pattern for name in ("scales", "currencies", "units"))
    return re.compile(
        rf"(?:(?P<scale>{scale})\s?(?:of )?)?(?P<money>{money})"
        rf"(?:,?\s?(?:in )?(?P<then>{scale}|[mMbB]\b))?"
        rf"|(?:(?<=[(（])|(?<=\bin ))(?=\S)(?P<size>{scale})?\s?"
        rf"(?P<unit>{unit}|m)?(?=[)）]|$)|(?P<percent>%)"
    )


def names_unit(heading: str) -> bool:
    return any(match[0] for match in _heading_unit().finditer(heading))


def with_heading(amount: Amount, heading: str) -> tuple[Amount, str]:
    """A cell's amount in the unit that a heading such as "Revenue ($m)" gives, and the rest."""
    found = next((match for match in _heading_unit().finditer(heading) if match[0]), None)
    if found is None:
        return amount, heading
    rest = f"{heading[: found.start()]} {heading[found.end() :]}"
    dimension, size = "count", Decimal(1)
    if scale := found["scale"] or found["then"] or found["size"]:
        size = Decimal(_SHORT_SCALES.get(scale.lower()) or phrases("scales")[scale])
    if found["money"]:
        dimension = phrases("currencies")[found["money"]]
    elif unit := found["unit"] or found["percent"]:
        dimension, factor, zero = unit_named(phrases("units")[unit] or "unclear 1")
        size, amount = size * factor, replace(amount, zero=zero)
    elif amount.is_money:
        dimension = amount.dimension
    if amount.dimension not in ("count", dimension) or amount.step > 1:
        return amount, rest
    return replace(amount.scaled(size), dimension=dimension), rest
