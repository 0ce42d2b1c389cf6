"""What each column holds, by its own values and name. Evidence between columns may overrule it."""

import re

from agency_kit.dataset import words
from agency_kit.dataset.models import Role
from agency_kit.dataset.profile import Column, Profile
from agency_kit.tables import month_number

MONEY = ("sales", "amount")
ADDS_UP = (
    *MONEY, "quantity", "count", "profit", "cost", "discount", "tax", "shipping", "fee", "refund",
    "owed", "pay", "planned", "duration", "level", "unknown",
)  # fmt: skip
AVERAGED = ("price", "unit_cost", "discount_rate", "rate", "attribute")
NUMBERS = (*ADDS_UP, *AVERAGED, "running", "derived")
DIMENSION_ROLES = ("place", "category", "product", "channel", "customer", "person")
CALENDAR = ("year", "quarter", "month", "week", "day", "weekday")

_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?")
_FEW = 12
_MOST_LABEL = 120


def classify(table: Profile, proposed: dict[str, str]) -> None:
    keys = table.source.references.values()
    referring = {name for key in keys if len(key) == 1 for name in key}
    for column in table.columns:
        column.kind = "identifier" if column.name in referring else _kind(column)
        wish = proposed.get(f"{table.name}.{column.name}", "")
        # A proposal only fills a gap, and only with what the values allow.
        if column.kind == "unknown" and wish in (*NUMBERS, "identifier", "category"):
            whole = column.type == "integer" or wish in NUMBERS
            column.kind = wish if whole else column.kind


def role_of(column: Column) -> Role:
    if column.kind in NUMBERS:
        return "measure" if column.kind in ADDS_UP else "attribute"
    roles: dict[str, Role] = {
        "identifier": "identifier",
        "time": "time",
        "personal": "personal",
        "text": "text",
        "clock": "text",
        "empty": "text",
    }
    return roles.get(column.kind, "category")


def is_yes(value: object) -> bool:
    return words.is_just(str(value), "yes")


def _kind(column: Column) -> str:
    name = column.name
    if not column.filled:
        return "time" if column.is_time else "empty"
    if column.is_time:
        return "personal" if words.says(name, "birth") else "time"
    if _is_flag(column):
        return "flag"
    if _is_calendar(column):
        return "calendar"
    return _number_kind(column) if column.is_number else _text_kind(column)


def _is_flag(column: Column) -> bool:
    if column.type == "boolean":
        return True
    if column.distinct > 2 or (column.is_number and number_named(column.name) in ADDS_UP[:-1]):
        return column.distinct <= 2 and _is_marked(column)
    answers = all(words.is_just(str(value), "yes", "no") for value in column.counts)
    signed = column.is_number and column.least < 0
    sure = (
        column.distinct == 2 or not column.is_number or words.says(column.name, "never", "struck")
    )
    return answers and sure and not signed and not words.ends_with(column.name, "code")


def _is_marked(column: Column) -> bool:
    """Such as `is_refund` or `returned`, with noughts and ones."""
    named = words.is_just(words.without(column.name, "mark"), "struck", "returned")
    return set(column.counts) <= {0, 1} and (named or words.fold(column.name).startswith("is "))


def _is_calendar(column: Column) -> bool:
    if column.type == "text" and column.distinct <= 13 and all(map(month_number, column.counts)):
        return column.distinct > 2 or words.says(column.name, "month")
    return bool(calendar_part(column)) or (
        words.ends_with(column.name, "weekday") and column.distinct <= 24
    )


def calendar_part(column: Column) -> str:
    """`year`, `quarter`, `month`, `week` or `day`, if its name and its values both say so."""
    name = words.without(column.name, "code", "label") or column.name
    if column.type not in ("integer", "text") or column.distinct > 300 or not column.filled:
        return ""
    if words.says(name, "weekday") or words.fold(name).endswith(("days", "years", "months")):
        return ""
    limits = {"year": 2199, "quarter": 4, "month": 12, "week": 53, "day": 31}
    for part, most in limits.items():
        if words.says(name, part) and number_named(name) not in ("quantity", "count", "price"):
            numbers = [part_number(value, part) for value in column.counts]
            fitting = [n for n in numbers if n and (1901 if part == "year" else 1) <= n <= most]
            if len(fitting) > (0.75 if column.type == "text" else 0.999) * len(numbers):
                return part
    return ""


def part_number(value: object, part: str) -> int | None:
    """Of `Q3`, `FY2024`, `2024年` or `March`."""
    if found := re.fullmatch(r"[^\d-]{0,8}(\d{1,4})\D{0,3}", str(value)):
        return int(found[1])
    return month_number(str(value)) if part == "month" else None


def _text_kind(column: Column) -> str:
    name, common = column.name, [value for value, _ in column.counts.most_common(200)]
    varied = column.distinct > max(50, column.filled / 20)
    if all(_CLOCK.fullmatch(value) for value in common):
        return "clock"
    if words.says(name, "personal") and not (words.says(name, "place") and not varied):
        return "personal" if varied or not words.ends_with(name, "kind", "state") else "category"
    if 2 * sum("@" in value or "://" in value for value in common) > len(common):
        return "personal"
    if words.says(name, "remark") or 2 * sum(len(v) > _MOST_LABEL for v in common) > len(common):
        return "text"
    numbered = all(re.search(r"\d\d", value) and " " not in value for value in common)
    coded = column.coded and (varied or any(re.search(r"\d", value) for value in common))
    if coded or words.ends_with(name, "code") or (numbered and column.distinct > _FEW):
        return "identifier"
    return "category"


