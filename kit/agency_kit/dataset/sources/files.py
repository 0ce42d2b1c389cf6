"""Files and sheets to tables: those of one series are stacked, and the others kept apart."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from agency import File, InputError
from agency_kit.dataset import words
from agency_kit.dataset.description import Description, Reading
from agency_kit.dataset.infer.subjects import subject_rank
from agency_kit.dataset.models import Note, Options, Source, SourceColumn
from agency_kit.dataset.notes import note
from agency_kit.dataset.sources.inputs import Input, names_origin
from agency_kit.tables import (
    Ask,
    CleanOptions,
    CleanTable,
    RawTable,
    ReadOptions,
    clean_table,
    month_number,
    read_files,
    refuse,
)
from agency_kit.tables.headings import name_key
from agency_kit.tables.read.files import Piece, read_pieces, stack_pieces
from agency_kit.tables.read.workbook import named_sheets

MOST_TABLES = 40
_ALIKE = 0.75
_ALL = "all"


def file_input(clean: CleanTable, title: str = "", *, optional: bool = False) -> Input:
    sources = clean.raw.sources
    origins = [
        f"{s.name}#{sheet}" if sheet else s.name for s in sources for sheet in s.sheets or [""]
    ]
    columns = [SourceColumn(name=column.name, type=column.type) for column in clean.columns]
    title = title or _title(sources[0].name, next(iter(sources[0].sheets), ""))
    source = Source(file=clean, columns=columns, accounting=clean.accounting, title=title)
    return Input(origins, source, optional=optional)


def cleaning(options: Options, reading: Reading | None = None) -> CleanOptions:
    settled = (reading or Reading()).model_dump() | options.model_dump(exclude_none=True)
    return CleanOptions.model_validate(settled)


@dataclass
class FileReader:
    folder: Path
    options: Options
    given: Description
    ask: Ask
    notes: list[Note] = field(default_factory=list)

    def read(self, files: Sequence[File]) -> list[Input]:
        pieces = self._pieces(files)
        named = self._named(pieces)
        groups = [named] if named else []
        groups += self._series([piece for piece in pieces if not _among(piece, named)], named)
        chosen = [group for group in groups if group is named or self._is_listed(group[0])]
        groups.sort(key=lambda group: (group in chosen, *_rank(group)), reverse=True)
        if sum(not group[0].part.sheet for group in groups) > MOST_TABLES:
            raise InputError(
                f"The files hold {len(groups)} different tables, and the limit is {MOST_TABLES}. "
                "Give only those that are needed."
            )
        inputs: list[Input] = []
        for group in groups[:MOST_TABLES]:
            # A sheet that nobody named must not stand in the way of the one that matters.
            needed = not inputs or group in chosen or not group[0].part.sheet
            if not needed and _is_digest(group[0]):
                self.notes.append(note("unused", values=[piece.part.sheet for piece in group]))
                continue
            optional = not needed and any(g[0].file is group[0].file for g in chosen)
            try:
                clean = self._table(group, inputs, self.ask if needed else refuse)
            except InputError as error:
                if needed:
                    raise
                sheets = [piece.part.sheet for piece in group]
                self.notes.append(note("unreadable", column=str(error), values=sheets))
            else:
                inputs.append(file_input(clean, optional=optional))
        if left := [_origin(group[0]) for group in groups[MOST_TABLES:]]:
            self.notes.append(note("unused", values=left))
        return inputs

    def _reading(self, origins: Sequence[str]) -> Reading:
        tables = self.given.tables.values()
        own = (t for t in tables if any(names_origin(s, o) for s in t.source for o in origins))
        return next((table.read for table in own), Reading())

    def _read_options(self, reading: Reading) -> ReadOptions:
        settled = reading.model_dump() | self.options.model_dump(exclude_none=True)
        return ReadOptions.model_validate(settled | {"sheet": None})

    def _pieces(self, files: Sequence[File]) -> list[Piece]:
        pieces: list[Piece] = []
        sources = [source for table in self.given.tables.values() for source in table.source]
        for file in files:
            own = [source for source in sources if source.partition("#")[0] == file.name]
            options = self._read_options(self._reading([file.name, *own]))
            # A hidden sheet is read only if it is named.
            wanted = self.options.sheet or ""
            options.sheets = [wanted, *wanted.split(","), *(s.partition("#")[2] for s in own)]
            earlier = {key: value for piece in pieces for key, value in piece.answers.items()}
            options = ReadOptions.model_validate(options.model_dump() | earlier)
            pieces += read_pieces([file], self.folder, options, self.ask, every_sheet=True)
        return pieces

    def _named(self, pieces: list[Piece]) -> list[Piece]:
        """The sheets that -p sheet names."""
        sheets = [piece for piece in pieces if piece.part.sheet]
        if not (self.options.sheet and sheets):
            return []
        titles = list(dict.fromkeys(piece.part.sheet for piece in sheets))
        wanted = named_sheets(titles, self.options.sheet, sheets[0].file.name)
        named = [piece for piece in sheets if piece.part.sheet in wanted]
        return named + [p for p in pieces if not p.part.sheet and _alike(p, named[0])]

    def _is_listed(self, piece: Piece) -> bool:
        """Whether the description names this very sheet or file."""
        return self._listed_in(piece) is not None

    def _listed_in(self, piece: Piece) -> str | None:
        exact = {_origin(piece).casefold(), piece.part.sheet.casefold()}
        tables = self.given.tables.items()
        return next((n for n, t in tables if exact & {s.casefold() for s in t.source}), None)

    def _series(self, pieces: list[Piece], named: list[Piece]) -> list[list[Piece]]:
        listed: dict[str, list[Piece]] = {}
        for piece in pieces:
            if (table := self._listed_in(piece)) is not None:
                listed.setdefault(table, []).append(piece)
        groups, shapes = list(listed.values()), list[list[Piece]]()
        for piece in (piece for piece in pieces if not self._is_listed(piece)):
            # A new file of a described series belongs to it. Of a workbook, the listed sheets do.
            fitting = [
                group
                for group in listed.values()
                if _alike(group[0], piece) and _subject(group[0]) == _subject(piece)
                if not any(other.file is piece.file for other in group)
            ] or [shape for shape in shapes if _alike(shape[0], piece)]
            if fitting:
                fitting[0].append(piece)
            else:
                shapes.append([piece])
        for shape in shapes:
            subjects: dict[str, list[Piece]] = {}
            for piece in shape:
                subjects.setdefault(_subject(piece), []).append(piece)
            groups += subjects.values()
        if not (named or listed) and (chosen := self._one_of(max(groups, key=_rank))):
            rest = [[piece for piece in group if not _among(piece, chosen)] for group in groups]
            return [chosen, *(g for g in rest if g and not _alike(g[0], chosen[0]))]
        return groups

    def _one_of(self, group: list[Piece]) -> list[Piece]:
        """The user's choice, if a workbook's like sheets may not be one table."""
        first = [piece for piece in group if piece.file is group[0].file and piece.part.sheet]
        if len({_without_period_and_place(piece) for piece in first}) < 2:
            return []
        names = [piece.part.sheet for piece in first]
        question = (
            f"The sheets {', '.join(names[:12])} of {group[0].file.name} have the same columns. "
            "Are they all parts of one table, or does only one count?"
        )
        answer = self.ask("sheet", question, [",".join(names), *names[:12]])
        if answer.casefold() == _ALL:
            return group
        self.options.sheet = answer
        return self._named(group)

    def _table(self, group: list[Piece], earlier: list[Input], ask: Ask) -> CleanTable:
        reading = self._reading([_origin(piece) for piece in group])
        options = self._read_options(reading)
        options.sheets = list(dict.fromkeys(p.part.sheet for p in group if p.part.sheet))
        options.pad = len({frozenset(map(name_key, piece.columns)) for piece in group}) > 1
        raw: RawTable
        if any(piece.part.problem for piece in group):
            files = list({id(piece.file): piece.file for piece in group}.values())
            raw = read_files(files, self.folder, options, ask)
        else:
            raw = stack_pieces(group, self.folder, options, ask)
        # One system wrote all the files, so one table's dates and numbers settle another's.
        rules = [r for each in earlier if each.source.file for r in each.source.file.rules.columns]
        orders: set[str] = {rule.date_order for rule in rules if rule.date_order}

        def as_elsewhere(key: str, question: str, choices: Sequence[str]) -> str:
            if key == "date_order" and len(orders) == 1 and orders <= set(choices):
                return min(orders)
            setattr(self.options, key, answer := ask(key, question, choices))
            return answer

        return clean_table(raw, self.folder, cleaning(self.options, reading), as_elsewhere)


def _among(piece: Piece, pieces: list[Piece]) -> bool:
    return any(piece is other for other in pieces)


def _origin(piece: Piece) -> str:
    return f"{piece.file.name}#{piece.part.sheet}" if piece.part.sheet else piece.file.name


def _title(file: str, sheet: str) -> str:
    """A sheet's name, unless it says only which part this is."""
    return sheet if _without_period(sheet) else file.partition(".")[0] or file


