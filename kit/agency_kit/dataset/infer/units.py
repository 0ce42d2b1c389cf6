"""What a measure is counted in. A unit that the data does not show is never assumed."""

import re

from agency_kit.dataset import words
from agency_kit.dataset.profile import Column
from agency_kit.texts import texts

_SIGN = re.compile(r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺]")
_BRACKETS = re.compile(r"[(\[（]\s*(?:in )?([^()\[\]（）]+?)\s*[)\]）]")


def currency_of(text: str) -> str:
    """The code of one that it names or has the sign of. `$` and `¥` stay signs."""
    folded, known = words.fold(text), texts(__file__, "currencies.toml")
    for code, names in known.items():
        for name in (code.lower(), *names):
            whole = name.isascii() and name.isalpha()
            if re.search(rf"\b{name}s?\b", folded) if whole else name in text:
                return code
    return sign[0].replace("￥", "¥") if (sign := _SIGN.search(text)) else ""


def currency_in(column: Column) -> str:
    return next(filter(None, map(currency_of, (*column.units, column.name))), "")


def currency_column(amount: Column) -> Column | None:
    """The column that names this amount's currency: the one whose name is most like its own."""
    if currency_of(amount.name):
        return None
    own = set(words.fold(amount.name).split())
    for table in (amount.table, *amount.table.ancestors()[:2]):
        found = [c for c in table.columns if c.type == "text" and c.filled]
        found = [c for c in found if words.says(c.name, "currency") and c.distinct <= 200]
        rests = {column: set(words.without(column.name, "currency").split()) for column in found}
        if words.says(amount.name, "converted"):
            found = [column for column in found if rests[column] & own]
        if found:
            return max(found, key=lambda c: (len(rests[c] & own), -len(rests[c])))
    return None


def mixed_units(column: Column) -> list[str]:
    units = {currency_of(unit) or unit.casefold() for unit in column.units}
    return [] if units in ({"$", "USD"}, {"¥", "CNY"}) or len(units) < 2 else list(column.units)


def unit_of(column: Column, stated: str = "") -> str | None:
    """`stated` is what a column of currencies or units says."""
    name = column.name
    bracket = _BRACKETS.search(name)
    if bracket and words.says(bracket[1], "physical", "scaled") and not words.says(name, "rate"):
        scaled = not currency_of(bracket[1]) and words.says(bracket[1], "scaled")
        return f"{bracket[1]} {currency_of(stated)}".strip() if scaled else bracket[1]
    currency = currency_of(stated) or (stated.upper() if len(stated) == 3 else "")
    currency = currency_in(column) or currency
    spoken = words.fold(name).replace("per cent", "")
    if scale := next(
        (w for w in spoken.split()[1:] if len(w) > 1 and words.is_just(w, "scaled")), ""
    ):
        return f"{scale} {currency}".strip()
    # Payment services give whole numbers beside "usd", and mean cents.
    if stated.islower() and currency and column.type == "integer":
        return None
    return currency or stated or next(iter(column.units), None)


def without_unit(name: str) -> str:
    return _BRACKETS.sub("", name).strip() or name
