"""What a model's query must hold, whatever the model says about it."""

import pytest

from agency_kit.metrics import Query
from agency_kit.questions.model.outline import outline
from agency_kit.questions.model.replies import Claim
from agency_kit.questions.model.sandbox import Sandbox
from agency_kit.questions.model.word_check import WordCheck
from tests.kit.questions import samples

REVENUE = {"metrics": ["revenue"]}
BY_REGION = REVENUE | {"splits": [{"column": "region"}]}


def where(column, value, operator="in"):
    return REVENUE | {"filters": [{"column": column, "operator": operator, "values": [value]}]}


def checked(reader, question, query, *claims):
    tokenizer = reader.tokenize(question)
    check = WordCheck(tokenizer, reader.unknown(tokenizer), reader.setting(question))
    claims = [Claim(text=text, part=part, name=name) for text, part, name in claims]
    return check.of_query(Query.model_validate(query), claims)


@pytest.mark.parametrize(
    ("question", "query", "claim", "complaint"),
    [
        ("Revenue in the West", REVENUE, None, '"West"'),
        ("Revenue excluding the West", where("region", "West"), None, '"West"'),
        ("Profit by region", BY_REGION, ("Profit", "metric", "revenue"), '"Profit"'),
        ("Revenue by channel", BY_REGION, None, '"channel"'),
        ("Revenue in 2023", REVENUE, None, '"2023"'),
        ("Revenue in 2023", REVENUE | {"period": ["2024-01-01", "2024-12-31"]}, None, '"2023"'),
        ("Top 2 regions by revenue", BY_REGION | {"limit": 5}, None, '"2"'),
        ("Monthly revenue", REVENUE, None, '"Monthly"'),
        ("Wholesale revenue", REVENUE, None, "does not cover"),
        ("Wholesale revenue", REVENUE, ("Wholesale", "wording", ""), '"Wholesale"'),
        ("Wholesale revenue", REVENUE, ("Wholesale revenue", "metric", "revenue"), '"Wholesale"'),
        ("Revenue for the midlands", REVENUE, ("for the midlands", "context", ""), '"midlands"'),
        ("Revenue", where("region", "West"), ("Revenue", "filter", "region"), "Nothing in the"),
        ("Revenue", REVENUE | {"period": ["2024-01-01", "2024-12-31"]}, None, "no period"),
    ],
)
def test_a_dropped_or_invented_part_goes_back(readers, question, query, claim, complaint):
    found = checked(readers["shop"], question, query, *filter(None, [claim]))
    assert complaint in " ".join(found.complaints)


@pytest.mark.parametrize(
    ("question", "query", "claim"),
    [
        ("Streams by region", BY_REGION, ("Streams", "metric", "revenue")),
        ("Revenue in the North", where("region", "South"), ("North", "filter", "region")),
    ],
)
def test_a_name_that_nothing_confirms_is_for_a_person_to_confirm(readers, question, query, claim):
    found = checked(readers["shop"], question, query, claim)
    assert list(found.guesses) == [claim[0]] and not found.complaints


@pytest.mark.parametrize(
    ("question", "query", "claim"),
    [
        ("Revenue in the UK", where("country", "United Kingdom"), ("UK", "filter", "country")),
        ("西部的销售额", where("region", "West"), ("西部", "filter", "region")),
        (
            "The board is nervous. Revenue by region",
            BY_REGION,
            ("The board is nervous.", "context", ""),
        ),
        ("What revenue did we rake in, by region?", BY_REGION, ("rake", "wording", "")),
    ],
)
def test_a_faithful_reading_passes(readers, question, query, claim):
    found = checked(readers["shop"], question, query, claim)
    assert not found.complaints and not found.guesses


def test_without_cell_values_a_model_sees_no_member(readers):
    def shown(cell_values):
        return str(outline(readers["shop"].glossary, [], ["UK"], cell_values=cell_values))

    secrets = "United Kingdom", "Cancelled", "2023-01-01"
    assert all(text in shown(True) and text not in shown(False) for text in secrets)


def test_the_sandbox_has_only_the_rows_that_the_description_keeps(datasets, tmp_path):
    rows = samples.rows_of("shop")
    kept = {order["order_id"] for order in rows["orders"] if order["status"] != "Cancelled"}
    count = "SELECT count(*) FROM lines"
    assert Sandbox(datasets["shop"], tmp_path).run(count).rows == [
        [str(sum(line["order_id"] in kept for line in rows["lines"]))]
    ]
    lifted = Sandbox(datasets["shop"], tmp_path, all_rows=["status"])
    assert lifted.run(count).rows == [[str(len(rows["lines"]))]]
