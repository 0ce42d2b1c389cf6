from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency.errors import InputError
from agency.periods import find_period, find_times, resolve_period

DATA = {"as_of": date(2023, 2, 15), "first": date(2019, 1, 1), "last": date(2023, 2, 14)}

FOUND = {
    "why did revenue fall in Q3?": "Q3",
    "请处理2022年第三季度销售数据，找出同比和环比的异常波动": "2022-Q3",
    "整理一份上季度的销售分析": "last quarter",
    "看看Ｑ３的情况": "Q3",
    "the third quarter of 2022": "2022-Q3",
    "Q3 2022": "2022-Q3",
    "Q3'22": "2022-Q3",
    "2022q3": "2022-Q3",
    "the last quarter of 2021": "2021-Q4",
    "what happened in October?": "October",
    "Oct. 2022": "2022-10",
    "2022年10月报告": "2022-10",
    "二〇二二年十一月": "2022-11",
    "week 43 of 2022": "2022-W43",
    "2022年第43周": "2022-W43",
    "March 5, 2022": "2022-03-05",
    "25/03/2022": "2022-03-25",
    "去年": "last year",
    "去年10月": "October of last year",
    "今年上半年": "H1 of this year",
    "last year's Q3": "Q3 of last year",
    "last October": "last October",
    "the last six months": "last 6 months",
    "近三个月": "last 3 months",
    "over the past year": "last 12 months",
    "YTD figures": "year to date",
    "今年以来": "year to date",
    "did yesterday's orders drop?": "yesterday",
    "the most recent quarter": "latest quarter",
    "最近一个季度": "latest quarter",
    "since March": "March..",
    "3月以来": "March..",
    "up to June 2022": "..2022-06",
    "from March to May 2022": "2022-03..2022-05",
    "from November to February 2022": "2021-11..2022-02",
    "between 2020 and 2022": "2020..2022",
    "2020-2022": "2020..2022",
    "2022年1月至3月": "2022-01..2022-03",
    "2022年1到3月": "2022-01..2022-03",
    "Jan-Mar 2022": "2022-01..2022-03",
    "Q3 vs Q2": "Q3 vs Q2",
    "compare Q2 to Q3 2022": "2022-Q2 vs 2022-Q3",
    "this year against last year": "this year vs last year",
    "Q3 compared with last year": "Q3",
    "Q3 against the same quarter last year": "Q3",
    "last month vs the previous month": "last month",
    "上个月和去年同期相比": "last month",
    "how are we doing compared with 2021": "latest year vs 2021",
    "in 2022, how was Q3?": "2022-Q3",
    "sales in May": "May",
    "a Q3 report, which I need today": "Q3",
    "review 2022 and have it ready by tomorrow": "2022",
}


@pytest.mark.parametrize(("text", "period"), FOUND.items())
def test_a_range_is_found_in_canonical_words(text, period):
    assert find_period(text) == period


@pytest.mark.parametrize("period", sorted(set(FOUND.values())))
def test_canonical_words_read_as_themselves_and_resolve(period):
    assert find_period(period) == period
    assert resolve_period(period, **DATA).text == period


