"""Numbers as people write them, as SQL over `plain` text."""

import re

from agency_kit.tables.models import DecimalMark
from agency_kit.tables.sql import literal, matches

MOST_PLACES = 9
PLAIN = r"-?\d+(\.\d+)?"
LOOKS_GROUPED = r"-?[1-9]\d{0,2}\.\d{3}"

CURRENCY = (
    r"[A-Z]{0,3}[$¢-¥₠-₿฿＄￡￥]|USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|NZD|BRL|INR|MXN|SEK|NOK|DKK|PLN|CZK|HUF"
    r"|RUB|TRY|ZAR|KRW|HKD|SGD|TWD|AED|SAR|THB|IDR|MYR|PHP|VND|[Kk]r\.?|Fr\.|Rs\.?|Rp|zł|Kč"
)
_MEASURES = r"美?元|円|원|%|(?i:kg|g|t|lbs?|oz|l|ml|m[²³23]|km|kwh|pcs|units?)|[件个台吨箱瓶]|公斤"
UNIT = f"{CURRENCY}|{_MEASURES}|[万亿]元?"
_EXPONENT = r"[eE][-+]?\d{1,2}"
# The groups are: unit before, digits, exponent, unit after. △ is the minus of Japanese accounts.
_FRAME = (
    rf"""(?:'|=")?[-+(△]? *({CURRENCY})? *[-+(△]? *(BODY)({_EXPONENT}|万|亿)?(?:[.,]-)?"""
    rf""" *\)? *({CURRENCY}|{_MEASURES})? *[-)"]?"""
)
_ANY = "^" + _FRAME.replace("BODY", r"[\d.,' ]*\d\.?") + "$"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}

QUICK_FORMS = {
    "plain": "{}",
    "grouped": "replace({}, ',', '')",
    "dollars": "replace(replace({}, ',', ''), '$', '')",
    "decimal comma": "replace(replace({}, '.', ''), ',', '.')",
}
"""Cheap readings. One is used only where it agrees with `number_text` on every cell."""


def unmistakable(number: str) -> str:
    """A number known to have a decimal point, written so that 1.234 cannot mean 1234."""
    return number + "0" if re.fullmatch(LOOKS_GROUPED, number) else number


def fits(text: str, mark: DecimalMark) -> str:
    """Whether it is a number with this decimal mark. Groups of two are Indian."""
    point, group = _MARKS[mark]
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{2,3}})*[{group} ']\d{{3}}"
    if mark == "comma":
        grouped = grouped.replace("{2,3}", "{3}")
    fraction = rf"(?:[{point}]\d+)?"
    bare = rf"\d+{fraction}|[{point}]\d+" + (r"|\d+\." if mark == "point" else "")
    # Nobody groups the digits before an exponent, so 2.012E+03 has a point.
    with_groups = _FRAME.replace("BODY", grouped + fraction).replace(_EXPONENT + "|", "")
    return matches(text, f"{_FRAME.replace('BODY', bare)}|{with_groups}")


def number_text(text: str, mark: DecimalMark) -> str:
    """`-1234.5` for `($1,234.50)`, else NULL. `mark` only decides what fits both marks."""
    sign = f"if(regexp_matches({text}, '^[^0-9]*[-(△]|[^.,]-$'), '-', '')"
    exponent = f"replace(replace({_group(text, 3)}, '万', 'e4'), '亿', 'e8')"
    cases = (
        f"WHEN {fits(text, m)} THEN "
        f"replace(regexp_replace({_group(text, 2)}, '[^0-9{_MARKS[m][0]}]', '', 'g'), ',', '.')"
        for m in sorted(_MARKS, key=lambda other: other != mark)
    )
    return f"({sign} || CASE {' '.join(cases)} END || {exponent})"


def unit(text: str) -> str:
    return f"nullif({_group(text, 1)} || {_group(text, 4)}, '')"


def _group(text: str, number: int) -> str:
    return f"regexp_extract({text}, {literal(_ANY)}, {number})"
