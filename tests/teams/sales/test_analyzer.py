import json
import random
from datetime import date
from decimal import Decimal

import pytest

from agency import InputError
from tests.teams.sales.team import days, run, write

HEADER = ["Date", "City", "Sales"]


def steady(first, last, keep=lambda day: True):
    cities = (("Oslo", 100), ("Rome", 50))
    return [
        (day, city, amount) for day in days(first, last) if keep(day) for city, amount in cities
    ]


@pytest.fixture
def two_years():
    return write(HEADER, steady("2023-01-01", "2024-11-12"))


def test_an_unfinished_month_is_compared_like_for_like_and_never_as_a_drop(two_years):
    result = run(two_years)
    assert result.marked("partial") == ["2024-11"]
    assert result.table()["2024-11"] == {
        "month": "2024-11",
        "total": "1800.00",
        "mom_pct": "",
        "yoy_pct": "",
        "partial": "true",
        "unusual": "false",
    }
    assert "came to 4,650 in October 2024" in result.text
    assert (
        "1,800 in 1–12 November 2024, level with 1–12 October 2024 and level with 1–12 Nov"
        in result.text
    )


def test_a_missing_month_is_named_and_is_the_base_of_nothing():
    result = run(write(HEADER, steady("2023-01-01", "2024-06-30", lambda d: f"{d:%y%m}" != "2305")))
    table = result.table()
    assert "2023-05" not in table
    assert (table["2023-06"]["mom_pct"], table["2024-05"]["yoy_pct"]) == ("", "")
    assert result.marked("unusual") == result.marked("partial") == []
    assert "The data has no rows for May 2023." in result.text
    assert "January–April 2024 came to 18,150 against 18,000" in result.text


def test_a_period_that_the_data_partly_covers_is_compared_where_it_does(two_years):
    text = run(two_years, period="2024-Q4").text
    assert "came to 6,450 in 1 October to 12 November 2024, " in text
    assert "only part of Q4 2024" in text
    assert "level with 1 October to 12 November 2023" in text


def test_a_period_outside_the_data_gets_the_range_that_is_covered(two_years):
    with pytest.raises(InputError, match="covers 2023-01-01 to 2024-11-12"):
        run(two_years, "Report on sales in Q3 2019")


def test_relative_and_yearless_periods_are_resolved_and_explained(two_years):
    relative = run(two_years, "Sales last quarter", as_of=date(2024, 5, 2))
    assert relative.analysis.period == "2024-Q1"
    assert "counted back" in relative.text
    assert "was taken as Q3 2024" in run(two_years, "Sales in Q3").text
    assert "up 150 (1.1%) on Q1 2024" in run(two_years, "Compare Q3 2024 with Q1 2024").text


def test_a_fall_that_did_not_happen_is_denied(two_years):
    assert "The data shows no fall" in run(two_years, "Why did revenue fall in Q3?").text


def test_a_goal_about_one_city_gets_that_city(two_years):
    result = run(two_years, "How are sales in Rome?")
    assert result.table()["2024-10"]["total"] == "1550.00"
    assert "Only rows with City = Rome" in result.text


def test_weeks_are_iso_weeks_and_come_with_the_months(two_years):
    result = run(two_years, "Write a weekly sales report")
    weeks = result.table("weekly.csv")
    assert (weeks["2022-W52"]["total"], weeks["2022-W52"]["partial"]) == ("150.00", "true")
    assert (weeks["2024-W45"]["total"], weeks["2024-W45"]["yoy_pct"]) == ("1050.00", "0.00")
    assert len(result.table()) == 23


def test_weekly_rows_make_no_unusual_five_week_months():
    fridays = steady("2022-01-01", "2024-03-31", lambda day: day.weekday() == 4)
    result = run(write(HEADER, fridays), grain="month")
    assert result.marked("unusual") == result.marked("partial") == []
    assert "hold different numbers of weeks" in result.text


