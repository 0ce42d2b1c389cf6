"""A sheet about one collected table, as a description that the engine and the auditor can use."""

from agency_kit.dataset.description import Description, Dimension, Metric, TableDescription
from agency_kit.dataset.models import Dataset, Source, SourceColumn
from agency_kit.facts.definitions import MAIN, FactSheet
from agency_kit.facts.queries import day_sql, filter_sql, value_sql
from agency_kit.tables import CleanTable

TABLE = "cleaned"
ROWS = "count of rows"
MAIN_VALUE = "value of the main measure"


def described(sheet: FactSheet, table: CleanTable) -> Dataset:
    """Each measure is a metric, as are `largest of MEASURE` and `smallest of MEASURE`."""
    dataset, metrics = sheet.dataset, {ROWS: Metric(sql="count(*)")}
    for name, measure in dataset.measures.items():
        for prefix, function in ("", "sum"), ("largest of ", "max"), ("smallest of ", "min"):
            metrics[prefix + name] = Metric(sql=f"{function}({value_sql(measure)})")
    where = filter_sql(dataset.where) if dataset.where else None
    description = Description(
        tables={TABLE: TableDescription(time=day_sql(dataset.dates), where=where)},
        metrics=metrics,
        dimensions={MAIN_VALUE: Dimension(sql=value_sql(dataset.measures[MAIN]))},
    )
    columns = [SourceColumn(name=rule.name, type=rule.type) for rule in table.rules.columns]
    source = Source(file=table, columns=columns, accounting=table.accounting)
    return Dataset(description=description, sources={TABLE: source})