def _number_kind(column: Column) -> str:
    name, named = column.name, number_named(column.name)
    if "%" in column.units:
        return "discount_rate" if named == "discount" else "rate"
    if column.type == "integer" and not column.units:
        measured = words.ends_with(name, "amount", "price", "quantity", "count", "cost", "level")
        leads = _starts_as_code(name)
        if (column.coded and not measured) or leads or words.ends_with(name, "code"):
            return "identifier"
        if words.says(name, "personal"):
            return "personal"
        plural = words.fold(name).endswith("s") and not words.ends_with(name, "state")
        if (words.ends_with(name, "coded", "state", *DIMENSION_ROLES) and not plural) and (
            named in ("unknown", "sales") or words.ends_with(name, "state", "kind")
        ):
            return "category" if column.distinct <= _FEW else "identifier"
        unnamed = named == "unknown" and (_counts_rows(column) or _has_fixed_length(column))
        if unnamed or name == "Column 1":
            return "identifier"
    if named == "discount":
        return "discount_rate" if _is_percentage(column) else named
    if named == "profit" and words.ends_with(name, "margin"):
        beside = any(words.ends_with(other.name, "profit") for other in column.table.columns)
        return "rate" if beside or abs(column.median) <= 1 else named
    return named


def _starts_as_code(name: str) -> bool:
    """As `id_order` and "Número de orden" do, but not "Number of orders"."""
    first, _, rest = words.fold(name).partition(" ")
    about = words.without(rest, "padding")
    one = not about.endswith("s") and words.is_just(about, "order", "sale", *DIMENSION_ROLES)
    return bool(rest) and (words.is_just(first, "id") or (words.is_just(first, "code") and one))


def _has_fixed_length(column: Column) -> bool:
    """As a tax or account number has, and amounts that vary do not."""
    length = len(str(column.least))
    return column.distinct > 30 and length >= 8 and length == len(str(column.most))


def _counts_rows(column: Column) -> bool:
    """Such as the row numbers that R and pandas write first."""
    dense = column.most - column.least < 1.5 * column.table.rows
    first = column is column.table.columns[0] and column.distinct > 2
    return column.distinct == len(column.values) and dense and (first or column.distinct > 50)


def _is_percentage(column: Column) -> bool:
    if words.says(column.name, "rate") or words.fold(column.name).endswith(" rate"):
        return True
    if words.says(column.name, "amount") or column.units or column.least < 0:
        return False
    steps = column.distinct <= _FEW and all(value % 5 == 0 for value in column.counts)
    return column.most <= 1 or (column.most <= 90 and steps)


def number_named(name: str) -> str:
    """The kind of number that a name stands for."""
    if words.says(name, "tax_basis") and words.says(name, "sales", "amount", "price"):
        name = words.without(name, "tax", "discount", "refund", "shipping") + " amount" * (
            not words.says(words.without(name, "tax"), "sales", "amount", "price")
        )
    name = re.sub(r"\d+([.,]\d+)? ?%", "", name)  # "Tax 5%" is an amount.
    folded = words.fold(name)
    if kind := words.first_said(name, "running", "derived"):
        return kind
    if words.says(name, "discount") and not folded.startswith("discounted"):
        return "price" if words.ends_with(name, "price") and "rate" not in folded else "discount"
    if words.says(name, "rate"):
        return "rate"
    if words.says(name, "planned") and not words.says(name, "actual", "price"):
        return "planned"
    if kind := words.first_said(name, "attribute", "level"):
        return kind if not words.says(name, "price", "cost") else "unit_cost"
    if words.says(name, "profit", "margin"):
        return "profit"
    per_unit = words.says(name, "price") or folded.startswith("unit ")
    if words.says(name, "cost") and not words.says(name, "shipping"):
        return "unit_cost" if per_unit and not words.says(name, "line_total") else "cost"
    if folded.endswith(" rate") and not folded.startswith(("unit", "daily", "hourly", "item")):
        return "rate"
    if kind := words.first_said(name, "tax", "shipping", "fee", "refund", "owed", "pay"):
        return "count" if words.says(name, "quantity", "count", "duration") else kind
    if words.says(name, "price"):
        return "amount" if words.says(name, "line_total") and " per " not in folded else "price"
    if "unit" in folded.split() and words.says(words.without(name, "line_total"), "amount"):
        return "price"
    if words.says(name, "quantity") and not words.ends_with(name, "amount"):
        return "quantity"
    rest = words.without(name, "line_total")
    if words.says(name, "count") or words.is_just(rest, "counted"):
        return "count"
    if words.ends_with(name, "duration") and not words.says(name, "sales", "amount"):
        return "duration"
    if words.is_just(name, "gross", "net"):
        return "amount"
    return words.first_said(name, *MONEY) or ("count" if words.says(name, "counted") else "unknown")
