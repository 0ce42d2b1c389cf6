"""Facts about the rows themselves, for the report's note on its data."""

from __future__ import annotations

from decimal import Decimal
from typing import TYPE_CHECKING

from agency_kit.dataset import Metric
from agency_kit.series import Coverage, Id, Measured, member, rows_metric
from agency_kit.tables import identifier, parquet_sql

if TYPE_CHECKING:
    from agency_kit.dataset.sql.resolved import Aggregate


def inventory(measured: Measured, coverage: Coverage | None) -> dict[str, Id]:
    """By name. Those about rows that do not exist are left out."""
    found = {}
    if coverage:
        found["extent"] = measured.value(coverage.extent)
    if not measured.additive:
        return found
    rows, undated = measured.of(rows_metric(measured.engine, measured.metric)), (member("", None),)
    if coverage and rows.total(None, undated):
        found["all"], found["undated"] = measured.value(None), measured.value(None, undated)
        found["undated_rows"] = rows.value(None, undated)
    first, *others = measured.engine.resolved.metric(measured.metric).aggregates
    if first.function == "sum" and not others:
        found |= _repeats(measured, first)
    own = measured.engine.dataset.description.metrics[measured.metric]
    if first.function == "sum" and not (others or first.only) and own.role in ("revenue", "units"):
        row = first.values[0].sql("duckdb")
        for name, (test, each) in {
            "unmeasured_rows": ("is null", "1"),
            "negative_rows": ("< 0", "1"),
            "negative": ("< 0", row),
        }.items():
            sql = f"sum(case when ({row}) {test} then {each} else 0 end)"
            metric = f"{measured.metric}, {name.replace('_', ' ')}"
            measured.engine.define(
                {metric: Metric(sql=sql, unit=own.unit if each == row else None)}
            )
            if measured.of(metric).total(None):
                found[name] = measured.of(metric).value(None)
    return found


def _repeats(measured: Measured, summed: Aggregate) -> dict[str, Id]:
    """The rows of the whole file that repeat an earlier one, whether they were kept or not."""
    from agency_kit.dataset.sql.resolved import tables_of

    engine, about = measured.engine, {"measure": measured.metric}
    file = engine.dataset.sources[summed.table].file
    if not (file and file.repeats and file.duplicates) or tables_of(summed.reads) != [summed.table]:
        return {}
    rows = f"{parquet_sql(file.repeats.path)} {identifier(summed.table)}"
    ((count, worth),) = engine.db.rows(
        f"SELECT count(*), sum({engine.resolved.operand(summed)}) FROM {rows}"
    )
    return {
        "repeats_dropped" if file.duplicates.dropped else "repeats_kept": measured.derived(
            "repeats", count, "count", about
        ),
        "repeats_worth": measured.derived("repeats", Decimal(str(worth or 0)), "amount", about),
    }
