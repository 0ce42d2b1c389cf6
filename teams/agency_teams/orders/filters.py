"""A condition on a column, as SQL."""

import re
from datetime import date
from decimal import Decimal

from agency_kit.facts import Condition
from agency_kit.tools import sql
from agency_teams.orders.clocks import SPELLINGS
from agency_teams.orders.schema import SECONDS, type_of

MOST_STATUSES = 50
_TRUTHS = {"true": ("true", "1"), "1": ("true", "1"), "false": ("false", "0"), "0": ("false", "0")}


def common_values(db: sql.Source, table: sql.Relation, column: str) -> list[str]:
    cell = db.identifier(column)
    query = f"""SELECT {cell} FROM {table.sql} WHERE {cell} IS NOT NULL
        GROUP BY {cell} ORDER BY count(*) DESC, 1 LIMIT {MOST_STATUSES + 1}"""
    return [str(value) for (value,) in db.query(query, seconds=SECONDS).rows]


def condition_sql(db: sql.Source, table: sql.Relation, condition: Condition) -> str:
    """As a condition is tested in a file: an empty cell is "not in" any other values."""
    cell, spelling = f"o.{db.identifier(condition.column)}", SPELLINGS[db.dialect]
    kind = next(type_of(column) for column in table.columns if column.name == condition.column)
    given = [value for value in condition.values if value is not None]
    if not given:
        return f"{cell} IS {'NOT ' * (condition.operator == 'not in')}NULL"
    if kind == "boolean":
        given = [form for value in given for form in _TRUTHS.get(value.lower(), (value,))]
    values = list(map(db.literal, given))
    subject = spelling["text"].format(cell)
    # As text, 9 would come after 100.
    by_size = condition.operator[0] in "<>" and re.fullmatch(r"-?\d+(\.\d+)?", given[0])
    if condition.compare == "number" or by_size:
        subject = spelling["number"].format(cell) if kind == "text" else cell
        values = [db.literal(Decimal(value)) for value in given]
    elif condition.compare == "date":
        subject = spelling["day"].format(cell)
        values = [db.literal(date.fromisoformat(value)) for value in given]
    elif condition.compare == "text":
        subject, values = f"lower(trim({subject}))", [f"lower({value})" for value in values]
    listed = f"({', '.join(values)})" if condition.operator.endswith("in") else values[0]
    test = f"{subject} {condition.operator.upper()} {listed}"
    return f"({test} OR {cell} IS NULL)" if condition.operator.startswith("not") else test
