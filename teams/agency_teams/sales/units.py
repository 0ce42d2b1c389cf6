"""What a measure is called and counted in. A unit that the file does not show is never assumed."""

import re
from collections.abc import Callable

from agency import InputError
from agency_kit.facts import Condition, Language, Measure
from agency_kit.tables import Ask, CleanTable
from agency_teams.sales import vocabulary as words
from agency_teams.sales.vocabulary import Words

_SIGNS = {"R$": "BRL", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR", "￥": "¥", "元": "CNY"}
_NAMES = {
    "EUR": Words("eur euro 欧元"),
    "GBP": Words("gbp sterling 英镑"),
    "JPY": Words("jpy yen 日元 円"),
    "HKD": Words("hkd 港元 港币"),
    "BRL": Words("brl reais"),
    "INR": Words("inr rupee"),
    **{code: Words(code.lower()) for code in ("CAD", "AUD", "NZD", "SGD", "CHF", "SEK", "NOK")},
    **{code: Words(code.lower()) for code in ("DKK", "PLN", "MXN", "ZAR", "KRW", "IDR", "AED")},
    "USD": Words("usd dollar 美元"),
    "CNY": Words("cny rmb yuan 人民币 元"),
}
_SIGN = re.compile(r"[A-Z]{0,2}\$|[€£¥￥₹₩₽₺]")
_SCALED = re.compile(
    r"000|百?[千万萬亿]|thousand|million|billion|lakh|crore|(?<=[(（])分(?=[)）])"
    r"|\b(?:[km]|mn|bn|mio|tsd|mil|[kmt]eur|[km]usd|(?<!per )cents?|pence|centavos|micros|minor)\b",
    re.IGNORECASE,
)
_PHYSICAL = Words(
    "kg g t ton tonne lb l liter litre gallon m3 m2 kwh mwh bbl 吨 件 台 升 箱 斤 立方米"
)
_TELLING = Words("revenue turnover gmv net gross income spend spent paid")
_BRACKETS = re.compile(r"[(\[（]\s*(?:in )?([^()\[\]（）]+?)\s*[)\]）]")
_LONGEST_UNIT = 30


def describe(
    factors: tuple[str, ...], table: CleanTable, language: Language, unit: str | None = None
) -> Measure:
    """`unit` is what the user, or a column of currencies or units, says that it is."""
    if not factors:
        return Measure(columns=(), label="笔数" if language == "zh" else "Rows")
    if unit and len(unit) > _LONGEST_UNIT:
        raise InputError(
            f"A unit has at most {_LONGEST_UNIT} characters. Give one such as GBP or kg."
        )
    shown = [_given(unit)] if unit else [_shown(name, table) for name in reversed(factors)]
    currency, suffix = next(
        filter(any, shown if unit or len(factors) == 1 else shown[:1]), ("", "")
    )
    # "USD" beside "amount_cents" says which cents they are.
    if currency and unit and (scale := _scale(factors[-1])):
        currency, suffix = "", scale if _currency(scale) else f"{scale} {currency}"
    label = _label(factors, language, money=bool(currency))
    return Measure(columns=factors, label=label, currency=currency, unit=suffix)


def of_metric(measure: Measure, kind: Condition) -> Measure:
    """A column of values that is kept to the rows of "Cost" is called that, and not "Sales"."""
    name = kind.values[0] or ""
    if kind.column not in words.METRIC or name in words.ACTUAL:
        return measure
    # A digit in a label would not pass the audit.
    return measure.model_copy(update={"label": re.sub(r"\d", "", name).strip() or measure.label})


def _label(factors: tuple[str, ...], language: Language, *, money: bool) -> str:
    """The word for sales, for a plain total of takings; another measure keeps its column's name."""
    sales = "销售额" if language == "zh" else "Sales"
    if len(factors) > 1:
        return sales if any(name in words.PRICE for name in factors) else " × ".join(factors)
    name = _BRACKETS.sub("", factors[0]).strip() or factors[0]
    others = (words.QUANTITY, words.COST, words.PROFIT, words.NOT_SALES, words.DISCOUNT, _TELLING)
    takings = (name in words.SALES or name in words.AMOUNT) and not any(name in o for o in others)
    if takings and language == "en":
        return sales
    # 销售额 means money, which a bare "Sales" or "VENDAS" need not be.
    if takings and name.isascii():
        return sales if money or name in words.AMOUNT else "销售"
    if language == "zh" and words.MONEY.is_all_of(name) and name.isascii():
        return "销售收入"
    if name.isascii() and (name.islower() or (name.isupper() and len(name) > 4)):
        return name.replace("_", " ").capitalize()
    return name


def _given(unit: str) -> tuple[str, str]:
    """A currency and a unit, of which one is empty."""
    if _SCALED.search(unit):
        return "", unit
    currency = _currency(unit) or (unit if re.fullmatch("[A-Z]{3}", unit) else "")
    return (currency, "") if currency and unit not in _PHYSICAL else ("", unit)


def _currency(text: str) -> str:
    named = next((code for code, names in _NAMES.items() if text in names), "")
    sign = _SIGN.search(text)
    return named or (_SIGNS.get(sign[0], sign[0]) if sign else "")


def _shown(name: str, table: CleanTable) -> tuple[str, str]:
    in_cells = next(column.units for column in table.columns if column.name == name)
    units = {_given(unit) for unit in in_cells}
    if {("$", ""), ("USD", "")} == units or {("¥", ""), ("CNY", "")} == units:
        return max(units)
    if len(units) > 1:
        raise InputError(
            f'"{name}" mixes {" and ".join(in_cells)}, which cannot be added up. Convert it to one '
            "of them, or put each row's currency in a column called Currency."
        )
    if (bracket := _BRACKETS.search(name)) and bracket[1] in _PHYSICAL:
        return "", bracket[1]
    if scale := _scale(name):
        return "", scale
    return units.pop() if units else (_currency(name), "")


def _scale(name: str) -> str:
    """The unit in a column's name, if it is a multiple or a part of a currency."""
    if (bracket := _BRACKETS.search(name)) and _SCALED.search(bracket[0]):
        return bracket[1]
    scale = _SCALED.search(re.sub("_|(?<=[a-z])(?=Cents)", " ", name))
    return f"{scale[0]} {_currency(name)}".strip().replace(" CNY", "元") if scale else ""


def single_unit(
    factors: tuple[str, ...],
    table: CleanTable,
    values_of: Callable[[str], list[str | None]],
    given: str | None,
    ask: Ask,
) -> tuple[str | None, Condition | None]:
    """The unit that a column of currencies gives, and a filter if the column has several."""
    counted = len(factors) == 1 and factors[0] in words.QUANTITY
    named = any(_currency(factor) for factor in factors)
    columns = [c.name for c in table.columns if c.type == "text" and c.name in words.CURRENCY]
    if counted:
        columns = [
            c.name for c in table.columns if c.type == "text" and words.UNIT.is_all_of(c.name)
        ]
    if not factors or named or not columns:
        if given:
            raise InputError(
                "The measure has no column of currencies. Name its unit with -p unit=."
            )
        return None, None
    values = values_of(columns[0])
    found = [value for value in values if value]
    whole = all(c.type == "integer" for c in table.columns if c.name in factors)

    def stated(value: str) -> str | None:
        """Payment services give whole numbers beside "usd", and mean cents."""
        return None if whole and value.islower() and not (counted or _scale(factors[-1])) else value

    if len(found) < 2 and not given:
        return (stated(found[0]) if found else None), None
    chosen = given or ask(
        "currency",
        f'"{columns[0]}" has {", ".join(found[:12])}, which cannot be added up. '
        "Which one should the report cover?",
        found[:50],
    )
    for value in found:
        if value.casefold() == chosen.casefold():
            return stated(value), Condition(column=columns[0], values=(value,))
    raise InputError(f'"{columns[0]}" has no "{chosen}". Choose from: {", ".join(found[:12])}.')
