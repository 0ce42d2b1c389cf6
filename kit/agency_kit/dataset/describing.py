"""Inputs to a `Dataset`, and the settling of its doubts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import ValidationError

from agency import Context, Database, File, InputError, current_context
from agency_kit.dataset.description import Description, Mistake
from agency_kit.dataset.models import Dataset, Doubt, Options, Proposal
from agency_kit.tables import Ask, CleanTable, RawTable, refuse

if TYPE_CHECKING:
    from agency_kit.dataset.profile import Profile

Data = File | Database | RawTable | CleanTable
Propose = Callable[[Dataset, "list[Profile]"], Proposal | None]

_LONGEST_UNIT = 30


def describe(
    inputs: Sequence[Data],
    folder: Path,
    options: Options | None = None,
    given: Description | File | str | None = None,
    ask: Ask = refuse,
    ctx: Context | None = None,
    propose: Propose | None = None,
) -> Dataset:
    """Read the inputs and infer what `given`, a description or its YAML, leaves open.

    It asks only how to read cells. What is in doubt about their meaning is left to `settle`.
    """
    from agency_kit.dataset.assembly import assemble
    from agency_kit.dataset.file import load_description
    from agency_kit.dataset.sources.reading import connection_description, read_inputs

    ctx, file = ctx or current_context(), None
    if isinstance(given, File):
        file = load_description(given.read_bytes(), given.name)
    elif isinstance(given, str):
        file = load_description(given)
    elif given is None:
        file = connection_description(inputs, ctx)
    description = (
        file.description if file else given if isinstance(given, Description) else Description()
    )
    options = (options or Options()).model_copy()
    try:
        stated = options.timezone or description.calendar.timezone
        options.timezone = stated or (str(ctx.now.tzinfo) if ctx else "UTC")
        _check(options, description)
        found, notes = read_inputs(inputs, folder, options, description, ask, ctx)
        return assemble(found, notes, description, options, Proposal(), ctx, propose)
    except Mistake as mistake:
        raise (file.error(mistake) if file else mistake) from None


def describe_paths(
    paths: Sequence[str | Path],
    folder: Path,
    given: Description | str | None = None,
    ask: Ask = refuse,
    **options: Any,
) -> Dataset:
    """`describe` for local files, with no mesh."""
    try:
        files = [File.from_path(path) for path in paths]
    except OSError as error:
        problem = f"{error.filename} cannot be read: {error.strerror}"
        raise InputError(f"{problem}. Check the path.") from None
    return describe(files, folder, _with(Options(), options), given, ask)


def redescribe(dataset: Dataset, ctx: Context | None = None, **options: Any) -> Dataset:
    """With other options, such as `measure="Profit"` or `where=None`. Nothing is read again."""
    from agency_kit.dataset.assembly import assemble, inputs_of

    if (changed := _with(dataset.options, options)) == dataset.options:
        return dataset
    _check(changed, dataset.given)
    found, ctx = inputs_of(dataset), ctx or current_context()
    return assemble(found, dataset.reading_notes, dataset.given, changed, dataset.proposal, ctx)


def settle(
    dataset: Dataset,
    ask: Ask = refuse,
    metrics: Collection[str] = (),
    dated: bool = True,
    ctx: Context | None = None,
) -> Dataset:
    """Ask the doubts that would change an answer about `metrics`, by default the main one."""
    asked: list[str] = []
    while doubt := next((d for d in dataset.doubts if _bears(d, dataset, metrics, dated)), None):
        if not doubt.key or doubt.question in asked:
            raise InputError(doubt.question)
        asked.append(doubt.question)
        answer = ask(doubt.key, doubt.question, doubt.options)
        if doubt.key == "where" and dataset.options.where:
            answer = f"{dataset.options.where} and {answer}"
        dataset = redescribe(dataset, ctx, **{doubt.key: answer})
    return dataset


def _bears(doubt: Doubt, dataset: Dataset, metrics: Collection[str], dated: bool) -> bool:
    main = list(dataset.description.metrics)[:1]
    return (doubt.main and not metrics) or doubt.bears_on(metrics or main, dated)


def _with(options: Options, changes: dict[str, Any]) -> Options:
    if unknown := changes.keys() - Options.model_fields.keys():
        raise TypeError(f"There is no option {min(unknown)}.")
    try:
        return Options.model_validate(options.model_dump() | changes)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"-p {first['loc'][0]} cannot be {first['input']!r}. {first['msg']}."
        ) from None


def _check(options: Options, given: Description) -> None:
    if len(options.unit or "") > _LONGEST_UNIT:
        raise InputError(
            f"A unit has at most {_LONGEST_UNIT} characters. Give one such as GBP or kg."
        )
    zones = {
        "calendar.timezone": given.calendar.timezone,
        "": options.timezone,
        " ": options.stored_in,
    }
    zones |= {f"tables.{name}.read.stored_in": t.read.stored_in for name, t in given.tables.items()}
    for path, zone in zones.items():
        try:
            ZoneInfo(zone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            problem = f'"{zone}" is no time zone. Give one such as Europe/London or UTC.'
            raise (Mistake(path, problem) if path.strip() else InputError(problem)) from None
