"""A database's tables, typed from a bounded sample. No table is copied unless it must be."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from agency import Context, Database, File, InputError
from agency.errors import suggest
from agency_kit.dataset import words
from agency_kit.dataset.description import Description
from agency_kit.dataset.infer.subjects import subject_rank
from agency_kit.dataset.models import Note, Options, Source, SourceColumn, Stored
from agency_kit.dataset.notes import note
from agency_kit.dataset.sources.files import MOST_TABLES, cleaning, file_input
from agency_kit.dataset.sources.inputs import Input, names_origin
from agency_kit.tables import Accounting, Ask, ColumnType, clean_table, read_files
from agency_kit.tables.headings import names_utc
from agency_kit.tools import sql

SECONDS = 300
MOST_RELATIONS = 5000
_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 200_000
_TYPES = {
    "other": r".*\]$|json|struct|map|interval|.*blob|bytea|.*binary|point|geo|xml|image",
    "timestamp": r"timestamp|datetime",
    "date": r"date$",
    "boolean": r"bool",
    "integer": r"u?(tiny|small|medium|big|huge)?int|unsigned|year",
    "decimal": r"dec|num|real|double|float",
    "string": r"n?(var)?char|(tiny|medium|long)?text",
}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,15})(\.\d+)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?P<zone>Z|[-+]\d\d:\d\d)?)?")
# A date or an amount as people write it, which only the table reader can read.
_WRITTEN_DATE = re.compile(
    r"(\w{3,9},? )?(\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d|\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|\d\d?\W+[^\W\d]{3,}\W+\d\d|[^\W\d]{3,}\W+\d\d?\w{0,2}\W+\d{4})|(19|20)\d{12}$"
)
_WRITTEN_AMOUNT = re.compile(r"\W{0,3}[A-Z]{0,3}\W?\d[\d.,' ]*\W{0,2}[A-Z]{0,3}")
_COUNTED: dict[Stored, tuple[float, float]] = {
    "julian": (2.4e6, 2.6e6),
    "yyyymmdd": (19000101, 21991231),
    "seconds": (3e8, 5e9),
    "milliseconds": (3e11, 5e12),
    "microseconds": (3e14, 5e15),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC).replace(tzinfo=None)


@dataclass
class DatabaseReader:
    database: File | Database
    ctx: Context | None
    folder: Path
    options: Options
    given: Description
    ask: Ask
    notes: list[Note] = field(default_factory=list)

    def read(self, *, as_files: bool) -> list[Input]:
        """`as_files` copies the tables, so that they can be joined to other inputs."""
        self.db = sql.open_source(self.database, self.ctx, utc=True)
        self._written = False
        inputs = [self._input(relation) for relation in self._chosen(self.db.tables())]
        inputs = [each for each in inputs if each.source.accounting.used and each.source.columns]
        if not inputs:
            raise InputError(f"{self.db.label} has no rows to read. Check the name and account.")
        return list(map(self._copied, inputs)) if as_files or self._written else inputs

    def _origin(self, relation: sql.Relation) -> str:
        return f"{self.db.label}#{relation.name}"

    def _chosen(self, relations: list[sql.Relation]) -> list[sql.Relation]:
        """The table that matters most, those around it, and others while there is room."""
        if len(relations) > MOST_RELATIONS:
            raise InputError(
                f"{self.db.label} has {len(relations):,} tables, and the limit is "
                f"{MOST_RELATIONS:,}. Use an account that may read fewer."
            )
        if not relations:
            raise InputError(f"{self.db.label} has no table that can be read. Check the account.")
        parts = [s.rpartition("#")[2] for t in self.given.tables.values() for s in t.source]
        listed = [r for r in relations if any(names_origin(p, self._origin(r)) for p in parts)]
        if self.options.table:
            listed.insert(0, named := _named(relations, self.options.table, self.db.label))
            self.options.table = named.name
            if not self._query(f"SELECT 1 FROM {named.sql} LIMIT 1"):
                raise InputError(
                    f'"{named.name}" in {self.db.label} is empty. Name another with -p table=.'
                )
        # A server's count is an estimate, and may be 0 for a table that was just filled.
        filled = [r for r in relations if r.rows != 0 or self.db.dialect != "sqlite"]
        tables = [r for r in filled if r.kind == "table"] or filled
        tables.sort(key=lambda r: (_rank(r), r.rows or 0), reverse=True)
        chosen = list({r.name: r for r in listed or tables[:1]}.values())
        self._main = [*chosen[:1], *tables[:3]]
        near = [r for r in tables if any(_refers(r, other) for other in chosen[:1])]
        chosen += [r for r in [*tables[:3], *near[:8]] if r not in chosen][: MOST_TABLES // 3]
        chosen = list({r.name: r for r in chosen}.values())
        for relation in chosen:
            chosen += [r for r in tables if r not in chosen and _refers(relation, r)]
        rest = [r for r in tables if r not in chosen]
        chosen += rest if len(chosen) + len(rest) <= MOST_TABLES else []
        chosen = chosen[: max(MOST_TABLES, len(listed))]
        if left := sorted(r.name for r in tables if r not in chosen):
            self.notes.append(note("unused", values=left))
        return chosen

    def _query(self, query: str) -> list[tuple[Any, ...]]:
        return self.db.query(query, seconds=SECONDS).rows

    def _input(self, relation: sql.Relation) -> Input:
        fields = [column for column in relation.columns if _declared(column) != "other"]
        cells = [
            f"substr({cell}, 1, 300)" if _declared(column) == "string" else cell
            for column in fields
            for cell in [self.db.identifier(column.name)]
        ]
        size = sample_size(len(cells))
        rows = self._query(f"SELECT {', '.join(cells or '1')} FROM {relation.sql} LIMIT {size}")
        count = len(rows) if len(rows) < size else max(relation.rows or 0, size + 1)
        columns, sample = [], []
        for declared, values in zip(fields, zip(*rows, strict=True), strict=False):
            if not any(isinstance(value, bytes) for value in values):
                columns.append(column := self._typed(declared, values, relation))
                sample.append(converted(column, values))
        if count > len(rows) and relation in self._main:
            self._check_texts(relation, columns)
        source = Source(
            database=self.database,
            relation=relation.sql,
            dialect=self.db.dialect,
            columns=columns,
            accounting=Accounting(used=count),
            title=relation.name,
            primary_key=relation.primary_key,
            references={
                key.table: dict(zip(key.columns, key.references, strict=True))
                for key in reversed(relation.foreign_keys)
            },
        )
        for key in relation.foreign_keys:
            if key.columns != list(source.references[key.table]):
                source.further_references.setdefault(key.table, []).extend(key.columns)
        return Input([self._origin(relation)], source, sample)

    def _typed(self, field: sql.Field, values: Sequence[Any], table: sql.Relation) -> SourceColumn:
        name, declared = field.name, _declared(field)
        seen = {value for value in values if value is not None and value != ""}
        texts = [value for value in seen if isinstance(value, str)]
        stored_in = self._stored_in(table) or ("UTC" if names_utc(name) else None)

        def column(kind: ColumnType, stored: Stored = "native", zone: Any = None) -> SourceColumn:
            return SourceColumn(name=name, type=kind, stored=stored, zone=zone)

        # SQLite's declared types say nothing of what a column holds.
        if self.db.dialect != "sqlite" or not seen:
            if declared == "timestamp":
                zoned = "with time zone" in field.type.lower() or (
                    self.db.dialect == "mysql" and field.type.lower().startswith("timestamp")
                )
                return column("timestamp", zone="UTC" if zoned else stored_in)
            if declared in ("date", "boolean"):
                return column("date" if declared == "date" else "boolean")
        if not seen:
            return column("decimal" if declared in ("integer", "decimal") else "text")
        written = [_ISO.fullmatch(text) for text in texts]
        if len(texts) == len(seen) and all(written):
            if not any(found[1] for found in written if found):
                return column("date", "text")
            zoned = any(found["zone"] for found in written if found)
            return column("timestamp", "text", stored_in or ("UTC" if zoned else None))
        numeric = all(isinstance(value, int | float | Decimal | str) for value in seen)
        if numeric and all(map(_NUMBER.fullmatch, texts)):
            dating = (
                words.says(name, "time") or name.casefold() == (self.options.date or "").casefold()
            )
            numbers = [number for number in map(float, seen) if number]
            for stored, (least, most) in _COUNTED.items() if dating and numbers else ():
                if least <= min(numbers) and max(numbers) <= most:
                    if stored == "yyyymmdd":
                        return column("date", stored)
                    return column("timestamp", stored, stored_in if stored == "julian" else "UTC")
            if dating and numbers and min(numbers) > _COUNTED["seconds"][0]:
                self._written |= table in self._main
            if not (texts and words.ends_with(name, "code", "coded")):
                whole = all(float(value) == int(float(value)) for value in seen if value == value)
                integer = whole and (declared != "decimal" or words.ends_with(name, "code"))
                return column("integer" if integer else "decimal", "text" if texts else "native")
        elif table in self._main:
            figure = words.says(name, "sales", "amount", "price", "quantity")
            pattern = _WRITTEN_AMOUNT.fullmatch if figure else _WRITTEN_DATE.match
            dates = sum(bool(pattern(str(v)) or _WRITTEN_DATE.match(str(v))) for v in seen)
            self._written |= 2 * dates > len(seen) and not words.ends_with(name, "code")
        return column("text")

    def _stored_in(self, table: sql.Relation) -> str | None:
        tables = self.given.tables.values()
        own = (t for t in tables if any(s.rpartition("#")[2] == table.name for s in t.source))
        return self.options.stored_in or next((t.read.stored_in for t in own), None)

    def _check_texts(self, relation: sql.Relation, columns: list[SourceColumn]) -> None:
        """A program may have changed how it writes times after the sampled rows."""
        times = [c for c in columns if c.stored == "text" and c.type in ("date", "timestamp")]
        cells = [self.db.identifier(column.name) for column in times]
        odd = " OR ".join(f"({c} NOT LIKE '____-__-__%' AND {c} <> '')" for c in cells)
        if odd and self._query(f"SELECT 1 FROM {relation.sql} WHERE {odd} LIMIT 1"):
            self._written = True

    def _copied(self, found: Input) -> Input:
        source = found.source
        # MySQL gives an instant in the session's zone, which is UTC, and does not say so.
        mysql = self.db.dialect == "mysql"
        cells = ", ".join(
            f"CONCAT({cell}, 'Z') AS {cell}"
            if mysql and (column.stored, column.zone) == ("native", "UTC")
            else cell
            for column in source.columns
            for cell in [self.db.identifier(column.name)]
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        query = f"SELECT {cells} FROM {source.relation}"
        rows = self.db.table(query, folder=self.folder, seconds=5 * SECONDS)
        raw = read_files([rows.model_copy(update={"name": found.origins[0]})], self.folder)
        described = (t for t in self.given.tables.values() if found.origins[0] in t.source)
        options = cleaning(self.options, next((table.read for table in described), None))
        options.duplicates = options.duplicates or "keep"

        def remember(key: str, question: str, choices: Sequence[str]) -> str:
            setattr(self.options, key, answer := self.ask(key, question, choices))
            return answer

        copy = file_input(clean_table(raw, self.folder, options, remember), source.title)
        copy.source.primary_key, copy.source.references = source.primary_key, source.references
        copy.source.further_references = source.further_references
        return copy


def sample_size(columns: int) -> int:
    return max(500, min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(columns, 1)))


def converted(column: SourceColumn, values: Sequence[Any]) -> list[Any]:
    """A driver's values as the column's type. One that does not fit is missing."""
    read = {value: _value(column, value) for value in set(values) if value not in (None, "")}
    return [read.get(value) for value in values]


def _value(column: SourceColumn, value: Any) -> Any:
    with suppress(ValueError, OverflowError, TypeError):
        if column.type in ("text", "boolean"):
            return str(value) if column.type == "text" else bool(value)
        if column.type in ("integer", "decimal"):
            return int(Decimal(value)) if column.type == "integer" else float(value)
        time = _time(column.stored, value)
        return time if column.type == "timestamp" else time.date()
    return None


def _time(stored: Stored, value: Any) -> datetime:
    if stored in ("native", "text", "yyyymmdd"):
        text = value.isoformat() if isinstance(value, date) else str(value)
        return datetime.fromisoformat(text).replace(tzinfo=None)
    if stored == "julian":
        return _EPOCH + timedelta(days=float(value) - 2440587.5)
    return _EPOCH + timedelta(**{stored: float(value)})


def _declared(column: sql.Field) -> str:
    declared = column.type.lower()
    return next((kind for kind, pattern in _TYPES.items() if re.match(pattern, declared)), "text")


def _rank(relation: sql.Relation) -> float:
    return subject_rank(relation.name, [column.name for column in relation.columns])


def _refers(child: sql.Relation, parent: sql.Relation) -> bool:
    """By a declared key, or by a column that is named after the other table."""
    if child is parent or any(key.table == parent.name for key in child.foreign_keys):
        return child is not parent
    name = f" {words.stem(parent.name.rpartition('.')[2])}"
    stems = (words.stem(column.name) for column in child.columns)
    return any(stem and name.endswith(f" {stem}") for stem in stems)


def _named(relations: list[sql.Relation], named: str, database: str) -> sql.Relation:
    wanted = named.strip().casefold()
    for found in (
        [r for r in relations if r.name == named],
        [r for r in relations if r.name.casefold() == wanted],
        [r for r in relations if r.name.casefold().rpartition(".")[2] == wanted],
        [r for r in relations if wanted in (f"public.{r.name.casefold()}", f"main.{r.name}")],
    ):
        if len(found) == 1:
            return found[0]
    names = [relation.name for relation in relations]
    raise InputError(f'{database} has no table "{named}" for -p table. {suggest(named, names)}')
