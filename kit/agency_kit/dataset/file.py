"""`dataset.yaml`: a user's is read, with the line of each mistake, and ours has reasons."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from agency import InputError
from agency.errors import suggest
from agency_kit.dataset.description import (
    MONTHS,
    Calendar,
    Description,
    Dimension,
    Metric,
    Mistake,
    Reading,
    TableDescription,
)
from agency_kit.dataset.models import Dataset

FILE_NAME = "dataset.yaml"
MOST_BYTES = 1_000_000

_DEEPEST = 8
_WIDTH = 100
_NULLS = ("", "~", "null", "Null", "NULL")
_SECTIONS: dict[str, type[BaseModel]] = {
    "tables": TableDescription,
    "metrics": Metric,
    "dimensions": Dimension,
    "calendar": Calendar,
}


@dataclass
class DescriptionFile:
    name: str
    description: Description
    lines: dict[str, int]
    """Of each entry, by its path."""

    def error(self, mistake: Mistake) -> InputError:
        return _at(self.name, self.lines, mistake.path, mistake.problem)


def _at(name: str, lines: Mapping[str, int], path: str, problem: str) -> InputError:
    known = [each for each in lines if f"{path}.".startswith(f"{each}.")]
    place = f", line {lines[max(known, key=len)]}" if known else ""
    return InputError(f"{name}{place}: {problem}")


def load_description(content: str | bytes, name: str = FILE_NAME) -> DescriptionFile:
    if len(content) > MOST_BYTES:
        raise InputError(f"{name} is past the limit of 1 MB. Leave out what can be inferred.")
    lines: dict[str, int] = {}
    try:
        depth = 0
        for event in yaml.parse(content, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(
                event, yaml.CollectionEndEvent
            )
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                problem = (
                    "it is nested too deeply" if depth > _DEEPEST else "an alias is not allowed"
                )
                mark: Any = event.start_mark
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        root = yaml.compose(content, yaml.SafeLoader)
        written = _plain(root, "", lines) if root else None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = (
            "Check its indentation, and put quotes around a value that has : # or a quote first."
        )
        raise InputError(f"{name}, line {line}: {error.problem}. {advice}") from None
    except yaml.YAMLError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    try:
        return DescriptionFile(name, Description.model_validate(written or {}), lines)
    except ValidationError as error:
        first = error.errors()[0]
        path = [str(part) for part in first["loc"]]
        raise _at(
            name, lines, ".".join(path), _problem(path, first["type"], first["msg"])
        ) from None


def _plain(node: yaml.Node, path: str, lines: dict[str, int]) -> Any:
    """Scalars stay text, so that a column called `No` or `2024` keeps its name."""
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, path, lines) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return None if node.value in _NULLS and not getattr(node, "style", None) else node.value
    entries = {}
    for key, value in node.value:
        if not isinstance(key.value, str) or key.value in entries:
            problem = (
                f'"{key.value}" is written twice'
                if isinstance(key.value, str)
                else "a name is expected"
            )
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        own = f"{path}.{key.value}".removeprefix(".")
        lines[own] = key.start_mark.line + 1
        entries[key.value] = _plain(value, own, lines)
    # An empty `where` says that every row counts. An empty entry leaves everything to inference.
    nothing: dict[str, Any] | None = {} if path in _SECTIONS and path != "calendar" else None
    filled = {
        k: v if v is not None else "true" if k == "where" and nothing is None else nothing
        for k, v in entries.items()
    }
    return {key: value for key, value in filled.items() if value is not None}


def _problem(path: list[str], kind: str, message: str) -> str:
    if not path:
        return f"It must have the sections {', '.join(_SECTIONS)}, or some of them."
    if kind != "extra_forbidden":
        wanted = (
            "It should be a list of `name: value` lines"
            if kind in ("dict_type", "model_type")
            else message
        )
        return f'"{path[-1]}" has a value that cannot be used. {wanted}.'
    model = Description if len(path) == 1 else Reading if path[-2] == "read" else _SECTIONS[path[0]]
    return f'There is no setting "{path[-1]}" here. {suggest(path[-1], model.model_fields)}'


def dataset_yaml(dataset: Dataset) -> str:
    """What was used. A line that is still in doubt is a comment, so that it settles nothing."""
    open_lines = {doubt.line: doubt.question for doubt in dataset.doubts if doubt.line}
    main = f"metrics.{next(iter(dataset.description.metrics), '')}"
    for doubt in dataset.doubts:
        if doubt.line == "metrics" or doubt.key == "table":
            open_lines[main] = doubt.question
    written = dataset.description.model_dump(exclude_defaults=True)
    if month := written.get("calendar", {}).get("year_starts"):
        written["calendar"]["year_starts"] = MONTHS[month - 1]
    return "".join(f"{line}\n" for line in _lines(written, dataset.reasons, open_lines))


def _lines(
    written: dict[str, Any], reasons: Mapping[str, str], doubts: Mapping[str, str]
) -> Iterator[str]:
    for section, entries in written.items():
        if section == "calendar":
            yield from _line("", section, entries, reasons.get("calendar.timezone"))
            continue
        yield f"{section}:{'  # the first is the main one' * (section == 'metrics')}"
        for name, entry in entries.items():
            path = f"{section}.{name}"
            short = entry["sql"] if list(entry) == ["sql"] else entry
            if section != "tables" and path not in doubts and len(name + _flow(short)) < _WIDTH - 4:
                yield from _line("  ", name, short, reasons.get(path))
                continue
            yield f"  {_flow(name)}:"
            for key, value in entry.items():
                own = path if key == "sql" else f"{path}.{key}"
                if own in doubts or (path in doubts and key == "over_time"):
                    yield from _comment("    ", doubts.get(own, ""))
                    yield from _comment("    ", f"{key}: {_flow(value)}")
                elif key == "joins":
                    yield "    joins:"
                    for other, columns in value.items():
                        yield from _line(
                            "      ", other, _one(columns), reasons.get(f"{own}.{other}")
                        )
                else:
                    yield from _line(
                        "    ", key, _one(value) if key == "source" else value, reasons.get(own)
                    )


def _one(values: list[str]) -> str | list[str]:
    return values[0] if len(values) == 1 else values


def _line(indent: str, key: str, value: Any, reason: str | None) -> Iterator[str]:
    line = f"{indent}{_flow(key)}: {_flow(value)}"
    if reason and len(line + reason) > _WIDTH - 4:
        yield from _comment(indent, reason)
    elif reason:
        line += "  " + next(_comment("", reason))
    yield line


def _comment(indent: str, text: str) -> Iterator[str]:
    """It may quote a cell, which must not end the comment."""
    if text:
        yield f"{indent}# " + "".join(c if c.isprintable() else " " for c in text)


def _flow(value: Any) -> str:
    """On one line."""
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).strip()
    style = {"allow_unicode": True, "sort_keys": False, "width": 2**30}
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_item(key)}: {_item(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_item, value))}]"
    text: str = yaml.safe_dump({"k": value}, **style)  # type: ignore[call-overload]
    return text[3:].strip()


def _item(value: Any) -> str:
    """Inside brackets, where commas and brackets need quotes too."""
    text = _flow(value)
    if isinstance(value, str) and text == value and any(sign in text for sign in ",[]{}?:"):
        return (
            '"' + text + '"'
            if '"' not in text and "\\" not in text
            else "'" + text.replace("'", "''") + "'"
        )
    return text
