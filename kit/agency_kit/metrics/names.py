"""Finding metrics and dimensions: by a user's name for them, by role, or by their columns."""

from agency import InputError
from agency.errors import suggest
from agency_kit.dataset import Metric, SourceColumn
from agency_kit.metrics.engine import Engine
from agency_kit.tables import identifier

_FEW = 50


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _column(engine: Engine, name: str) -> str | None:
    found = (
        f"{identifier(table)}.{identifier(column)}"
        for table, columns in engine.resolved.columns.items()
        for column in columns
        if _key(name) in (_key(column), _key(f"{table}.{column}"))
    )
    return next(found, None)


def _unknown(engine: Engine, name: str, option: str) -> InputError:
    known = [column for columns in engine.resolved.columns.values() for column in columns]
    return InputError(f'The data has no column "{name}" for -p {option}. {suggest(name, known)}')


def dimension_named(engine: Engine, name: str, option: str) -> str:
    """A dimension by any of its names or by its column's; else any column."""
    dimensions, column = engine.dataset.description.dimensions, _column(engine, name)
    for own, dimension in dimensions.items():
        if _key(name) in map(_key, [own, dimension.title or own, *dimension.names]):
            return own
    if not column:
        raise _unknown(engine, name, option)
    tree = engine.resolved.row(column)
    return next((own for own in dimensions if engine.resolved.dimension(own) == tree), column)


def metric_named(engine: Engine, name: str, option: str) -> str:
    """A metric by any of its names; else the sum of a column, or of a product of columns."""
    metrics, resolved = engine.dataset.description.metrics, engine.resolved
    for own, metric in metrics.items():
        if _key(name) in map(_key, [own, metric.title or own, *metric.names]):
            return own
    parts = [name] if _column(engine, name) else name.replace("×", "*").split("*")
    columns = [_column(engine, part) for part in parts]
    if None in columns:
        raise _unknown(engine, parts[columns.index(None)].strip(), option)
    row = " * ".join(filter(None, columns))
    for own in metrics:
        first, *others = resolved.metric(own).aggregates
        plain = engine.additive(own) and first.function == "sum" and not (others or first.only)
        if plain and first.values == (resolved.row(row),):
            return own
    unit = next(iter(metrics.values())).unit if option == "against" else None
    engine.define({name: Metric(sql=f"sum({row})", unit=unit)})
    return name


def metric_of_role(engine: Engine, role: str) -> str:
    """Empty if the description has none."""
    metrics = engine.dataset.description.metrics
    return next((name for name, metric in metrics.items() if (metric.role or name) == role), "")


def columns_of(engine: Engine, metric: str, time: str = "") -> tuple[list[str], list[str]]:
    """The columns that date a metric, and those that it reads."""
    from sqlglot import exp

    aggregates = engine.resolved.metric(metric).aggregates
    dating = [*filter(None, [engine.resolved.time(aggregates[0], time)])]
    dates, read = (
        list(dict.fromkeys(c.name for tree in trees for c in tree.find_all(exp.Column, bfs=False)))
        for trees in (dating, [value for each in aggregates for value in each.values])
    )
    return dates, read


def order_key(engine: Engine) -> str:
    """The column that tells one order from another; empty if there is none."""
    if not (metric := metric_of_role(engine, "orders")):
        return ""
    counted = engine.resolved.metric(metric).aggregates[0]
    if counted.function == "distinct":
        return counted.values[0].sql("duckdb") if len(counted.values) == 1 else ""
    key = engine.dataset.description.tables[counted.table].key
    return f"{identifier(counted.table)}.{identifier(key[0])}" if len(key) == 1 else ""


def source_column(engine: Engine, dimension: str) -> SourceColumn | None:
    """None unless the dimension is one column."""
    from sqlglot import exp

    tree = engine.resolved.dimension(dimension)
    return (
        engine.dataset.sources[tree.table].column(tree.name)
        if isinstance(tree, exp.Column)
        else None
    )


def telling_dimensions(engine: Engine, metric: str) -> dict[str, int]:
    """Those worth splitting a metric by, each with about how many members it has.

    That leaves out dates, constants, the numbers of rows and orders, and a code beside its name.
    Other codes come last, so that of two that pick the same rows a name is the one reported.
    """
    resolved, dimensions = engine.resolved, engine.dataset.description.dimensions
    table = resolved.metric(metric).aggregates[0].table
    rows, key = engine.dataset.sources[table].accounting.used, resolved.tables[table].key
    found, codes = {}, set()
    for name, dimension in dimensions.items():
        try:
            resolved.dimension(name, table)
        except InputError:
            continue
        column = source_column(engine, name)
        size = column.distinct + bool(column.missing) if column else 2
        numbering = column and size > _FEW and (size > rows / 2 or [column.name] == key)
        coded = column and (column.role == "identifier" or column.type == "integer")
        numbering = numbering or (coded and size > _FEW and not dimension.role)
        if dimension.role not in ("time", "order") and size > 1 and not numbering:
            found[name] = size
            codes |= {name} if coded else set()
    named = {dimensions[name].role for name in found.keys() - codes} - {None}
    kept = (name for name in found if name not in codes or dimensions[name].role not in named)
    return {name: found[name] for name in sorted(kept, key=codes.__contains__)}
