"""Checks what `@agent` and `@tool` are given, where a mistake is still near its line."""

from collections.abc import Mapping
from typing import Any

from agency._agents.options.input_cache import InputCache
from agency._agents.options.questions import Questions
from agency.errors import Refused, suggest

_WHOLE = int, "a whole number"
_LISTS = ("examples", "reads", "rules", "deliverables", "destinations", "tools")
_TYPES: dict[str, tuple[Any, str]] = {
    "timeout": ((int, float), "a number of seconds"),
    "min_confidence": ((int, float), "a number"),
    "retries": _WHOLE,
    "max_concurrency": _WHOLE,
    "when": (Mapping, "a dict"),
    "cache": ((bool, InputCache), "True or False, or an InputCache(…)"),
    "questions": (Questions, "a Questions(…)"),
    **dict.fromkeys(("name", "capability", "role", "description", "model"), (str, "text")),
    **dict.fromkeys(
        ("effects", "idempotent", "approval", "reads_in_place"), (bool, "True or False")
    ),
}


def check_options(what: str, function: object, options: Mapping[str, Any], known: type) -> None:
    if not callable(function):
        raise Refused(f"{function!r} is not a function. Give options by name, as in name=….")
    if not (name := options.get("name") or getattr(function, "__name__", "")):
        raise Refused(f"{function!r} has no name. Give one with name=….")
    for option, value in options.items():
        if option not in known.__annotations__:
            hint = suggest(option, known.__annotations__, most=30)
            raise Refused(f'{what} {name} has the unknown option "{option}". {hint}')
        if option in _LISTS and (isinstance(value, str) or not hasattr(value, "__iter__")):
            raise Refused(f"{what} {name}: {option} is a list. Write [{value!r}].")
        kind, wanted = _TYPES.get(option, (object, ""))
        if not isinstance(value, kind):
            raise Refused(f"{what} {name}: {option} is {value!r}. Give {wanted}.")
