"""Parses and checks a submitter's SQL: described columns, listed functions and nothing else."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import Literal
from unicodedata import normalize

from sqlglot import exp, parse_one
from sqlglot.errors import ParseError, SqlglotError

from agency import InputError
from agency.errors import suggest

Columns = Mapping[str, Collection[str]]
"""Each table's columns."""

AGGREGATES = (exp.Sum, exp.Count, exp.Avg, exp.Median, exp.Min, exp.Max)
BETWEEN_AGGREGATES = (
    exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Paren, exp.Literal, exp.Null, exp.Abs,
    exp.Round, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least,
)  # fmt: skip
COMPARISONS = (
    exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between, exp.NullSafeEQ,
    exp.NullSafeNEQ,
)  # fmt: skip
TIME_PARTS: dict[type[exp.Expr], str] = {
    exp.Year: "year",
    exp.Quarter: "quarter",
    exp.Month: "month",
    exp.Day: "day",
    exp.DayOfMonth: "day",
    exp.DayOfWeekIso: "weekday",
    exp.Hour: "hour",
}
_IN_A_ROW = (
    *BETWEEN_AGGREGATES, *COMPARISONS, *TIME_PARTS, exp.Column, exp.Identifier, exp.Boolean,
    exp.And, exp.Or, exp.Not, exp.Is, exp.Like, exp.ILike, exp.Contains, exp.Case, exp.If, exp.Mod,
    exp.Floor, exp.Ceil, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.Left,
    exp.Replace, exp.DPipe, exp.Cast, exp.TryCast, exp.DataType, exp.DataTypeParam, exp.Date,
    exp.DateFromParts, exp.DateDiff, exp.TimestampTrunc, exp.DateTrunc, exp.Var, exp.Try,
    exp.RegexpExtract,
)  # fmt: skip
_FUNCTIONS = (
    "abs, round, floor, ceil, greatest, least, coalesce, nullif, case, cast, lower, upper, trim, "
    "length, substring, left, replace, contains, make_date, date_diff, date_trunc, year, quarter, "
    "month, day, isodow and hour"
)
_LONGEST = 100_000
_DEEPEST = 100


def column_sql(table: str, column: str) -> str:
    """A column as an expression names it, in quotes where it needs them."""
    return f"{name_sql(table)}.{name_sql(column)}"


def name_sql(name: str) -> str:
    from sqlglot.dialects.duckdb import DuckDB

    word = name.upper() in DuckDB.Tokenizer.KEYWORDS or name.lower() in ("if", "connect_by_root")
    return exp.to_identifier(name, quoted=word or not name.isidentifier()).sql("duckdb")


def parse(sql: str) -> exp.Expr:
    """A tree that the caller may change."""
    return _parse(sql).copy()


@lru_cache(maxsize=1024)
def _parse(sql: str) -> exp.Expr:
    if len(sql) > _LONGEST:
        raise InputError(f"An expression is past the limit of {_LONGEST:,} characters. Shorten it.")
    try:
        tree = parse_one(sql, dialect="duckdb", into=exp.Condition)
        if max(node.depth for node in tree.walk()) > _DEEPEST:
            raise RecursionError
    except RecursionError:
        raise InputError(f"{_shown(sql)} is nested too deeply. Simplify it.") from None
    except SqlglotError as error:
        near = error.errors[0].get("highlight") if isinstance(error, ParseError) else ""
        raise InputError(
            f"{_shown(sql)} cannot be read as SQL{f' near {near}' if near else ''}. Put text in "
            "single quotes, and a name that has spaces or signs in double quotes."
        ) from None
    for node in tree.walk():
        node.pop_comments()
    return tree


def check_expression(
    sql: str,
    columns: Columns,
    metrics: Collection[str] = (),
    kind: Literal["metric", "row"] = "row",
    table: str = "",
) -> exp.Expr:
    """The tree, with each column under its table and both spelt as `columns` has them.

    A bare column is looked for in `table` first. In a metric, a name outside any aggregate is one
    of `metrics`, and stays without a table.
    """
    if kind == "row" and (plain := _plain_column(sql, columns, table)):
        return plain
    root = exp.Paren(this=parse(sql))
    if kind == "row":
        _check_row(root.this, sql, columns, table)
    else:
        _check_metric(root.this, sql, columns, metrics, table)
    _match_either_accent(root)
    checked: exp.Expr = root.this.pop()
    return checked


def _plain_column(text: str, columns: Columns, table: str) -> exp.Column | None:
    """A column's exact name needs no quotes when it stands alone."""
    found = [(t, text) for t in columns if text in columns[t]]
    found = [each for each in found if each[0] == table] or found
    found += [(t, c) for t in columns if (c := text.removeprefix(f"{t}.")) != text]
    found = [(t, c) for t, c in found if c in columns[t]]
    return exp.column(found[0][1], found[0][0], quoted=True) if len(found) == 1 else None


