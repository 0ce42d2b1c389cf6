"""Small files, each in the shape of an export that is easily misread."""

import json
from pathlib import Path

import pytest

from agency import InputError
from agency_kit.dataset import dataset_yaml
from tests.kit.dataset.totals import described, monthly

FOLDER = Path(__file__).with_name("meaning")
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))
FILTERS = {"two_filters.csv": {"where": "kind = fruit and form = canned"}}
REFUSED = ["second_table_shifted.csv"]


@pytest.mark.parametrize(
    "case",
    [c for c in CASES if c["totals"] and c["files"][0] not in REFUSED],
    ids=lambda c: c["files"][0],
)
def test_the_totals_are_right_and_the_description_given_back_changes_nothing(case):
    paths = [FOLDER / name for name in case["files"]]
    dataset = described(*paths, **case.get("params", {}), **FILTERS.get(paths[0].name, {}))
    assert monthly(dataset) in case["totals"]
    again = described(*paths, given=dataset_yaml(dataset))
    assert again.description == dataset.description
    assert again.notes == dataset.notes


def test_a_second_table_under_the_first_is_named():
    with pytest.raises(InputError, match="second table"):
        described(FOLDER / "second_table_shifted.csv")


def test_freight_does_not_stand_in_for_sales():
    assert list(described(FOLDER / "join2/orders.csv").description.metrics)[:1] == ["orders"]
