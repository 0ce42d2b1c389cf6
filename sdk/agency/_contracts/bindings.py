"""Fits what a user gives (`-i` and `-p`) to the inputs that agents declare."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agency import payloads
from agency._contracts.references import reference_json
from agency._contracts.schemas import Schema, parse_typed
from agency.errors import Refused
from agency.v1.plan_pb2 import Input, Parameter

ANSWER_PREFIX = "answer."


@dataclass(frozen=True)
class Binding:
    """One use of a run's input. An item is JSON, or a file that stands for its text."""

    items: Sequence[bytes | Input]
    as_list: bool


def binding_key(task_id: str, name: str, source: str) -> str:
    """Names one use of a run's input; `name` is empty for a `when`."""
    return f"{task_id}/{name}/{source}"


def takes_source(schema: Schema) -> bool:
    """Whether `-i` can fill an input: files, databases or plain text, alone or in a list."""
    return any(
        form.kinds in ({"file"}, {"database"})
        or (
            form.type in ("string", None)
            and not (form.kinds or form.values or form.keywords.get("format"))
        )
        for option in filter(None, [schema, schema.items])
        for form in option.forms
    )


def label(given: Input) -> str:
    return given.file.name or ("the database" if given.database else f'the input "{given.name}"')


def bind_input(given: Sequence[Input], path: Sequence[str], wanted: Schema) -> Binding:
    """The form in which inputs of one name fill a declared input. Raises Refused if none fits."""
    if len(given) == 1 and (item := _fit(given[0], path, wanted)) is not None:
        return Binding([item], as_list=False)
    if wanted.items is not None:
        items = [_fit(one, path, wanted.items) for one in given]
        if None not in items:
            return Binding([item for item in items if item is not None], as_list=True)
    what = label(given[0]) if len(given) == 1 else f"{len(given)} inputs"
    advice = "Give one." if len(given) > 1 and wanted.items is None else "Give an input that fits."
    if "table" in wanted.kinds:
        advice = "Add a task that reads the file into a table, and wire its output here."
    raise Refused(f"it takes {wanted}, but was given {what}. {advice}")


def _fit(given: Input, path: Sequence[str], wanted: Schema) -> bytes | Input | None:
    kinds = [form.kinds for form in wanted.forms]
    value: Any
    match given.WhichOneof("source"):
        case "file" if not path and {"file"} not in kinds and "string" in wanted.types:
            return given if frozenset() in kinds else None
        case "file":
            if not given.file.size:
                raise Refused(
                    f"{given.file.name} is empty. Check that it was saved, and try again."
                )
            value = reference_json(given.file)
        case "database":
            value = {"database": given.database}
        case _:
            value = parse_json(given.json, label(given))
    value = payloads.select(value, path)
    return payloads.dumps(value) if wanted.accepts(value) else None


def bind_parameter(given: Sequence[Parameter], wanted: Schema) -> bytes:
    """The JSON of a parameter, which may have been given several times to form a list."""
    name, advice = given[0].name, wanted.node.get("description", "").strip()
    if given[-1].WhichOneof("value") == "json":
        if problem := wanted.violation(parse_json(given[-1].json, f'the parameter "{name}"')):
            fault = f'The parameter "{name}" does not fit: {problem}. It takes {wanted}.'
            raise Refused(f"{fault} {advice}".rstrip())
        return given[-1].json
    try:
        return payloads.dumps(parse_typed([one.text for one in given], wanted))
    except ValueError as error:
        typed = payloads.excerpt(given[-1].text, 60)
        fault = f"-p {name}={typed} does not fit: {error}. Correct the value."
        raise Refused(f"{fault} {advice}".rstrip()) from None


def parse_json(data: bytes, what: str) -> Any:
    try:
        return payloads.loads(data)
    except ValueError as error:
        raise Refused(f"{what} is not valid JSON ({error}). Correct it.") from None
