from datetime import date

import pytest

from agency import InputError
from agency_kit.metrics import Comparison, Condition, Order, Query, Split, Threshold
from agency_kit.spans import Span, period_of


def test_a_query_comes_back_from_its_file():
    query = Query(
        metrics=["revenue"],
        splits=[Split(column="国家"), Split(grain="month")],
        filters=[Condition(column="code", values=["NO", "007", "null", "", None])],
        period=Span(date(2024, 1, 1), date(2024, 12, 31)),
        compare=Comparison(to="year_before"),
        having=[Threshold(show="change", operator="<", value="-2.5")],
        order=[Order(show="difference", descending=False)],
        limit=3,
        within=["month"],
    )
    assert Query.from_yaml(query.to_yaml()) == query


def test_members_typed_without_quotes_stay_as_typed():
    query = Query.from_yaml("metrics: [a]\nfilters: [{column: c, values: [NO, 007, 1.50, null]}]")
    assert query.filters[0].values == ("NO", "007", "1.50", None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("metrics: [a", "not YAML"),
        ("metrics: [a]\nlimits: 3", "limits"),
        ("metrics: [a]\nrunning: true", "needs a split with a grain"),
        ("metrics: [a]\norder: [{show: change}]", 'no "change"'),
        ("metrics: [a]\nperiod: [2024-02-01, 2024-01-01]", "ends before"),
        ("metrics: &a [a]\nwithin: *a", "alias"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        Query.from_yaml(text)


def test_fiscal_quarters_and_years_count_from_their_first_month():
    day = date(2024, 1, 15)
    assert period_of(day, "year", 4) == (date(2023, 4, 1), date(2024, 3, 31))
    assert period_of(day, "quarter", 2) == (date(2023, 11, 1), date(2024, 1, 31))
