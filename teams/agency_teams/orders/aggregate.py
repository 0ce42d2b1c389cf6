"""The queries' results as one collected table, which the auditor recounts."""

from dataclasses import dataclass, field
from pathlib import Path

from agency_kit.facts import Dataset, Dates, Measure
from agency_kit.tables import Accounting, ColumnRule, RawTable, ReadOptions, Rules, Source
from agency_kit.tools.spool import write_table
from agency_teams.orders.census import Cells
from agency_teams.orders.counts import Definition


@dataclass
class Aggregate:
    """Each measure has a column of its own, which is empty in the other measures' rows."""

    measures: dict[str, Measure] = field(default_factory=dict)
    dimensions: dict[str, str] = field(default_factory=dict)
    _rules: list[ColumnRule] = field(default_factory=lambda: [ColumnRule(name="day", type="date")])
    _rows: list[dict[str, object]] = field(default_factory=list)

    def add(self, name: str, label: str, cells: Cells, by: str = "") -> None:
        if by:
            by = self.dimensions[name] = self._column(ColumnRule(name=by, type="text"))
        heading = f"{label} by {by}" if by else label
        column = self._column(ColumnRule(name=heading, type="decimal", digits=28, scale=4))
        self.measures[name] = Measure(columns=(column,), label=label)
        for (day, member), total in sorted(cells.items(), key=lambda c: (c[0][0], c[0][1] or "")):
            self._rows.append({"day": day, by: member, column: total})

    def _column(self, rule: ColumnRule) -> str:
        while rule.name.casefold() in (each.name.casefold() for each in self._rules):
            rule.name += "_"
        self._rules.append(rule)
        return rule.name

    @property
    def rules(self) -> Rules:
        return Rules(columns=self._rules)

    def dataset(self, definition: Definition, queries: list[str]) -> Dataset:
        told = definition.model_dump(exclude={"database"}).values()
        names = [name for each in told for name in (each if isinstance(each, list) else [each])]
        return Dataset(
            measures=self.measures,
            dates=Dates(column="day"),
            queries=tuple(queries),
            names=tuple(filter(None, names)),
        )

    def store(self, folder: Path, database: str) -> RawTable:
        names = [rule.name for rule in self._rules]
        rows = [[row.get(name) for name in names] for row in self._rows]
        path = folder / "orders.parquet"
        table = write_table(names, [rows] if rows else [], path, name=path.name)
        return RawTable(
            table=table,
            sources=[Source(name=database, sha256=table.sha256, format="parquet")],
            options=ReadOptions(),
            accounting=Accounting(used=table.rows),
        )
