"""Dates as people write them, as SQL over `plain` text."""

from collections.abc import Iterable, Mapping

from agency_kit.tables.cells import looked_up
from agency_kit.tables.models import DateOrder
from agency_kit.tables.sql import literal, matches

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
ZONE = r" ?(?:Z|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|UTC|[A-Z]{1,3}T)(?: ?[\[(].*[\])])?"
_HALF = r"(?: ?[AaPp]\.?[Mm]\.?)?"
_TIME = (
    rf"(?:[T ,]*(?:at |[上下]午 ?)?(?:{_CLOCK}{_HALF}|\d\d?[时点]\d\d?分(?:\d\d?秒)?))?(?:{ZONE})?"
)
# Not \pL, which takes milliseconds to compile each time that it is used.
_LETTER = r"[A-Za-z\x{c0}-\x{1fff}]"
_WEEKDAY = rf"(?:{_LETTER}+\.?,? )?"
_WORD = rf"({_LETTER}{{3,}}|[一二三四五六七八九十]+月)\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th|er|\.)?"
_WEEKDAY_AFTER = r"(?: ?\(?(?:(?:星期|周)[一二三四五六日天]|[月火水木金土日](?:曜日)?)\)?)?"
_YEAR = r"(\d{4}|\d\d)"
_CENTURY = r"((?:19|20)\d\d)"

# Each form's pattern, and what its groups are: year, quarter, month, day, or the month's Name.
_WRITTEN = {
    "year first": (
        rf"(\d{{4}}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?) ?[日号일.]?{_WEEKDAY_AFTER}{_TIME}",
        "ymd",
    ),
    "numeric": (rf"{_WEEKDAY}(\d\d?)[-/.] ?(\d\d?)[-/.] ?{_YEAR}{_TIME}", ""),
    "day, name": (
        rf"{_WEEKDAY}{_DAY}[-/ ]*(?:de |of )?{_WORD}[-/ ,]*(?:de )?{_YEAR}{_TIME}",
        "dNy",
    ),
    "name, day": (rf"{_WEEKDAY}{_WORD}[-/ ]*{_DAY}[-/ ,]+{_YEAR}{_TIME}", "Ndy"),
    "year, name, day": (rf"{_CENTURY}[-/ ]{_WORD}[-/ ]{_DAY}{_TIME}", "yNd"),
    "name, year": (rf"{_WORD}[-/ ,]*(?:de )?{_CENTURY}", "Ny"),
    "name, short year": (rf"{_WORD}(?:[-/]| ?')(\d\d)", "Ny"),
    "year, name": (rf"{_CENTURY}[-/ 年]*{_WORD}", "yN"),
    "year, month": (rf"{_CENTURY} ?[-/年M] ?(\d\d?) ?(?:月份?)?", "ym"),
    "month, year": (rf"(\d\d?)[-/]{_CENTURY}", "my"),
    "year, quarter": (rf"{_CENTURY}(?:[-/ 年]*[Qq]|年第?)([1-4一二三四])(?:季度?)?", "yq"),
    "quarter, year": (rf"[Qq]([1-4])[-/ ]*{_CENTURY}", "qy"),
}
# These could as well be amounts, so they count only in a column that is named as a date.
_NUMERIC = {
    "compact": (rf"{_CENTURY}(\d\d)(\d\d)(?:\.0|[0-2]\d[0-5]\d[0-5]\d)?", "ymd"),
    "compact month": (rf"{_CENTURY}\.?(\d\d)", "ym"),
    "month.year": (rf"(\d\d)\.{_CENTURY}", "my"),
}
_COUNTED = {
    "serial": (
        r"[2-6]\d{4}([.,]\d+)?",
        "TIMESTAMP '1899-12-30' + to_seconds(round(replace({}, ',', '.')::DOUBLE * 86400))",
    ),
    "unix seconds": (r"1\d{9}(\.\d+)?", "make_timestamp(({}::DOUBLE * 1e6)::BIGINT)"),
    "unix milliseconds": (r"1\d{12}", "epoch_ms({}::BIGINT)"),
}
_PATTERNS = {name: form[0] for name, form in (_WRITTEN | _NUMERIC | _COUNTED).items()}
_ORDERS: dict[DateOrder, str] = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}
_IN_UTC = rf".*{_CLOCK}{_HALF} ?(?:Z|UTC|GMT)|1\d{{9}}(?:\.\d+)?|1\d{{12}}"

ORDERS = tuple(_ORDERS)
QUARTERS = {name for name, (_, parts) in _WRITTEN.items() if "q" in parts}
QUICK_FORMS = {"iso": "try_cast({} AS TIMESTAMP)"} | {
    day + clock: f"try_strptime({{}}, '{day}{clock}')"
    for day in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y年%m月%d日")
    for clock in ("", " %H:%M", " %H:%M:%S")
}
"""Cheap readings. One is used only where it agrees with `timestamp` on every cell."""


