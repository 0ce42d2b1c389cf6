"""What a database tells of itself, and what a query gives."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_bytes="hex")


class Field(_Model):
    """A column. `type` is as the database declares it, which in SQLite may be nothing."""

    name: str
    type: str
    nullable: bool


class ForeignKey(_Model):
    """`columns` refer to `references` in the relation whose name is `table`."""

    columns: list[str]
    table: str
    references: list[str]


class Relation(_Model):
    """A table or view. `name` has a schema only outside the default one; `sql` follows FROM.

    `rows` is an estimate, and None where the database has none.
    """

    name: str
    sql: str
    kind: Literal["table", "view"]
    columns: list[Field]
    primary_key: list[str] = []
    foreign_keys: list[ForeignKey] = []
    rows: int | None = None


class Result(_Model):
    """`query` is the text that ran, with its parameters written out, to show in a report."""

    query: str
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]
