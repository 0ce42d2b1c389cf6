"""The days that a dataset covers, judged before any filter."""

from datetime import date

from agency_kit.dataset import Metric
from agency_kit.metrics import Engine, Query, Split
from agency_kit.series.coverage import Coverage
from agency_kit.spans import DAY, Span
from agency_kit.tables import identifier

_PLACEHOLDER_DAYS = 14


def rows_metric(engine: Engine, metric: str) -> str:
    """The name of a metric, defined here, that counts the rows behind another."""
    first = engine.resolved.metric(metric).aggregates[0]
    name, rows = f"rows of {metric}", f"count({identifier(first.table)}.*)"
    engine.define({name: Metric(sql=rows, time=first.time)})
    return name


def coverage_of(engine: Engine, metric: str, as_of: date, time: str = "") -> Coverage | None:
    """None if no row has a date."""
    from sqlglot import exp

    resolved = engine.resolved
    if (dating := resolved.time(resolved.metric(metric).aggregates[0], time)) is None:
        return None
    metrics = (rows_metric(engine, metric), *[metric] * engine.additive(metric))
    query = Query(
        metrics=metrics, splits=(Split(grain=resolved.grain(dating) or "day"),), time=time
    )
    if not (rows := _rows_by_day(engine, query)):
        return None
    own = Coverage(rows, as_of, resolved.grain(dating))
    tested = {
        f"{identifier(column.table)}.{identifier(column.name)}"
        for table in resolved.tables
        if (where := resolved.where(table))
        for column in where.find_all(exp.Column)
    }
    if not tested or own.cadence != "day":
        return own
    # The rows that a `where` leaves out show which days were recorded. But they stretch the data
    # only as far as the rows that count could have been quiet: a budget runs on for months.
    every = _rows_by_day(engine, query.but(all_rows=tuple(sorted(tested))))
    (first, last), start, end = own.extent, min(every), max(every)
    start = start if own.could_be_quiet(Span(start, first - DAY)) else first
    end = end if own.could_be_quiet(Span(last + DAY, end)) else last
    kept = {day: count for day, count in every.items() if start <= day <= end}
    return Coverage(kept | {day: rows[day] for day in own.strays}, as_of, own.cadence)


def _rows_by_day(engine: Engine, query: Query) -> dict[date, int]:
    """Without a closing run of zeros, which stand for periods still to come."""
    rows = {
        day.start: figures
        for (day,), figures in engine.run(query).rows
        if isinstance(day, Span) and figures[0]
    }
    last = max((day for day, figures in rows.items() if figures[-1]), default=None)
    if last and (max(rows) - last).days >= _PLACEHOLDER_DAYS:
        rows = {day: figures for day, figures in rows.items() if day <= last}
    return {day: int(figures[0] or 0) for day, figures in rows.items()}
