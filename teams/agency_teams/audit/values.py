"""A sheet with the values that the data gives, and what is wrong with its reading of the data."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import duckdb

from agency import Context, InputError
from agency_kit.dataset.models import Dataset
from agency_kit.dataset.sql.connection import connect
from agency_kit.dataset.sql.resolved import Resolved
from agency_kit.facts.definitions import FactSheet, StoredAnswer
from agency_kit.tables import CleanTable, clean_sql, typed_once
from agency_teams.audit.described import DescribedFacts, Value
from agency_teams.audit.errors import Uncheckable
from agency_teams.audit.reading import misreadings
from agency_teams.audit.recount import Recount
from agency_teams.audit.single_table import SingleTableFacts


@dataclass
class Recomputed:
    """`slack` is what the rounding of a database's floats may add to an amount."""

    values: dict[str, str | None]
    answers: Mapping[str, StoredAnswer] = field(default_factory=dict)
    misreadings: list[str] = field(default_factory=list)
    slack: Decimal = Decimal(0)


def recompute(sheet: FactSheet, dataset: Dataset, ctx: Context | None = None) -> Recomputed:
    """Nothing here comes from the engine. Files are typed afresh from their collected cells."""
    with tempfile.TemporaryDirectory(prefix="agency-audit-") as folder:

        def rows(db: duckdb.DuckDBPyConnection, file: CleanTable) -> str:
            typed = Path(folder, f"{uuid4().hex}.parquet")
            rules, table = typed_once(db, file.rules, file.raw.table, typed)
            if not rules.drop_duplicates:
                return clean_sql(rules, table)
            # These rows are slow to find, so they are found once.
            db.execute(f'CREATE TEMP TABLE "{typed.stem}" AS {clean_sql(rules, table)}')
            return f'FROM "{typed.stem}"'

        try:
            with connect(dataset, ctx, rows) as db:
                recount = Recount(Resolved(dataset), db, sheet)
                facts = DescribedFacts(recount) if sheet.described else SingleTableFacts(recount)
                own = (name for name, fact in sheet.facts.items() if not fact.attachment)
                found = Recomputed({name: _text(facts.value(name)) for name in own})
                if isinstance(facts, DescribedFacts):
                    found.answers = facts.answers
                    found.misreadings = list(dict.fromkeys(misreadings(recount, facts)))
        except (duckdb.Error, InputError, ArithmeticError, LookupError, ValueError) as error:
            cause = str(error).splitlines()[0] if str(error) else type(error).__name__
            raise Uncheckable(f"The definitions do not fit this data: {cause}") from None
    found.slack = Decimal(max(recount.floats)).scaleb(-11)
    return found


def _text(value: Value) -> str | None:
    return f"{value:f}" if isinstance(value, Decimal) else None if value is None else str(value)
