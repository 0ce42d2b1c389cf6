from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from pydantic import BaseModel, Field, TypeAdapter

from agency import File, Refused, Table, Verdict, payloads
from agency._contracts.example_values import example
from agency._contracts.schemas import Schema


class Tree(BaseModel):
    name: str
    children: list["Tree"]
    parent: "Tree | None"


def made_up(kind):
    adapter = TypeAdapter(kind)
    return adapter.validate_json(payloads.dumps(example(Schema(adapter.json_schema()))))


@pytest.mark.parametrize(
    "kind",
    [
        *(str, int, float, bool, None, Any, date, datetime, UUID, Decimal, Tree, File, Table),
        Literal["a", "b"],
        tuple[int, str],
        dict[str, int],
        Annotated[set[int], Field(min_length=3)],
        Annotated[list[str], Field(max_length=0)],
        Annotated[float, Field(gt=0, lt=0.5)],
        Annotated[int, Field(lt=-7, multiple_of=5)],
        Annotated[str, Field(min_length=20)],
        Annotated[str, Field(pattern=r"^(\d{4})-Q[1-4]|x+$")],
    ],
)
def test_a_made_up_value_fits_its_schema(kind):
    schema = Schema(TypeAdapter(kind).json_schema())
    assert schema.violation(example(schema)) is None
    made_up(kind)


def test_a_made_up_verdict_approves_and_a_list_has_an_item():
    assert made_up(Verdict).approved
    assert len(made_up(list[int])) == 1


def test_files_are_left_out_where_they_may_be():
    assert made_up(File | None) is None
    assert made_up(list[File]) == []


def test_a_schema_that_nothing_fits_says_what_to_add():
    with pytest.raises(Refused, match="examples"):
        example(Schema({"type": "integer", "minimum": 2, "maximum": 1}))