@pytest.mark.parametrize(
    "text",
    [
        "Find unusual month-on-month and year-on-year swings",
        "找出同比和环比的异常波动",
        "a monthly report, by quarter",
        "compare each month with the previous month and the year before",
        "每个月的销售额，做一份月报",
        "May I have a report on what may have gone wrong?",
        "send it to Jan",
        "read sales_2022.csv and 2021.xlsx",
        "the top 2000 rows, orders above $2000, in 2000 words",
        "how do we do compared with last year?",
        "帮我看一下周报",
        "分析一下月度趋势",
        "分析一下年度销售",
        "slides for tomorrow's meeting",
        "a report for next week's board meeting",
        "明天开会要用",
    ],
)
def test_comparisons_rhythms_deadlines_and_lookalikes_are_no_range(text):
    assert find_period(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "sales in summer 2022",
        "FY22 revenue",
        "Q3 of fiscal 2022",
        "the first two weeks of March",
        "the first half of March",
        "the last few months",
        "everything before 2021",
        "sales on 03/04/2022",
        "2022年春节期间",
        "2022年前三季度",
        "3月上旬",
        "2022-13",
        "2022-Q5",
        "2022-02-30",
    ],
)
def test_a_range_that_cannot_be_read_is_kept_and_then_refused(text):
    period = find_period(text)
    assert period
    with pytest.raises(InputError, match=r"cannot be read.*-p period="):
        resolve_period(period, **DATA)


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ("2022", "2022-01-01 2022-12-31 year stated"),
        (" 2022-q3 ", "2022-07-01 2022-09-30 quarter stated"),
        ("2020-02", "2020-02-01 2020-02-29 month stated"),
        ("2020-W53", "2020-12-28 2021-01-03 week stated"),
        ("2022-01-15..2022-03", "2022-01-15 2022-03-31 day stated"),
        ("Q3", "2022-07-01 2022-09-30 quarter data"),
        ("February 29", "2020-02-29 2020-02-29 day data"),
        ("November..January", "2022-11-01 2023-01-31 month data"),
        ("March..", "2022-03-01 2023-02-28 month data"),
        ("Q2, Q3", "2022-04-01 2022-09-30 quarter data"),
        ("上季度", "2022-10-01 2022-12-31 quarter as_of"),
        ("last week", "2023-02-06 2023-02-12 week as_of"),
        ("last 6 months", "2022-08-01 2023-01-31 month as_of"),
        ("last February", "2022-02-01 2022-02-28 month as_of"),
        ("year to date", "2023-01-01 2023-02-15 day as_of"),
        ("yesterday", "2023-02-14 2023-02-14 day as_of"),
    ],
)
def test_a_period_resolves_to_dates(period, expected):
    found = resolve_period(period, **DATA)
    assert f"{found.start} {found.end} {found.grain} {found.basis}" == expected


def test_a_period_without_a_year_names_the_years_passed_over():
    found = resolve_period("Q1", **DATA)
    assert (found.label, found.partial) == ("2023-Q1", True)
    assert found.other_years == (2019, 2020, 2021, 2022)


@pytest.mark.parametrize(
    ("period", "later", "earlier"),
    [
        ("Q3 vs Q2", "2022-Q3", "2022-Q2"),
        ("Q1 vs Q4", "2023-Q1", "2022-Q4"),
        ("2020 vs 2022", "2022", "2020"),
    ],
)
def test_the_later_of_two_periods_is_set_against_the_earlier(period, later, earlier):
    found = resolve_period(period, **DATA)
    assert (found.label, found.against.label) == (later, earlier)


@pytest.mark.parametrize(
    ("period", "message"),
    [
        ("2018", "covers 2019-01-01 to 2023-02-14, and has nothing for 2018"),
        ("2022 vs 2018", "has nothing for 2018"),
        ("next year", r"next year \(2024, counted from 2023-02-15\).*-p as_of="),
        ("2022..2021", "ends before it starts"),
        ("2019, 2021, 2023", "3 separate periods"),
        ("soon", "cannot be read"),
        ("2022 maybe", "cannot be read"),
        ("last 9999 years", "cannot be read"),
        ("", "cannot be read"),
    ],
)
def test_a_period_that_cannot_be_used_says_why(period, message):
    with pytest.raises(InputError, match=message):
        resolve_period(period, **DATA)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["day", "week", "month", "quarter", "year"]),
)
def test_the_last_unit_ends_where_this_one_starts_and_its_label_means_the_same(day, unit):
    data = {"as_of": day, "first": date(1980, 1, 1), "last": date(2070, 1, 1)}
    this, last = (resolve_period(f"{which} {unit}", **data) for which in ("this", "last"))
    assert this.start <= day <= this.end
    assert last.end + timedelta(days=1) == this.start
    again = resolve_period(last.label, **data)
    assert (again.start, again.end) == (last.start, last.end)


WORDS = [*FOUND.values(), "..", " vs ", " to ", "年", "十", "0", "since ", " of ", "比", " ", "月"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=5).map("".join))
def test_any_words_resolve_in_order_or_are_refused(text):
    try:
        found = resolve_period(find_period(text), **DATA)
    except InputError as error:
        assert "period" in str(error)
    else:
        assert found.start <= found.end


def test_a_year_to_date_in_a_named_year_is_that_year():
    assert find_period("YTD sales for 2025") == find_period("2025 year to date sales") == "2025"


def test_each_time_is_found_with_its_place():
    text = "Q3 2022 against the end of March 2021"
    found = [(text[start:end], words) for start, end, words in find_times(text)]
    assert found == [("Q3 2022", "2022-Q3"), ("March 2021", "2021-03")]
