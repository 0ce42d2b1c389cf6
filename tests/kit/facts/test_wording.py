from datetime import date
from decimal import Decimal

import pytest

from agency_kit.facts import Measure, Span
from agency_kit.facts.wording import amount, percent, period_name


@pytest.mark.parametrize(
    ("first", "last", "english", "chinese"),
    [
        ("2022-10-01", "2022-10-31", "October 2022", "2022年10月"),
        ("2022-07-01", "2022-09-30", "Q3 2022", "2022年第三季度"),
        ("2022-01-01", "2022-10-31", "January–October 2022", "2022年1月至10月"),
        ("2021-11-01", "2022-02-28", "November 2021 to February 2022", "2021年11月至2022年2月"),
        ("2011-12-01", "2011-12-09", "1–9 December 2011", "2011年12月1日至9日"),
        ("2024-12-30", "2025-01-05", "week 1 of 2025", "2025年第1周"),
        ("2024-02-29", "2024-02-29", "29 February 2024", "2024年2月29日"),
    ],
)
def test_a_period_has_its_usual_name(first, last, english, chinese):
    span = Span(date.fromisoformat(first), date.fromisoformat(last))
    assert (period_name(span, "en"), period_name(span, "zh")) == (english, chinese)


@pytest.mark.parametrize(
    ("number", "english", "chinese"),
    [
        ("6841878.39", "$6.84M", "684.19万美元"),
        ("-1234.5", "-$1,235", "-1,235美元"),
        ("12.345", "$12.35", "12.35美元"),
        ("0.004", "$0.0040", "0.0040美元"),
    ],
)
def test_amounts_round_half_up_and_never_to_nothing(number, english, chinese):
    dollars = Measure(columns=("a",), label="Sales", currency="USD")
    written = [amount(Decimal(number), dollars, code, short_from=10**6) for code in ("en", "zh")]
    assert written == [english, chinese]


def test_a_tiny_change_keeps_its_direction():
    assert percent(Decimal("-0.02"), signed=True) == "-0.02%"