def form_of(text: str, named_as_date: str) -> str:
    """The name of the form that it has, or NULL."""
    cases = (
        f"WHEN {'true' if name in _WRITTEN else named_as_date} AND {matches(text, pattern)} "
        f"THEN {literal(name)}"
        for name, pattern in _PATTERNS.items()
    )
    return f"CASE {' '.join(cases)} END"


def written(text: str) -> str:
    """Whether it has a form that no number has."""
    return matches(text, "|".join(pattern for pattern, _ in _WRITTEN.values()))


def month_word(text: str, form: str) -> str:
    """The word that stands where the form has the month's name."""
    cases = (
        f"WHEN {literal(name)} THEN {_part(text, pattern, parts, 'N')}"
        for name, (pattern, parts) in _WRITTEN.items()
        if "N" in parts
    )
    return f"CASE {form} {' '.join(cases)} END"


def timestamp(
    text: str, forms: Iterable[str], order: DateOrder | None, months: Mapping[str, str]
) -> str:
    """The date and time as written, whatever zone follows; NULL when there is no such day."""
    cases = []
    for name in filter(set(forms).__contains__, _PATTERNS):
        if name in _COUNTED:
            value = _COUNTED[name][1].format(text)
        else:
            pattern, parts = (_WRITTEN | _NUMERIC)[name]
            value = _day(text, pattern, parts or _ORDERS[order or "day-first"], months)
            value += f" + {_time(text)}" if pattern.endswith(_TIME) else "::TIMESTAMP"
        cases.append(f"WHEN {matches(text, _PATTERNS[name])} THEN {value}")
    return f"CASE {' '.join(cases)} END" if cases else "NULL::TIMESTAMP"


def moved(time: str, text: str, zone: str, stored_in: str | None) -> str:
    """`time`, as written in `text`, on the clocks of `zone`.

    A time with no offset is in `stored_in`, or else stays as it is. So does one with an
    abbreviation such as CST, which several zones share.
    """
    offset = rf"{_CLOCK}{_HALF} ?(?:UTC|GMT)?([-+])(\d\d?)(?::?(\d\d))?(?: .*|\[.*)?$"
    sign, hours, minutes = (f"regexp_extract({text}, {literal(offset)}, {n})" for n in (1, 2, 3))
    shift = f"to_minutes(({sign} || {hours})::INTEGER * 60 + ({sign} || '0' || {minutes})::INTEGER)"
    return f"""CASE
        WHEN {hours} <> '' THEN {converted(f"({time} - {shift})", "UTC", zone)}
        WHEN {matches(text, _IN_UTC)} THEN {converted(time, "UTC", zone)}
        ELSE {converted(time, stored_in, zone)} END"""


def converted(time: str, origin: str | None, zone: str) -> str:
    if origin in (None, zone):
        return time
    return f"timezone({literal(zone)}, timezone({literal(origin)}, {time}))"


def _part(text: str, pattern: str, parts: str, part: str) -> str:
    return f"regexp_extract({text}, {literal(f'^{pattern}$')}, {parts.index(part) + 1})"


def _day(text: str, pattern: str, parts: str, months: Mapping[str, str]) -> str:
    year = _part(text, pattern, parts, "y")
    century = f"CASE WHEN length({year}) > 2 THEN '' WHEN {year} < '69' THEN '20' ELSE '19' END"
    if "N" in parts:
        month = looked_up(_part(text, pattern, parts, "N"), months) if months else "NULL"
    elif "q" in parts:
        quarter = f"translate({_part(text, pattern, parts, 'q')}, '一二三四', '1234')"
        month = f"(try_cast({quarter} AS INTEGER) * 3 - 2)"
    else:
        month = _part(text, pattern, parts, "m")
    day = _part(text, pattern, parts, "d") if "d" in parts else "'1'"
    return f"try_cast({century} || {year} || '-' || {month} || '-' || {day} AS DATE)"


def _time(text: str) -> str:
    clock = f"coalesce(try_cast(regexp_extract({text}, {literal(_CLOCK)}) AS TIME), TIME '0:00')"
    shift = f"""CASE
        WHEN regexp_matches({text}, '\\d ?[Pp]\\.?[Mm]|下午') AND hour({clock}) < 12 THEN 12
        WHEN regexp_matches({text}, '\\d ?[Aa]\\.?[Mm]|上午') AND hour({clock}) = 12 THEN -12
        ELSE 0 END"""
    return f"({clock} + to_hours({shift}))"
