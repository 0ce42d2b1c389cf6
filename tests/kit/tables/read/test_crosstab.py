from datetime import date

import pytest

from agency import InputError
from agency_kit.tables import rows_sql

JANUARY, FEBRUARY = date(2024, 1, 1), date(2024, 2, 1)


@pytest.mark.parametrize(
    ("header", "quantity", "amount"),
    [
        (",Jan 2024,,Feb 2024,,Total,\nShop,Qty,Amount,Qty,Amount,Qty,Amount", "Qty", "Amount"),
        ("Shop,Qty Jan-24,Net Jan-24,Qty Feb-24,Net Feb-24,Total Qty,Total Net", "Qty", "Net"),
        ("Shop,2024-01_qty,2024-01_usd,2024-02_qty,2024-02_usd,total_qty,total_usd", "qty", "usd"),
        ("2024年\n门店,1月数量,1月金额,2月数量,2月金额,合计数量,合计金额", "数量", "金额"),
    ],
)
def test_each_measure_under_a_month_gets_a_column(tables, header, quantity, amount):
    clean = tables.clean(header + "\nA,1,10,2,20,3,30\nB,,,4,40,4,40\n")
    assert [column.name for column in clean.columns][1:] == ["Month", quantity, amount]
    rows = [("A", JANUARY, 1, 10), ("A", FEBRUARY, 2, 20), ("B", FEBRUARY, 4, 40)]
    assert tables.query(rows_sql(clean)) == rows


@pytest.mark.parametrize(
    "header", [",2023,2024,\nShop,Dec,Jan,Feb", "Shop,202312,202401,202402"], ids=["above", "six"]
)
def test_a_year_over_its_months_or_joined_to_them_dates_them(tables, header):
    rows = [("A", date(2023, 12, 1), 1), ("A", JANUARY, 2), ("A", FEBRUARY, 3)]
    assert tables.rows(header + "\nA,1,2,3\n") == rows


def test_months_that_come_round_again_are_in_the_next_year(tables):
    months = [f"{date(2000, month % 12 + 1, 1):%b}" for month in range(14)]
    rows = tables.rows(tables.csv([["Shop", *months], ["A", *range(14)]]), year=2023)
    assert rows[-2:] == [("A", JANUARY, 12), ("A", FEBRUARY, 13)]


def test_years_beside_a_column_of_months_become_rows(tables):
    rows = [("Jan", 2023, 1), ("Jan", 2024, 3), ("Feb", 2023, 2)]
    assert tables.rows("Month,2023,2024,Total\nJan,1,3,4\nFeb,2,,2\n") == rows


def test_years_beside_other_labels_stay_columns(tables):
    assert tables.rows("Shop,2023,2024\nOslo,1,3\nRome,2,4\n") == [("Oslo", 1, 3), ("Rome", 2, 4)]


def test_a_year_column_cannot_date_months_that_run_into_a_new_year(tables):
    with pytest.raises(InputError, match='run from Nov into a new year, so "Year"'):
        tables.read("Year,Nov,Dec,Jan\n2023,1,2,3\n")
