"""A file of cases, as people write them: YAML, JSON, JSON lines, CSV or a workbook."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from agency import payloads
from agency._contracts import limits
from agency._contracts.schemas import ANY, Schema, parse_schema, parse_typed
from agency.errors import InputError, Refused, suggest
from agency.v1.spec_pb2 import AgentSpec
from agency_cli.commands.prompts.eval_scoring import Case

_MOST_CASES = 10_000
_MOST_BYTES = 64 * limits.MB
_NAMES = ("name", "case", "id")
_REMARKS = ("note", "notes", "comment", "comments")
_INPUT = ("input", "inputs")
_EXPECTED = ("expected", "expect", "expectedoutput", "output", "answer", "label")


def read_cases(path: Path, agent: AgentSpec) -> list[Case]:
    """All of them fit the agent's schemas, so a typing error costs no model call."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise Refused(f"{path} is past the limit of 64 MB for cases. Split it.")
        records = _records(path)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if not 0 < len(records) <= _MOST_CASES:
        raise Refused(f"{path} holds {len(records):,} cases. Give 1 to {_MOST_CASES:,}.")
    reader, cases = _Reader(agent, path.parent), []
    for number, record in enumerate(records, 1):
        try:
            cases.append(reader.case(record, str(number)))
        except ValueError as error:
            raise Refused(f"Case {number} of {path}: {str(error).rstrip('.')}.") from None
    return cases


def _records(path: Path) -> list[Any]:
    suffix = path.suffix.lower()
    if suffix not in (".yaml", ".yml", ".json", ".jsonl", ".ndjson"):
        return _rows(path)
    text = payloads.decode_text(path.read_bytes(), str(path))
    if suffix in (".yaml", ".yml"):
        import yaml

        payloads.load_yaml(text, str(path))  # for its limits and its messages
        # Left as typed, so that the schema decides whether `no` or `007` is text.
        loaded = yaml.load(text, yaml.BaseLoader)
    else:
        lines = [text] if suffix == ".json" else list(filter(str.strip, text.split("\n")))
        try:
            values = [payloads.loads(line) for line in lines]
        except ValueError as error:
            raise Refused(f"{path} is not valid JSON: {error}. Correct it.") from None
        loaded = values[0] if suffix == ".json" else values
    if isinstance(loaded, dict) and len(loaded) == 1:  # as in `cases: [...]`
        (loaded,) = loaded.values()
    if not isinstance(loaded, list | None):
        raise Refused(f"{path} is not a list of cases. Start each with `- input: …`.")
    return [record for record in loaded or () if record]


def _rows(path: Path) -> list[dict[str, Any]]:
    from agency_kit.tables import parquet_sql, read_paths, session

    with tempfile.TemporaryDirectory() as folder, session() as db:
        try:
            table = read_paths([path], Path(folder)).table
        except InputError as error:
            raise Refused(str(error)) from None
        rows = db.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {parquet_sql(table.path)}")
        names = [column[0] for column in rows.description]
        return [
            {name: cell for name, cell in zip(names, row, strict=True) if cell}
            for row in rows.fetchall()
        ]


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _match(name: str, known: Iterable[str]) -> str | None:
    alike = [each for each in known if _key(each) == _key(name)]
    return name if name in alike else next(iter(alike), None)