def _check_metric(
    node: exp.Expr, sql: str, columns: Columns, metrics: Collection[str], table: str
) -> None:
    if isinstance(node, exp.Filter):
        _check_row(node.expression.this, sql, columns, table)
        if not isinstance(node := node.this, AGGREGATES):
            raise _unlisted(node, sql)
    if isinstance(node, AGGREGATES):
        _check_aggregate(node, sql, columns, table)
    elif isinstance(node, exp.Column):
        if node.table or not (name := _spelt(node.name, metrics)):
            raise InputError(
                f'In {_shown(sql)}, "{node.name}" is no metric, and a column needs an aggregate '
                f"such as sum(). {suggest(node.name, metrics)}".strip()
            )
        node.replace(exp.column(name, quoted=True))
    elif isinstance(node, BETWEEN_AGGREGATES) and not node.is_string:
        _check_number(node, sql)
        for child in list(node.iter_expressions()):
            _check_metric(child, sql, columns, metrics, table)
    else:
        raise InputError(
            f"{_shown(sql)} has {_shown(node.sql('duckdb'))} outside an aggregate. A metric is "
            "arithmetic over other metrics and sum, count, avg, median, min and max."
        )


def _check_aggregate(node: exp.Expr, sql: str, columns: Columns, table: str) -> None:
    inner, counts = node.this, isinstance(node, exp.Count)
    if node.expressions or (inner is None and not counts):
        raise InputError(f"An aggregate in {_shown(sql)} needs exactly one value. Correct it.")
    if counts and (inner is None or inner.is_star or inner.is_number):
        named = inner.table if isinstance(inner, exp.Column) else table
        if not named and len(columns) > 1:
            raise InputError(f"{_shown(sql)} names no table. Write count({min(columns)}.*).")
        owner = _table(named or min(columns), columns, sql)
        node.set("this", exp.Column(this=exp.Star(), table=exp.to_identifier(owner, quoted=True)))
        return
    values = [inner]
    if counts and isinstance(inner, exp.Distinct):
        if isinstance(inner.expressions[0], exp.Tuple) and len(inner.expressions) == 1:
            inner.set("expressions", inner.expressions[0].expressions)
        values = list(inner.expressions)
    for value in values:
        _check_row(value, sql, columns, table)


def _check_row(tree: exp.Expr, sql: str, columns: Columns, table: str) -> None:
    for node in list(tree.walk()):
        if type(node) not in _IN_A_ROW or (isinstance(node, exp.In) and not node.expressions):
            raise _unlisted(node, sql)
        _check_number(node, sql)
    for column in list(tree.find_all(exp.Column)):
        if column.args.get("db"):
            raise _unlisted(column, sql)
        column.replace(_column(column, sql, columns, table))


def _match_either_accent(tree: exp.Expr) -> None:
    """An "é" is one character or two, by the program that saved it, and looks the same."""
    for node in list(tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike)):
        subject, values = node.this, node.expressions or [node.expression]
        if subject.is_string and isinstance(node, exp.EQ | exp.NEQ):
            subject, values = values[0], [subject]
        typed = [value.name for value in values if value.is_string]
        others = {normalize(form, text) for text in typed for form in ("NFC", "NFD")} - {*typed}
        if not others:
            continue
        values = [*values, *map(exp.Literal.string, sorted(others))]
        negated = isinstance(node, exp.NEQ) or node.args.get("negate")
        if isinstance(node, exp.Like | exp.ILike):
            test = exp.or_(*(type(node)(this=subject.copy(), expression=v) for v in values))
        else:
            test = exp.In(this=subject, expressions=values)
        node.replace(exp.Paren(this=exp.not_(test) if negated else test))


def _check_number(node: exp.Expr, sql: str) -> None:
    if isinstance(node, exp.Literal) and node.is_number:
        try:
            if abs(Decimal(node.name).adjusted()) < 38:
                return
        except InvalidOperation:
            pass
        raise InputError(f"{_shown(sql)} has a number that is out of range. Correct it.")


def _column(column: exp.Column, sql: str, columns: Columns, default: str) -> exp.Column:
    tables = [_table(column.table, columns, sql)] if column.table else list(columns)
    found = {t: name for t in tables if (name := _spelt(column.name, columns[t]))}
    if not found:
        known = dict.fromkeys(name for table in tables for name in columns[table])
        raise InputError(
            f'There is no column "{column.name}" for {_shown(sql)}. {suggest(column.name, known)}'
        )
    if len(found) > 1 and default not in found:
        ways = " or ".join(column_sql(*each) for each in found.items())
        raise InputError(f'Several tables have the column "{column.name}". Write {ways}.')
    table = default if default in found else min(found)
    return exp.column(found[table], table, quoted=True)


def _table(name: str, columns: Columns, sql: str) -> str:
    if found := _spelt(name, columns):
        return found
    raise InputError(f'There is no table "{name}" for {_shown(sql)}. {suggest(name, columns)}')


def _spelt(name: str, known: Iterable[str]) -> str:
    alike = [each for each in known if each.casefold().split() == name.casefold().split()]
    return name if name in alike else next(iter(alike), "")


def _unlisted(node: exp.Expr, sql: str) -> InputError:
    if isinstance(node, exp.AggFunc) and type(node) in AGGREGATES:
        return InputError(f"{_shown(sql)} has an aggregate where a row's value belongs. Remove it.")
    return InputError(
        f"{_shown(node.sql('duckdb'))} is not allowed in an expression. Use the described "
        f"columns, operators, and {_FUNCTIONS}."
    )


def _shown(sql: str) -> str:
    return f"`{sql}`" if len(sql) <= 120 else f"`{sql[:120]}…`"
