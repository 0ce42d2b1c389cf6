import pytest

from agency import InputError
from tests.teams.sales.team import days, run, write

DAYS = days("2024-01-01", "2024-02-29")


@pytest.mark.parametrize("cell", ["1.2K", "50.00 CR"])
def test_many_figures_that_cannot_be_read_stop_the_run(cell):
    path = write(["Date", "Amount"], [(day, cell if day.day % 10 == 0 else 5) for day in DAYS])
    with pytest.raises(InputError, match=f'5 cells of "Amount", such as "{cell}"'):
        run(path)
    assert run(path, measure="Amount").table()["2024-01"]["total"] == "140.00"


def test_a_date_written_once_for_several_rows_stops_the_run():
    path = write(["Date", "Amount"], [row for day in DAYS for row in ((day, 6), ("", 4))])
    with pytest.raises(InputError, match=r"40% of the total have no usable date.*fill it down"):
        run(path)
    assert "No usable date: 60 rows, worth 240" in run(path, date="Date").report.summary


def test_unlabelled_subtotals_do_not_stop_the_run():
    rows = [row for day in DAYS for row in ((day, 6), (day, 4), ("", 10))]
    assert run(write(["Date", "Amount"], rows)).table()["2024-01"]["total"] == "310.00"


@pytest.mark.parametrize(("column", "year"), [("Fiscal Year", 2024), ("Year", "FY2024")])
def test_a_financial_year_is_not_taken_for_a_calendar_year(column, year):
    path = write([column, "Month", "Sales"], [(year, "Jan", 5), (year, "Feb", 6)])
    with pytest.raises(InputError, match="holds financial years"):
        run(path)
    assert run(path, date=f"{column},Month").table()["2024-02"]["total"] == "6.00"


def test_a_quarters_subtotal_is_not_added_to_its_first_month():
    rows = [("Jan 2024", 5), ("Feb 2024", 9), ("Mar 2024", 4), ("Q1 2024", 18)]
    assert run(write(["Period", "Sales"], rows)).table()["2024-01"]["total"] == "5.00"
