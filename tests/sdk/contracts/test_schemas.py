from datetime import date
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, TypeAdapter

from agency import File, Kind, Table, payloads
from agency._contracts.schemas import Schema, misfit, parse_schema, parse_typed
from agency.errors import Refused


class Point(BaseModel):
    x: int
    y: int


class Across(BaseModel):
    x: float


class Tree(BaseModel):
    value: int
    children: list["Tree"]


class Words(BaseModel):
    value: str
    children: list["Words"]


Raw, Clean = Annotated[Table, Kind("raw")], Annotated[Table, Kind("clean")]


def of(annotation):
    return parse_schema(payloads.dumps(TypeAdapter(annotation).json_schema()))


@pytest.mark.parametrize(
    ("offered", "wanted"),
    [
        (int, float),
        (int, int | None),
        (Any, Point),
        (Point, Any),
        (Point, Across),
        (list[Point], list[Across]),
        (dict[str, int], dict[str, float]),
        (Literal["a"], Literal["a", "b"]),
        (Literal["a", "b"], str),
        (Tree, Tree),
        (Table, File),
        (Clean, Table),
        (Clean, Clean | None),
    ],
)
def test_a_narrower_schema_fits_a_wider_one(offered, wanted):
    assert misfit(of(offered), of(wanted)) is None


@pytest.mark.parametrize(
    ("offered", "wanted", "reason"),
    [
        (float, int, "gives number, where integer is needed"),
        (int | None, int, "integer or null"),
        (Across, Point, 'no field "y"'),
        (list[str], list[int], "in its items"),
        (dict[str, str], dict[str, int], "in its values"),
        (Point, dict[str, str], 'in "x"'),
        (Literal["a", "c"], Literal["a", "b"], '"a" or "c"'),
        (str, Literal["a"], "gives string"),
        (Tree, Words, 'in "value"'),
        (Raw, Clean, "gives raw, where clean is needed"),
        (Table, Clean, "where clean is needed"),
        (File, Table, "where table is needed"),
    ],
)
def test_a_misfit_says_where(offered, wanted, reason):
    assert reason in misfit(of(offered), of(wanted))


def test_a_value_is_described_by_its_own_kind():
    assert (str(of(Raw)), str(of(Table)), str(of(list[File]))) == ("raw", "table", "list of file")


TYPES = st.recursive(
    st.sampled_from([int, float, str, bool, type(None), Literal["a"], Literal["a", "b"]]),
    lambda inner: st.one_of(
        inner.map(lambda each: list[each]),
        inner.map(lambda each: dict[str, each]),
        inner.map(lambda each: each | None),
    ),
    max_leaves=3,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TYPES, TYPES, st.data())
def test_every_value_of_a_fitting_schema_is_accepted(offered, wanted, data):
    assert misfit(of(offered), of(offered)) is None
    if misfit(of(offered), of(wanted)) is None:
        value = data.draw(st.from_type(offered))
        if b"NaN" not in (text := payloads.dumps(value)) and b"Infinity" not in text:
            assert of(wanted).accepts(value)


def test_a_part_of_a_recursive_schema_still_validates():
    children = of(Tree).field("children")
    assert children.accepts([{"value": 1, "children": []}])
    assert "0.value" in children.violation([{"value": "1", "children": []}])


def test_a_violation_stays_short_for_a_huge_value():
    assert len(of(int).violation("x" * 100_000)) < 300


def test_a_schema_may_not_refer_to_a_file(tmp_path):
    (tmp_path / "other.json").write_text('{"type": "integer"}')
    with pytest.raises(Refused, match="self-contained"):
        parse_schema(payloads.dumps({"$ref": (tmp_path / "other.json").as_uri()}))


@pytest.mark.parametrize("text", [b"{", b"[]", b"5", b'{"type": "word"}', b'{"$ref": "#/none"}'])
def test_an_invalid_schema_is_refused(text):
    with pytest.raises(Refused, match="not valid"):
        parse_schema(text)


@pytest.mark.parametrize(
    ("texts", "annotation", "value"),
    [
        (["2022"], str | None, "2022"),
        (["7"], int, 7),
        (["Yes"], bool, True),
        (["WEEK "], Literal["week", "month"], "week"),
        (["a, b"], list[str], ["a", "b"]),
        (["地区，品类"], list[str], ["地区", "品类"]),
        (["a, b", "c"], list[str], ["a, b", "c"]),
        (["[1, 2]"], list[int], [1, 2]),
        (['["a", "b"]'], str | list[str], ["a", "b"]),
        (["[new], [old]"], list[str], ["[new]", "[old]"]),
        (['{"a": '], str, '{"a": '),
        (['{"x": 1, "y": 2}'], Point, {"x": 1, "y": 2}),
        (["2022-03-05"], date | None, "2022-03-05"),
        (["2022/3/5"], date, "2022-03-05"),
    ],
)
def test_typed_text_is_read_by_its_schema(texts, annotation, value):
    assert parse_typed(texts, of(annotation)) == value


@pytest.mark.parametrize(
    ("texts", "annotation", "message"),
    [
        (["many"], int, "takes integer"),
        (["1", "2"], int, "one value"),
        (["5000"], Annotated[int, Field(le=1000)], "maximum of 1000"),
        (['["a", "b"'], list[str], "takes list of string"),
        (["['a', 'b']"], list[str], "not valid JSON"),
        (["[a, b]"], list[str], "not valid JSON"),
        (["{a: 1, b: 2}"], list[str], "not valid JSON"),
        (['{"a": 1,}'], str | dict, "not valid JSON"),
        (["1, x"], list[int], "takes integer"),
        (["day"], Literal["week", "month"], '"week" or "month"'),
        (["2022-02-30"], date | None, "YYYY-MM-DD"),
        (["05/03/2022"], date, "YYYY-MM-DD"),
    ],
)
def test_typed_text_that_does_not_fit_says_what_would(texts, annotation, message):
    with pytest.raises(ValueError, match=message):
        parse_typed(texts, of(annotation))


def test_text_for_a_list_of_itself_is_refused():
    nested = {"type": "array", "items": {"$ref": "#/$defs/n"}}
    with pytest.raises(ValueError, match="takes list"):
        parse_typed(["x"], parse_schema(payloads.dumps(nested | {"$defs": {"n": nested}})))


@pytest.mark.parametrize("text", ["[]", "[1, 2]"])
def test_a_json_list_that_does_not_fit_is_not_taken_for_one_item(text):
    names = Schema({"type": "array", "items": {"type": "string"}, "minItems": 1})
    with pytest.raises(ValueError, match="list of string"):
        parse_typed([text], names)