class _Reader:
    def __init__(self, agent: AgentSpec, folder: Path) -> None:
        self._agent, self._folder = agent.name, folder
        self._takes, self._gives = map(parse_schema, (agent.input_schema, agent.output_schema))

    def case(self, record: Any, name: str) -> Case:
        if not isinstance(record, dict):
            record = {_INPUT[0]: record}
        parts: dict[str, dict[str, Any]] = {"input": {}, "expected": {}, "about": {}}
        for heading, value in record.items():
            for part, key, member in self._placed(heading, value):
                if key in parts[part]:
                    raise ValueError(f'it gives "{key or heading}" twice. Keep one')
                parts[part][key] = member
        given, about, fields = parts["input"], parts["about"], self._takes.fields
        for missing in sorted(self._takes.required - given.keys()):
            raise ValueError(f'it lacks the input "{missing}". Add it')
        files = {key: self._paths(given.pop(key)) for key in list(given) if _is_file(fields[key])}
        wanted = about.get("contains", [])
        return Case(
            next((str(about[key]) for key in _NAMES if key in about), name),
            {key: _typed(value, fields[key], key) for key, value in given.items()},
            files,
            {
                key: _typed(value, self._gives.fields.get(key, self._gives), key or "expected")
                for key, value in parts["expected"].items()
            },
            [str(text) for text in (wanted if isinstance(wanted, list) else [wanted])],
        )

    def _placed(self, heading: str, value: Any) -> Iterator[tuple[str, str, Any]]:
        """An agent's own names win over the reserved ones."""
        takes, gives, key = self._takes.fields, self._gives.fields, _key(heading)
        marked = [key.removeprefix(word) for word in _EXPECTED if key.startswith(word)]
        if name := _match(heading, takes):
            yield "input", name, value
        elif name := next(filter(None, (_match(each, gives) for each in [key, *marked])), None):
            yield "expected", name, value
        elif key in _INPUT:
            yield from self._inputs(value)
        elif key in _EXPECTED:
            whole = isinstance(value, dict) or str(value).lstrip().startswith("{")
            yield "expected", next(iter(gives)) if len(gives) == 1 and not whole else "", value
        elif key in ("contains", *_NAMES):
            yield "about", key, value
        elif key not in _REMARKS:
            hint = suggest(heading, {*takes, *gives, "input", "expected", "contains", "name"})
            raise ValueError(f'"{heading}" is no input or output of {self._agent}. {hint}')

    def _inputs(self, value: Any) -> Iterator[tuple[str, str, Any]]:
        takes = self._takes.fields
        if isinstance(value, dict):
            for heading, member in value.items():
                if not (name := _match(heading, takes)):
                    hint = suggest(heading, takes)
                    raise ValueError(f'{self._agent} has no input "{heading}". {hint}')
                yield "input", name, member
        elif len(only := self._takes.required or takes.keys()) == 1:
            yield "input", next(iter(only)), value
        else:
            raise ValueError(f"{self._agent} takes {', '.join(takes)}. Give each by its name")

    def _paths(self, value: Any) -> list[Path]:
        paths = [
            self._folder / str(each) for each in (value if isinstance(value, list) else [value])
        ]
        for path in paths:
            if not path.is_file():
                raise ValueError(f"there is no file {path}. Paths count from the file of cases")
        return paths


def _is_file(schema: Schema) -> bool:
    return any("file" in form.kinds for form in (schema.items or schema).forms)


def _typed(value: Any, schema: Schema, name: str) -> Any:
    """Text is read as `-p` reads it. An object may leave fields out."""
    if isinstance(value, str) and schema.fields and value.lstrip().startswith("{"):
        value = payloads.loads(value)
    if isinstance(value, dict) and "string" not in schema.types:
        typed = {}
        for key, member in value.items():
            known = _match(key, schema.fields) or key
            if (inner := schema.field(known)) is None:
                raise ValueError(f'{name} has no field "{key}". {suggest(key, schema.fields)}')
            typed[known] = _typed(member, inner, known)
        return typed
    if isinstance(value, list) and (schema.items or "string" not in schema.types):
        return [_typed(member, schema.items or ANY, name) for member in value]
    if value in (None, "", "null", "~") and schema.accepts(None):
        return None
    if not isinstance(value, str) and schema.accepts(value):
        return value
    try:
        text = value if isinstance(value, str) else payloads.dumps(value).decode()
        return parse_typed([text], schema)
    except ValueError as error:
        raise ValueError(f"{name} does not fit, as {error}. Correct it") from None
