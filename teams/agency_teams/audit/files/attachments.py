"""The auditor's reading of the files of judgements that come with a report."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation

from agency import payloads
from agency_kit.facts.definitions import Attachment, Fact, FactSheet, category_key
from agency_kit.metrics.query import Condition
from agency_kit.tables import RawTable, identifier, parquet_sql, session, unguarded
from agency_teams.audit.errors import Uncheckable
from agency_teams.audit.files.alignment import Problem

_MOST_PROBLEMS = 20


class AttachedRows:
    """One attachment, as it was delivered."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        try:
            header, *rows = filter(None, csv.reader(io.StringIO(text, newline="")))
            columns = zip(*rows, strict=True) if rows else [()] * len(header)
            self._cells = {
                heading: list(map(unguarded, cells))
                for heading, cells in zip(header, columns, strict=True)
            }
        except (csv.Error, ValueError):
            raise Uncheckable(f"{name} is no longer a table with even rows.") from None
        self._size = len(rows)
        self._groups: dict[tuple[str, ...], Counter[tuple[str, ...]]] = {}

    def _column(self, name: str) -> list[str]:
        if name not in self._cells:
            raise Uncheckable(f'{self.name} has no column "{name}".')
        return self._cells[name]

    def value(self, fact: Fact) -> str | None:
        tests = fact.among + fact.where
        if any(test.compare != "exact" or test.operator not in ("in", "not in") for test in tests):
            raise Uncheckable(f"A fact about {self.name} has a filter that is not exact.")
        match fact.kind:
            case "count":
                return str(self._count(tests))
            case "share":
                whole = self._count(fact.among)
                return f"{Decimal(100 * self._count(tests)) / whole:f}" if whole else None
            case "sum":
                return f"{self._total(fact.column, tests)[0]:f}"
            case "mean":
                total, count = self._total(fact.column, tests)
                return f"{total / count:.8f}" if count else None
            case "quote":
                rows = (
                    row for row, cell in enumerate(self._column(fact.column)) if fact.text in cell
                )
                found = any(self._meets(row, tests) for row in rows)
                return fact.text if found else None
        raise Uncheckable(f"A {fact.kind} cannot be about {self.name}.")

    def _total(self, column: str, tests: tuple[Condition, ...]) -> tuple[Decimal, int]:
        """The sum and the number of the cells that are filled."""
        columns = [self._column(name) for name in (column, *(test.column for test in tests))]
        groups = Counter(zip(*columns, strict=True)).items()
        met = [(cell, n) for (cell, *rest), n in groups if cell and all(map(_meets, rest, tests))]
        try:
            return Decimal(sum(Decimal(cell) * n for cell, n in met)), sum(n for _, n in met)
        except InvalidOperation:
            raise Uncheckable(f'The column "{column}" of {self.name} is not all numbers.') from None

    def _meets(self, row: int, tests: tuple[Condition, ...]) -> bool:
        return all(_meets(self._column(test.column)[row], test) for test in tests)

    def _count(self, tests: tuple[Condition, ...]) -> int:
        if not tests:
            return self._size
        # Cells that no test names are alike, which keeps the groups few.
        key = tuple(test.column + "?" * (test.values == (None,)) for test in tests)
        if key not in self._groups:
            columns = [
                [cell and "filled" for cell in cells] if test.values == (None,) else cells
                for test in tests
                for cells in [self._column(test.column)]
            ]
            self._groups[key] = Counter(zip(*columns, strict=True))
        return sum(n for cells, n in self._groups[key].items() if all(map(_meets, cells, tests)))

    def departures(self, attachment: Attachment, collected: RawTable | None) -> Iterator[Problem]:
        """Where it is not true to the collected rows."""
        repeated = attachment.copies | attachment.excerpts | attachment.categories
        if not (repeated or attachment.complete):
            return
        if not collected:
            raise Uncheckable(f"{self.name} repeats a collected table, and there is none.")
        places = {str(row + 1): row for row in range(collected.table.rows)}
        numbers = self._column("row")
        once = attachment.repeats or len(set(numbers)) == len(numbers)
        fits = once and places.keys() >= set(numbers)
        if not fits or (attachment.complete and numbers != list(places)):
            yield Problem("changed claim", self.name, detail="Its rows are not those of the data.")
            return
        for own, source in repeated.items():
            originals = _collected_cells(collected, source)
            for number, cell in zip(numbers, self._column(own), strict=True):
                said, original = _spaced(cell), _spaced(originals[places[number]])
                # Text that starts with an apostrophe of its own reads back without it.
                whole = said in (original, unguarded(original))
                if own in attachment.categories:
                    whole = whole or category_key(said) == category_key(original)
                if not (whole or (own in attachment.excerpts and said in original)):
                    found, wanted = map(payloads.excerpt, (said, original))
                    yield Problem("changed claim", self.name, 0, found, wanted, f"row {number}")


def check_attachments(
    sheet: FactSheet, texts: Mapping[str, str], collected: RawTable | None
) -> tuple[dict[str, str | None], list[Problem]]:
    """The value of each fact that is about an attachment, and where those depart from the data."""
    values: dict[str, str | None] = {}
    problems: list[Problem] = []
    named = {fact.attachment for fact in sheet.facts.values() if fact.attachment}
    for name in sorted(named | sheet.attachments.keys()):
        if name not in texts or name not in sheet.attachments:
            raise Uncheckable(f"The report rests on {name}, which is missing.")
        rows = AttachedRows(name, texts[name])
        problems += list(rows.departures(sheet.attachments[name], collected))[:_MOST_PROBLEMS]
        values |= {n: rows.value(f) for n, f in sheet.facts.items() if f.attachment == name}
    return values, problems


def _meets(cell: str, test: Condition) -> bool:
    return ((cell or None) in test.values) == (test.operator == "in")


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _collected_cells(collected: RawTable, column: str) -> list[str]:
    if column not in (found.name for found in collected.table.columns):
        raise Uncheckable(f'The data has no column "{column}".')
    query = f"SELECT {identifier(column)}::VARCHAR FROM {parquet_sql(collected.table.path)}"
    with session() as db:
        return [cell or "" for (cell,) in db.execute(query).fetchall()]