def _alike(one: Piece, other: Piece) -> bool:
    own, theirs = (set(map(name_key, piece.columns)) for piece in (one, other))
    lacks_one = len(own ^ theirs) == 1 and len(own & theirs) >= 3
    return lacks_one or len(own & theirs) >= _ALIKE * len(own | theirs)


def _is_digest(piece: Piece) -> bool:
    """A pivot table, a dashboard or some notes, and no table of its own."""
    unheaded = sum(bool(re.fullmatch(r"Column \d+", name)) for name in piece.columns)
    pivot = any(words.says(name, "pivot_heading") for name in piece.columns)
    named = words.says(piece.part.sheet, "summary") and not words.says(piece.part.sheet, "planned")
    return named or pivot or 4 * unheaded > len(piece.columns)


def _subject(piece: Piece) -> str:
    """What sets it apart from sales, or from whatever else the like tables hold."""
    title = _title(piece.file.name, piece.part.sheet)
    # A user who gives sales_copy.csv or daily_report.csv beside a like file means both.
    apart = ("apart", "planned") + ("aside", "summary") * bool(_without_period(piece.part.sheet))
    said = set(words.fold(title).split()) - set(words.without(title, *apart).split())
    return words.singular(_without_period(" ".join(sorted(said))))


def _rank(group: list[Piece]) -> tuple[float, int]:
    title = _title(group[0].file.name, group[0].part.sheet)
    digest = bool(group[0].part.sheet) and _is_digest(group[0])
    return subject_rank(title, group[0].columns) - digest, sum(piece.rows for piece in group)


def _without_period(name: str) -> str:
    rest = words.without(re.sub(r"\d+", " ", name), "period")
    return " ".join(word for word in rest.split() if not month_number(word))


def _without_period_and_place(piece: Piece) -> str:
    """Empty too for a sheet named after a value in it, as a shop's or a person's is."""
    name, layout = piece.part.sheet, piece.part.layout
    rest = _without_period(name)
    cells = {words.fold(cell) for row in (layout.rows[:1] if layout else ()) for cell in row}
    if not rest or words.says(name, "region") or {rest, words.fold(name)} & cells:
        return ""
    rest = words.without(rest, "sale", "order", "sales")
    return "" if rest in _places() else rest


@cache
def _places() -> set[str]:
    from babel import Locale
    from babel.core import get_global

    names = [zone.rpartition("/")[2] for zone in get_global("zone_territories")]
    for language in ("en", "zh"):
        names += Locale(language).territories.values()
        names += [zone.get("city", "") for zone in Locale(language).time_zones.values()]
    return {words.fold(name) for name in names}
