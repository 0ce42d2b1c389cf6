"""A typed function's inputs and output, as schemas and as converters to and from JSON."""

import inspect
import math
import typing
from collections.abc import Callable
from functools import cached_property
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic_core import PydanticSerializationError

from agency import payloads
from agency._agents.attempt import AttemptContext
from agency._agents.kept_schemas import Schemas, kept_or_made
from agency._contracts.references import Carried
from agency.errors import InputError, OutputError, Refused


def _is_context(hint: object) -> bool:
    return type(hint) is type and issubclass(hint, AttemptContext)


class Signature:
    """Built on first use, so that annotations may name classes defined further down."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.name = function, name
        self.is_async = inspect.iscoroutinefunction(function)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        try:
            return typing.get_type_hints(self.function, include_extras=True)
        except NameError as error:
            raise Refused(
                f"An annotation of {self.name} cannot be read: {error}. "
                "Define or import that name at the top level of the file."
            ) from None

    @cached_property
    def context_parameter(self) -> str | None:
        for name in inspect.signature(self.function).parameters:
            hint = self._hints.get(name)
            if any(map(_is_context, (hint, *typing.get_args(hint)))) or (
                name == "ctx" and hint is None
            ):
                return name
        return None

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        parameters = inspect.signature(self.function).parameters.values()
        for parameter in parameters:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise Refused(f"{self.name} takes `{parameter}`. Give each input a plain name.")
        return [p for p in parameters if p.name != self.context_parameter]

    @cached_property
    def _input(self) -> type[BaseModel]:
        # Aliases let an input be called `schema`, `json` or `copy`, which BaseModel itself uses.
        fields: dict[str, Any] = {
            f"{p.name}_": (
                typing.Annotated[self._hints.get(p.name, Any), Field(alias=p.name)],
                ... if p.default is p.empty else p.default,
            )
            for p in self._parameters
        }
        config = ConfigDict(extra="forbid", protected_namespaces=())
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def _output(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._hints.get("return", Any))

    @cached_property
    def schemas(self) -> Schemas:
        """The JSON Schemas of the input and the output."""
        return kept_or_made(self.function, self.name, self._new_schemas)

    def _new_schemas(self) -> Schemas:
        try:
            output = self._output.json_schema(mode="serialization", by_alias=True)
            return payloads.dumps(self._input.model_json_schema()), payloads.dumps(output)
        except PydanticUserError as error:
            if error.code == "typed-dict-version":
                raise Refused(
                    f"{self.name} uses typing.TypedDict, which cannot be checked before Python "
                    "3.12. Write `from typing_extensions import TypedDict`."
                ) from None
            raise Refused(
                f"An annotation of {self.name} has no JSON form: {error.message.split('. ')[0]}. "
                "Use plain types or pydantic models, and File or Table for bulk data."
            ) from None

    def parse_input(self, data: bytes, files: Carried | None = None) -> dict[str, Any]:
        try:
            parsed = self._input.model_validate_json(data, context=files)
        except ValidationError as error:
            problems = payloads.describe_invalid(error)
            raise InputError(f"The input does not fit {self.name}: {problems}.") from None
        return {name[:-1]: value for name, value in parsed.__dict__.items()}

    def parse_output(self, data: bytes, files: Carried | None = None) -> Any:
        return self._output.validate_json(data, context=files)

    def dump_output(self, value: Any, files: Carried | None = None) -> bytes:
        try:
            value = self._output.validate_python(value)
            data = self._output.dump_json(value, context=files, by_alias=True, warnings=False)
        except ValidationError as error:
            problems = payloads.describe_invalid(error)
            raise OutputError(f"The output does not fit its schema: {problems}.") from None
        except (PydanticSerializationError, ValueError) as error:
            raise OutputError(f"The output has no JSON form: {error}.") from None
        # Pydantic writes NaN and infinity as null.
        if b"null" in data and _has_non_finite(self._output.dump_python(value, warnings=False)):
            raise OutputError("The output holds NaN or infinity. Use None for a missing number.")
        return data


def _has_non_finite(value: Any) -> bool:
    if isinstance(value, float):
        return not math.isfinite(value)
    if isinstance(value, dict):
        return any(map(_has_non_finite, value.values()))
    return isinstance(value, list | tuple | set | frozenset) and any(map(_has_non_finite, value))
