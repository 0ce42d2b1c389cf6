"""Steps' results and errors as JSON, and back as the types that they had."""

import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import PydanticUserError, TypeAdapter

from agency._contracts.references import Carried
from agency.errors import TaskError
from agency.v1.task_pb2 import Step
from agency.v1.values_pb2 import ErrorCode

_PLAIN = (str, int, float, bool, list, dict, type(None))
_return_types = WeakKeyDictionary[Callable[..., Any], Any]()


def type_name(value: object) -> str:
    """Empty for the types that JSON has itself. A list of one other type ends in `[]`."""
    kind = type(value)
    if isinstance(value, list) and value and all(type(item) is type(value[0]) for item in value):
        return "" if type(value[0]) in _PLAIN else f"{type_name(value[0])}[]"
    return "" if kind in _PLAIN else f"{kind.__module__}:{kind.__qualname__}"


def adapter_for(function: Callable[..., Any], named: str) -> TypeAdapter[Any]:
    """By the function's return annotation, or else by the type that its result had."""
    if "return" in getattr(function, "__annotations__", ()) and inspect.isroutine(function):
        with suppress(NameError, PydanticUserError, TypeError):
            declared = _return_type(getattr(function, "__func__", function))
            if declared is not Any and not isinstance(declared, typing.TypeVar):
                return _adapter(declared)
    module, _, name = named.removesuffix("[]").partition(":")
    if module in sys.modules:  # nothing is imported on the journal's word
        with suppress(AttributeError, PydanticUserError, TypeError):
            kind: Any = reduce(getattr, name.split("."), sys.modules[module])
            return _adapter(list[kind] if named.endswith("[]") else kind)
    return _adapter(Any)


def _return_type(function: Callable[..., Any]) -> Any:
    if (declared := _return_types.get(function)) is None:
        hints = typing.get_type_hints(function, include_extras=True)
        declared = _return_types[function] = hints["return"]
    return declared


@lru_cache(maxsize=256)
def _adapter(declared: Any) -> TypeAdapter[Any]:
    return TypeAdapter(declared)


def dump(adapter: TypeAdapter[Any], value: Any, files: Carried) -> bytes:
    return adapter.dump_json(value, context=files, by_alias=True, warnings=False)


def error_of(step: Step, prefix: str = "") -> TaskError:
    """A step's failure, as the class that was raised if this process knows that."""
    kinds = (kind for kind in _subclasses(TaskError) if step.type.endswith(f":{kind.__qualname__}"))
    kind, given = next(kinds, TaskError), step.error
    error = kind.__new__(kind)
    TaskError.__init__(
        error,
        prefix + given.message,
        retryable=given.retryable,
        nothing_happened=given.nothing_happened,
        retry_after=given.retry_after_ms / 1000,
    )
    error.code = ErrorCode.Name(given.code).removeprefix("ERROR_CODE_")
    error.guard = given.guard
    return error


def _subclasses(kind: type[TaskError]) -> Iterator[type[TaskError]]:
    for each in reversed(kind.__subclasses__()):
        yield each
        yield from _subclasses(each)
