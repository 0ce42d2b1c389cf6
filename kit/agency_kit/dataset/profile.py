"""One profile for files and databases: a bounded sample, and exact counts on request.

Inference sees only this, so the same rows get the same description wherever they are stored.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agency_kit.dataset.models import Source, SourceColumn
from agency_kit.dataset.sql.expressions import column_sql

if TYPE_CHECKING:
    from numpy.typing import NDArray

Row = tuple[Any, ...]

MOST_MEMBERS = 500
# A larger table of a database is scanned only for what would change its totals.
_QUICK_ROWS = 1_000_000


@dataclass
class Cells:
    """A table where it is stored. Queries here use only SQL that all four databases share."""

    relation: str
    run: Callable[[str], list[Row]]
    quote: Callable[[str], str]
    literal: Callable[[Any], str]


@dataclass(eq=False)
class Column:
    table: Profile = field(repr=False)
    stored: SourceColumn
    values: list[Any] = field(repr=False)
    """The sample, row for row with the table's other columns."""
    coded: bool = False
    """The reader found that it is a code."""
    units: Sequence[str] = ()
    kind: str = ""
    """What it holds, such as `price` or `identifier`; see `infer.kinds`."""
    owner: str = ""
    """The described table that it belongs to, if not the one that it is stored in."""

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def type(self) -> str:
        return self.stored.type

    @property
    def home(self) -> str:
        return self.owner or self.table.name

    @property
    def sql(self) -> str:
        return column_sql(self.home, self.name)

    @property
    def is_number(self) -> bool:
        return self.type in ("integer", "decimal")

    @property
    def is_time(self) -> bool:
        return self.type in ("date", "timestamp")

    @cached_property
    def counts(self) -> Counter[Any]:
        counts = Counter(self.values)
        counts.pop(None, None)
        return counts

    @cached_property
    def filled(self) -> int:
        return self.counts.total()

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @property
    def missing(self) -> float:
        return 1 - self.filled / max(len(self.values), 1)

    @cached_property
    def least(self) -> Any:
        return min(self.counts, default=0)

    @cached_property
    def most(self) -> Any:
        return max(self.counts, default=0)

    @cached_property
    def median(self) -> Any:
        return sorted(self.counts.elements())[self.filled // 2] if self.filled else 0

    @cached_property
    def numbers(self) -> NDArray[Any]:
        """NaN where a cell is empty."""
        import numpy

        return numpy.array(self.values, dtype=float)

    @cached_property
    def members(self) -> list[Any]:
        """Every value in the whole table, commonest first; none if there are over 500."""
        if self.distinct > MOST_MEMBERS:
            return []
        found = [value for value, _ in self.counts.most_common()]
        if not self.table.complete:
            cells = self.table.cells
            query = f"SELECT DISTINCT {cells.quote(self.name)} FROM {cells.relation}"
            rows = cells.run(f"{query} LIMIT {MOST_MEMBERS + 1}")
            rare = {self.like_sample(value) for (value,) in rows} - {None, "", *found}
            found += sorted(rare, key=str)
        return found if len(found) <= MOST_MEMBERS else []

    def like_sample(self, value: Any) -> Any:
        """A label or a code from a query, as the sample would hold it."""
        return str(value) if self.type == "text" and value is not None else value


@dataclass(eq=False)
class Profile:
    name: str
    origins: list[str]
    """As `source` in the description."""
    source: Source
    cells: Cells
    columns: list[Column] = field(default_factory=list)
    key: list[Column] = field(default_factory=list)
    joins: dict[Profile, list[Column]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.source.title

    @property
    def rows(self) -> int:
        return self.source.accounting.used

    @property
    def sampled(self) -> int:
        return len(self.columns[0].values)

    @property
    def complete(self) -> bool:
        """Whether the sample is the whole table."""
        return self.sampled >= self.rows

    @property
    def quick(self) -> bool:
        """Whether a scan costs little."""
        return self.source.file is not None or self.rows <= _QUICK_ROWS

    def of_kind(self, *kinds: str) -> list[Column]:
        return [column for column in self.columns if column.kind in kinds]

    def column(self, name: str) -> Column | None:
        """In any letter case and spacing."""
        wanted = name.casefold().split()
        alike = [column for column in self.columns if column.name.casefold().split() == wanted]
        return next(
            (column for column in alike if column.name == name), alike[0] if alike else None
        )

    def ancestors(self) -> list[Profile]:
        """The tables that its joins reach, nearest first."""
        found = list(self.joins)
        for table in found:
            found += [other for other in table.joins if other not in found]
        return found

    def is_unique(self, columns: Sequence[Column]) -> bool:
        """Whether no two rows share their values. An empty cell equals no other."""
        if {column.name for column in columns} == set(self.source.primary_key):
            return True
        keys = [key for key in zip(*(c.values for c in columns), strict=True) if None not in key]
        if not keys or len(set(keys)) < len(keys):
            return False
        proven = self.source.file and self.source.file.duplicates.unique
        if self.complete or not self.quick or any(column.name == proven for column in columns):
            return True
        names = [self.cells.quote(column.name) for column in columns]
        filled = " AND ".join(f"{name} IS NOT NULL" for name in names)
        return not self.cells.run(
            f"SELECT 1 FROM {self.cells.relation} WHERE {filled} "
            f"GROUP BY {', '.join(names)} HAVING count(*) > 1 LIMIT 1"
        )
