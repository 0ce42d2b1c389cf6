from itertools import accumulate

import pytest

from agency import InputError
from tests.teams.sales.team import days, run, write

OWN = [950, 1010, 1080, 990, 940, 1020, 1100, 970, 1000, 930, 1060, 1090]


def monthly(column, *years):
    rows = [
        (f"{year}-{month:02}", value)
        for year, values in enumerate(years, 2023)
        for month, value in enumerate(values, 1)
    ]
    return write(["Month", column], rows)


@pytest.mark.parametrize("years", [1, 2])
@pytest.mark.parametrize("column", ["YTD Sales", "本年累计销售额", "Cumulative", "Revenue"])
def test_a_running_total_is_not_summed_unless_the_user_insists(column, years):
    path = monthly(column, *[list(accumulate(OWN))] * years)
    with pytest.raises(InputError, match=f'more than once.*-p measure="{column}"'):
        run(path)
    assert run(path, measure=column).table()["2023-02"]["total"] == "1960.00"


@pytest.mark.parametrize(
    "years",
    [
        [OWN, OWN],
        [range(1000, 2200, 100), range(2200, 3400, 100)],
        [[100 * 2**month for month in range(12)]],
        [[*range(1000, 2100, 100), 5000]] * 2,
    ],
)
def test_growth_and_a_december_peak_are_no_running_totals(years):
    assert run(monthly("Revenue", *years)).analysis.measure == ["Revenue"]


def orders(*columns):
    lines = [("Tea", 1, 10), ("Pot", 2, 25)]
    rows = [
        {"Product": name, "Quantity": count, "Unit Price": price, "Order Total": 60}
        | {"Order ID": f"A{day:%m%d}", "Date": day, "Total": count * price}
        for day in days("2024-01-01", "2024-02-29")
        for name, count, price in lines
    ]
    header = ["Order ID", "Date", "Product", *columns]
    return write(header, [[row[name] for name in header] for row in rows])


@pytest.mark.parametrize("others", [["Quantity", "Unit Price"], ["Total"]])
def test_an_orders_total_on_each_of_its_lines_gives_way_to_the_lines_own(others):
    assert run(orders("Order Total", *others)).table()["2024-01"]["total"] == "1860.00"


def test_an_orders_total_alone_is_refused():
    with pytest.raises(InputError, match="each order's total on every row"):
        run(orders("Order Total", "Quantity"))


@pytest.mark.parametrize(("key", "mark"), [("Order ID", ""), ("Name", "#")])
def test_a_plain_amount_that_repeats_on_each_line_of_an_order_stops_the_run(key, mark):
    def orders(amount):
        rows = [
            (f"{mark}{1000 + number}", day, product, amount(number))
            for number, day in enumerate(days("2024-01-01", "2024-02-29"))
            for product in ("Tea", "Mug")
        ]
        return write([key, "Date", "Product", "Amount"], rows)

    with pytest.raises(InputError, match="each order's total"):
        run(orders(lambda number: 10 + number))
    assert run(orders(lambda _: 5)).table()["2024-01"]["total"] == "310.00"


def test_equal_instalments_of_an_invoice_are_added_up():
    dated = enumerate(days("2024-01-01", "2024-02-29"))
    rows = [(f"INV{n % 30}", day, 10 + n % 30) for n, day in dated]
    result = run(write(["Invoice No", "Date", "Amount"], rows))
    assert result.table()["2024-01"]["total"] == "745.00"


def test_lines_without_a_quantity_count_at_their_price():
    assert run(orders("Order Total", "Unit Price")).table()["2024-01"]["total"] == "1085.00"


def test_a_price_does_not_stand_in_for_a_running_total():
    rows = [(day, 5, 50 * day.day) for day in days("2024-01-01", "2024-01-31")]
    with pytest.raises(InputError, match="a running total"):
        run(write(["Date", "Price", "Cumulative Sales"], rows))


def test_a_table_with_many_columns_of_dates_fits_in_memory():
    checks = [f"Checked {number}" for number in range(250)]
    dates = [f"2023-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    rows = [
        (f"INV-{n}", dates[n % 336], 2, *(dates[(n + k) % 336] for k in range(250)))
        for n in range(2016)
    ]
    result = run(write(["Invoice Number", "Order Date", "Amount", *checks], rows))
    assert result.table()["2023-02"]["total"] == "336.00"
