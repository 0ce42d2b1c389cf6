"""A table with months as columns, turned into one row per month."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from agency import InputError
from agency_kit.tables.cells import trimmed
from agency_kit.tables.headings import TOTAL_WORDS, names_year, words
from agency_kit.tables.layout import ROW_NUMBER, Part, is_numeric_date, unique_names
from agency_kit.tables.models import Ask
from agency_kit.tables.months import month_number
from agency_kit.tables.sql import column_types, identifier, literal, parquet_sql, write_parquet
from agency_kit.tables.stacking import as_text

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Session

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_SHORT_YEAR = re.compile(r"(?<=[^\W\d])\.?[-/ ']+(\d\d)$")
_DERIVED = re.compile(rf"\b({TOTAL_WORDS}|ytd|average|avg|[qh][1-4])\b|合计|总计|全年|平均|季度")


def months_as_rows(db: Session, part: Part, year: int | None, ask: Ask, to: Path) -> Part | None:
    """None when the columns are not months. Columns that sum the months are left out."""
    layout, types = part.layout, column_types(db, part.path)
    if layout and layout.date_column is not None:
        return None
    if any(kind.startswith(("DATE", "TIMESTAMP")) for kind in types.values()):
        return None
    dated = {name: label for name in types if (label := _dated_label(name))}
    bare = {} if dated else {name: month for name in types if (month := month_number(name))}
    if len(dated) < 2 and not _run_of_months(list(bare.values())):
        return None
    months = dated or {name: name for name in bare}
    kept = [name for name in types if name not in months and not _DERIVED.search(words(name))]
    if bare and not any(map(names_year, kept)):
        months = _with_years(part, bare, year, ask)
    *_, period, value = map(identifier, unique_names([*kept, "Month", "Value"]))
    labels = ", ".join(map(literal, months.values()))
    values = ", ".join(as_text(name, types[name]) for name in months)
    columns = [*map(identifier, kept), f"unnest([{labels}]) AS {period}"]
    rows = f"""
        SELECT {", ".join(columns)}, unnest([{values}]) AS {value}
        FROM (FROM {parquet_sql(part.path)} ORDER BY {ROW_NUMBER})"""
    write_parquet(db, f"FROM ({rows}) WHERE {trimmed(value)} IS NOT NULL", to, len(kept) + 2)
    return replace(part, path=to)


def _dated_label(name: str) -> str | None:
    """A heading that names a month and its year, in a form that the cleaner reads."""
    if is_numeric_date(name):
        return name if not re.search(r"合计|总计|季度|年度?$|[a-z]{3}", name) else None
    if found := _YEAR.search(name):
        year, rest = found[0], _YEAR.sub("", name)
    elif found := _SHORT_YEAR.search(name):
        year, rest = f"20{found[1]}", name[: found.start()]
    else:
        return None
    return f"{year}-{month:02}" if (month := month_number(rest)) else None


def _run_of_months(months: list[int]) -> bool:
    """Words such as "Set" and "Out" are months too, but by chance they do not stand in order."""
    return len(months) > 1 and all(b == a % 12 + 1 for a, b in pairwise(months))


def _with_years(part: Part, months: dict[str, int], year: int | None, ask: Ask) -> dict[str, str]:
    numbers = list(months.values())
    around = " ".join([part.sheet, *(part.layout.titles if part.layout else ())])
    named = set(_YEAR.findall(around))
    # A financial year that runs over January may be named for its start or its end.
    if len(named) == 1 and numbers == sorted(numbers) and (year is None or part.sheet in named):
        year = int(named.pop())
    if year is None:
        first = next(iter(months))
        question = f'The columns of {part.label} are months with no year. Which year is "{first}"?'
        answer = ask("year", question, ()).strip()
        if not _YEAR.fullmatch(answer):
            raise InputError(f'"{answer}" is not a year. Give one such as -p year=2024.')
        year = int(answer)
    return {
        name: f"{year + (numbers[0] - 1 + i) // 12}-{month:02}"
        for i, (name, month) in enumerate(months.items())
    }
