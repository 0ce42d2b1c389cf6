"""Keeps rows that arrive in a live database during a run out of all of its figures."""

from collections.abc import Iterator, Mapping

from agency import Database
from agency_kit.dataset.models import Dataset
from agency_kit.dataset.sql.connection import Connection
from agency_kit.tools.sql.dialects import identifier


class Pinned(Mapping[str, str]):
    """Each table's relation, up to the highest whole-number key that it had at its first use.

    The bound is written into the dataset's source, so the auditor reads the same rows.
    """

    def __init__(self, dataset: Dataset, db: Connection) -> None:
        self._dataset, self._db, self._relations = dataset, db, dict[str, str]()

    def __getitem__(self, table: str) -> str:
        if table not in self._relations:
            self._relations[table] = self._pinned(table)
        return self._relations[table]

    def _pinned(self, table: str) -> str:
        source, relation = self._dataset.sources[table], self._db.relations[table]
        keys = [source.column(name) for name in self._dataset.description.tables[table].key[:1]]
        numbered = any((key.type, key.stored) == ("integer", "native") for key in keys)
        if not (numbered and isinstance(source.database, Database)):
            return relation
        key = identifier(source.dialect, keys[0].name)
        ((highest,),) = self._db.rows(f"SELECT MAX({key}) FROM {relation} AS whole")
        if isinstance(highest, int):
            relation = (
                f"(SELECT * FROM {relation} AS whole WHERE {key} <= {highest} OR {key} IS NULL)"
            )
            self._dataset.sources[table] = source.model_copy(update={"relation": relation})
        return relation

    def __iter__(self) -> Iterator[str]:
        return iter(self._db.relations)

    def __len__(self) -> int:
        return len(self._db.relations)
