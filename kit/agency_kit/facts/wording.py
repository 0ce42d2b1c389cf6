"""Numbers and periods as people write them, in English and Chinese."""

from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal

from agency.periods import MONTHS
from agency_kit.facts.definitions import Measure
from agency_kit.phrases import Language
from agency_kit.spans import Span

# A currency's sign, and its name in Chinese.
_CURRENCIES = {
    "USD": ("$", "美元"),
    "EUR": ("€", "欧元"),
    "GBP": ("£", "英镑"),
    "CNY": ("¥", "元"),
    "JPY": ("¥", "日元"),
    "INR": ("₹", "卢比"),
    "BRL": ("R$", "雷亚尔"),
}
_SCALES = {"en": ((12, "T"), (9, "B"), (6, "M"), (3, "K")), "zh": ((8, "亿"), (4, "万"))}
_WIDE = Context(prec=60, rounding=ROUND_HALF_UP)


def rounded(number: Decimal, places: int) -> Decimal:
    return _WIDE.quantize(number, Decimal(1).scaleb(-places)) or Decimal(0).scaleb(-places)


def percent(number: Decimal, *, signed: bool = False) -> str:
    """A change too small for one decimal place gets two, so that it keeps its direction."""
    size = rounded(abs(number), 1 if abs(number) >= Decimal("0.05") or not number else 2)
    return f"{_sign(number, signed)}{size:,f}%"


def amount(
    number: Decimal,
    measure: Measure,
    language: Language,
    *,
    signed: bool = False,
    short_from: int | None = None,
    trim: bool = False,
    scale: str = "",
) -> str:
    """From `short_from` up it is written as 6.84M or 684.19万. `trim` drops trailing zeros.

    With a `scale`, the number is in that scale already, and keeps the places that it has.
    """
    size = abs(number)
    places = 0 if size >= 100 or size == size.to_integral_value() else 2
    if 0 < size < Decimal("0.1"):
        places = 1 - size.adjusted()
    if scale:
        places = len(f"{size:f}".partition(".")[2])
    # A unit may hold a scale of its own, such as "thousand tonnes".
    if short_from is not None and size >= short_from and not measure.unit:
        for power, name in _SCALES[language]:
            if size >= 10**power:
                size, scale, places = size.scaleb(-power), name, 2
                break
    digits = f"{size.normalize():,f}" if trim else f"{rounded(size, places):,f}"
    before, after = _CURRENCIES.get(measure.currency, (measure.currency, ""))
    if language == "zh" and after:
        before = ""
    else:
        after = f" {measure.unit}" if measure.unit[:1].isascii() and measure.unit else measure.unit
        before += " " * before[-1:].isalpha()
    return f"{_sign(number, signed)}{before}{digits}{scale}{after}"


def currency_sign(currency: str) -> str:
    return _CURRENCIES[currency][0] if currency in _CURRENCIES else currency and f"{currency} "


def _sign(number: Decimal, signed: bool) -> str:
    return "-" if number < 0 else "+" * (signed and number > 0)


def month_name(month: int, language: Language, *, short: bool = False) -> str:
    return f"{month}月" if language == "zh" else MONTHS[month - 1][: 3 if short else None]


def period_code(span: Span) -> str:
    """As `-p period` takes it: 2022, 2022-Q3, 2022-10, 2022-W43 or FROM..TO."""
    start = span.start
    match span.grain:
        case "year":
            return str(start.year)
        case "quarter":
            return f"{start.year}-Q{span.end.month // 3}"
        case "month":
            return f"{start:%Y-%m}"
        case "week":
            return f"{start:%G-W%V}"
    return f"{start}..{span.end}"


def period_name(span: Span, language: Language, *, short: bool = False) -> str:
    start, end = span
    chinese = language == "zh"
    match span.grain:
        case "year":
            return f"{start.year}年" if chinese else str(start.year)
        case "quarter" if chinese:
            return f"{start.year}年第{'一二三四'[start.month // 3]}季度"
        case "quarter":
            return f"Q{end.month // 3} {start.year}"
        case "week":
            year, week, _ = start.isocalendar()
            if chinese:
                return f"{year}年第{week}周"
            return period_code(span) if short else f"week {week} of {year}"
    first, last = (_date_parts(day, language, short, not span.months) for day in span)
    shared = 0
    while shared < len(first) and first[shared] == last[shared]:
        shared += 1
    if chinese:
        return "".join(first) + ("至" + "".join(last[shared:]) if first != last else "")
    opening = " ".join(reversed(first[shared:]))
    joint = " to " if " " in opening else "–" * bool(opening)
    return opening + joint + " ".join(reversed(last))


def _date_parts(day: date, language: Language, short: bool, with_day: bool) -> list[str]:
    year, number = ("年", "日") if language == "zh" else ("", "")
    parts = [f"{day.year}{year}", month_name(day.month, language, short=short)]
    return [*parts, f"{day.day}{number}"] if with_day else parts