def test_monthly_rows_are_complete_and_cannot_be_shown_by_week():
    path = write(HEADER, steady("2023-01-01", "2024-03-31", lambda day: day.day == 1))
    assert run(path).marked("partial") == []
    for parameters in ({"grain": "week"}, {"period": "2023-W10"}):
        with pytest.raises(InputError, match="one date for each month"):
            run(path, **parameters)


@pytest.mark.parametrize("closing", [[("Oslo", 100)], [("Oslo", 0), ("Rome", 0)]])
def test_a_last_month_that_is_half_reported_or_filled_with_zeros_is_no_drop(closing):
    rows = steady("2023-01-01", "2024-03-31", lambda day: day.day == 1)
    result = run(write(HEADER, rows + [("2024-04-01", *row) for row in closing]))
    assert result.marked("partial") == ["2024-04"]
    assert " down " not in result.text.replace("up or down", "")


def test_a_member_that_adds_up_the_others_is_not_counted_twice():
    rows = steady("2024-01-01", "2024-03-31")
    totals = [(day, "All cities", 150) for day in days("2024-01-01", "2024-03-31")]
    assert run(write(HEADER, rows + totals)).table()["2024-01"]["total"] == "4650.00"


def test_refunded_rows_are_left_out_and_named():
    rows = [(d, "Refunded" if d.day == 5 else "Paid", 10) for d in days("2024-01-01", "2024-03-31")]
    result = run(write(["Date", "Status", "Sales"], rows))
    assert result.table()["2024-01"]["total"] == "300.00"
    assert "Rows with Status = Refunded are left out." in result.text
    assert result.marked("partial") == result.analysis.dimensions == []


def test_what_the_goal_asks_for_and_the_file_lacks_stops_the_run(two_years):
    with pytest.raises(InputError, match='"profit" and "product"'):
        run(two_years, "Break down sales and profit by product")


def test_rows_without_a_date_or_an_amount_are_counted_and_left_out():
    odd = [(None, "Oslo", 7), ("9999-12-31", "Oslo", 8), ("2024-02-03", None, None)]
    result = run(write(HEADER, steady("2024-01-01", "2024-04-30") + odd))
    assert list(result.table()) == ["2024-01", "2024-02", "2024-03", "2024-04"]
    assert "No usable date: 2 rows, worth 15" in result.text
    assert "No usable amount: 1 row," in result.text


@pytest.mark.parametrize(("duplicates", "total"), [("keep", "4750.00"), ("drop", "4650.00")])
def test_duplicates_are_given_with_their_amount_either_way(duplicates, total):
    rows = steady("2024-01-01", "2024-03-31")
    result = run(write(HEADER, [*rows, rows[0]]), duplicates=duplicates)
    assert result.table()["2024-01"]["total"] == total
    assert "1 row, worth 100" in result.text


def test_a_base_that_is_not_positive_gives_a_difference_and_no_percentage():
    result = run(write(["Month", "Sales"], [("2024-01", 40), ("2024-02", -10), ("2024-03", 30)]))
    assert result.table()["2024-03"]["mom_pct"] == ""
    assert "came to 30 in March 2024, up 40 on February 2024" in result.text


@pytest.mark.parametrize("seed", range(12))
def test_any_table_gives_exact_totals_and_a_report_that_passes_the_audit(seed):
    chance = random.Random(seed)
    length = chance.choice([1, 3, 20, 70, 200, 400, 800, 1300])
    span = days("2019-01-01", "2024-12-31")[chance.randrange(400) :][:length]
    density, lowest = chance.choice([0.05, 0.5, 1]), chance.choice([-9000, 0, 5000])
    rows = [
        (
            day,
            chance.choice(["Oslo", "Rome", "Bern", None]),
            Decimal(chance.randint(lowest, 9999)) / 100,
        )
        for day in span
        if day == span[0] or chance.random() < density
    ]
    result = run(
        write(HEADER, rows),
        language=chance.choice(["en", "zh"]),
        audience=chance.choice(["management", "operations"]),
        grain=chance.choice([None, "quarter", "week"]) if len(rows) > 5 else None,
        period=chance.choice([None, None, f"{span[0]:%Y}", f"{rows[-1][0]:%Y-%m}"]),
    )
    totals = {}
    for day, _, amount in rows:
        totals[f"{day:%Y-%m}"] = totals.get(f"{day:%Y-%m}", 0) + amount
    assert {month: Decimal(row["total"]) for month, row in result.table().items()} == totals


