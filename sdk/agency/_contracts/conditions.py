"""The conditions of `when`: a value to equal, or comparisons such as `{"gt": 0}`."""

import operator
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from agency import payloads
from agency._contracts.schemas import Schema
from agency.errors import Refused

_ORDERS = {
    "gt": (operator.gt, "above"),
    "ge": (operator.ge, "at least"),
    "lt": (operator.lt, "below"),
    "le": (operator.le, "at most"),
}
OPERATORS = (*_ORDERS, "in", "not")


def holds(condition: Any, value: Any) -> bool:
    for name, operand in _tests(condition):
        if name == "not":
            met = not holds(operand, value)
        elif name == "in":
            met = isinstance(operand, list) and any(_equal(value, each) for each in operand)
        elif name in _ORDERS:
            pair = _ordered_pair(value, operand)
            met = pair is not None and _ORDERS[name][0](*pair)
        else:
            met = _equal(value, operand)
        if not met:
            return False
    return True


def describe(condition: Any) -> str:
    """Completes "it is …"."""

    def words(name: str, operand: Any) -> str:
        if name == "not":
            return f"other than {describe(operand)}"
        lead = "one of " if name == "in" else f"{_ORDERS[name][1]} " if name else ""
        return lead + shown(operand)

    return " and ".join(words(*test) for test in _tests(condition))


def shown(value: Any) -> str:
    return payloads.excerpt(payloads.dumps(value).decode(), 60)


def check_condition(condition: Any, offered: Schema) -> None:
    """Refuses a condition that is malformed, or that names a value which the source cannot have."""
    for name, operand in _tests(condition):
        if name == "not":
            check_condition(operand, offered)
        elif name in _ORDERS:
            _check_order(name, operand, offered)
        elif name == "in" and not (isinstance(operand, list) and operand):
            raise Refused("`in` takes a list of values, as in {in: [a, b]}.")
        else:
            for value in operand if name else [operand]:
                if not offered.accepts(value):
                    known = f" The comparisons are {', '.join(OPERATORS)}."
                    raise Refused(
                        f"it is {offered}, so it never equals {shown(value)}. Correct the value."
                        + known * isinstance(value, dict)
                    )


def compares_lists(condition: Any) -> bool:
    """Whether it is about a list as a whole, as `{"not": []}` is."""
    return any(
        compares_lists(operand)
        if name == "not"
        else any(isinstance(v, list) for v in (operand if name == "in" else [operand]))
        for name, operand in _tests(condition)
    )


def item_values(condition: Any, value: Any, path: Sequence[str]) -> list[Any] | None:
    """What a `for_each` task's condition tests in each item, or None if it tests one value.

    It tests items if its path leads through a list, or ends at one that it does not compare whole.
    """
    for depth, step in enumerate(path):
        if isinstance(value, list) and not step.isdecimal():
            return [payloads.select(item, path[depth:]) for item in value]
        value = payloads.select(value, [step])
    return value if isinstance(value, list) and not compares_lists(condition) else None


def _tests(condition: Any) -> Iterator[tuple[str, Any]]:
    """Each operator with its operand. Equality has no name."""
    if isinstance(condition, dict) and condition and condition.keys() <= set(OPERATORS):
        yield from condition.items()
    else:
        yield "", condition


def _equal(value: Any, other: Any) -> bool:
    return bool(value == other) and isinstance(value, bool) == isinstance(other, bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _ordered_pair(value: Any, operand: Any) -> tuple[Any, Any] | None:
    """Text is ordered as text, which suits ISO dates. A `Decimal` travels as text too."""
    if isinstance(operand, str):
        return (value, operand) if isinstance(value, str) else None
    if _is_number(operand) and isinstance(value, str):
        try:
            number = Decimal(value)
        except InvalidOperation:
            return None
        return (number, Decimal(str(operand))) if number.is_finite() else None
    return (value, operand) if _is_number(value) and _is_number(operand) else None


def _check_order(name: str, operand: Any, offered: Schema) -> None:
    fits = any(form.type in ("string", None) and form.values is None for form in offered.forms)
    if _is_number(operand):
        fits |= bool(offered.types & {"number", "integer"})
    elif not isinstance(operand, str):
        raise Refused(f"`{name}` takes a number, or text such as a date, not {shown(operand)}.")
    if not fits:
        raise Refused(
            f"it is {offered}, so it is never {_ORDERS[name][1]} {shown(operand)}. "
            "Correct the value, or list the values with `in`."
        )