@pytest.mark.parametrize(
    ("folder", "unusual", "said"),
    [
        (
            "a1_iowa_costco",
            [],
            [
                "$810K in October 2022",
                "up 18.1% on September 2022 and down 3.9% on October 2021",
                "$6.84M in January–October 2022, down $564K (7.6%)",
                "March 2022 (-$575K) and June 2022 (-$559K) more than explain the fall.",
                "They compare with strong months: March 2021 was",
                "(Bottles Sold) was down 11.4% and the average price up 4.3%",
                "WDM | $3,506,557 | $3,893,305 | -$386,748 |",
                "ANKENY | $17,261 | $0 | +$17,261 | new |",
                "SCOTCH WHISKIES (-$155K)",
                "| Mar 2021 | $1,097,324 | $475,531 | +130.8% | normal range |",
                "| Aug 2022 | $1,013,467 | $472,866 | +114.3% |",
                "| Mar 2020 | $685,945 | $262,093 | +161.7% |",
                "| Mar 2022 | $521,955 | $1,097,324 | -52.4% |",
                "The base was high: March 2021",
                "move is 30.3% up or down",
                "returns or corrections: 2 rows",
            ],
        ),
        (
            "a2_online_retail",
            [],
            ["up 14.9% on 1–9 December 2010", "5,268 rows, worth 21,741. They are included"],
        ),
        (
            "a3_brazil_fuel",
            ["2018-05", "2020-04", "2020-05"],
            ["The base was low: April 2020", "states no currency"],
        ),
    ],
)
def test_real_files_give_the_known_answers(real_data, folder, unusual, said):
    expected = json.loads((real_data / "sales" / folder / "expected.json").read_text())
    result = run(real_data / "sales" / folder / expected["file"])
    totals = {month: float(row["total"]) for month, row in result.table().items()}
    assert totals == pytest.approx(expected["monthly_totals"], abs=0.001, rel=0)
    assert result.marked("partial") == expected["partial_months"]
    assert result.marked("unusual") == unusual
    assert [phrase for phrase in said if phrase not in result.text] == []


@pytest.mark.parametrize("typo", ["2032-03-04", "2025-03-04"])
def test_a_mistyped_year_does_not_become_the_latest_period(typo):
    rows = [(day, 10) for day in days("2022-01-01", "2022-10-31")]
    path = write(["Date", "Sales"], [*rows, (typo, 77)])
    result = run(path, "Why did sales fall in Q3?")
    assert result.analysis.period == "2022-Q3"
    assert f"in no comparison: 77 on 4 March {typo[:4]}" in result.text


def test_a_mistyped_year_among_monthly_rows_is_not_the_headline():
    rows = [(f"2022-{month:02}-01", 100) for month in range(1, 12)]
    assert run(write(["Month", "Sales"], [*rows, ("2032-12-01", 100)])).analysis.period == "2022-11"


def test_the_summary_names_the_month_that_a_quarter_lacks():
    rows = [(day, 10) for day in days("2024-01-01", "2024-09-30") if day.month != 8]
    summary = run(write(["Date", "Sales"], rows), period="2024-Q3").report.summary
    assert "The data has no rows for August 2024." in summary


def test_a_quantity_counts_on_days_that_have_no_amount():
    rows = [
        (d, "" if d.day == 10 and d.month == 2 else 10, 2) for d in days("2024-01-01", "2024-02-29")
    ]
    text = run(write(["Date", "Amount", "Quantity"], rows), "Sales in February 2024").text
    assert "down 6.5%" in text  # from 62 units to 58
