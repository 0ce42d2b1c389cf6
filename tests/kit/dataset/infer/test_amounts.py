from itertools import accumulate

import pytest

from agency import InputError
from tests.kit.dataset.totals import Asked, days, described, figures, january, monthly, used, write

DAYS = days("2024-01-01", "2024-02-29")


def numbers(*names):
    rows = [
        (day, *(f"{10 * (i + 1) + (day.day * (i + 2)) % 7}.5" for i in range(len(names))))
        for day in DAYS
    ]
    return write(["Date", *names], rows)


@pytest.mark.parametrize(
    ("columns", "measure"),
    [
        (["Quantity", "Unit Price", "Tax 5%", "Total", "cogs"], ["Total"]),
        (["Units Sold", "Sale Price", "Gross Sales", "Discounts", "Sales", "Profit"], ["Sales"]),
        (["QUANTITYORDERED", "PRICEEACH", "MSRP"], ["QUANTITYORDERED", "PRICEEACH"]),
        (["qty", "unit_price", "unit_cost"], ["qty", "unit_price"]),
        (["Quantity", "UnitPrice", "TotalPrice"], ["TotalPrice"]),
        (["Weekly_Sales", "Temperature", "Fuel_Price", "CPI"], ["Weekly_Sales"]),
        (["Menge", "Einzelpreis", "Nettoumsatz"], ["Nettoumsatz"]),
        (["Cantidad", "Precio"], ["Cantidad", "Precio"]),
        (["销售数量", "销售单价", "销售金额", "成本"], ["销售金额"]),
        (["销量", "销售单价"], ["销量", "销售单价"]),
        (["Sales Target", "Sales Tax", "Amount"], ["Amount"]),
        (["Vlr Unit", "Qtde Vendida"], ["Qtde Vendida", "Vlr Unit"]),
        (["Quantity", "Purchase Price Per Unit"], ["Quantity", "Purchase Price Per Unit"]),
        (["Passengers"], ["Passengers"]),
        (["Gross Sales", "Discounts", "Net Sales", "Total Collected"], ["Net Sales"]),
        (["Budget", "Actual", "Forecast", "Variance"], ["Actual"]),
        (["销售计划", "实际完成", "销售预测"], ["实际完成"]),
        (["Projected Revenue", "Revenue Change", "Amount"], ["Amount"]),
        (["Sales to date", "Takings in month"], ["Takings in month"]),
        (["Gross", "Fee", "Net", "Insurance Amount"], ["Gross"]),
        (["Net", "VAT", "Gross"], ["Net"]),
        (["Nettowert", "Steuerbetrag"], ["Nettowert"]),
        (["Total HT", "TVA", "Total TTC"], ["Total HT"]),
        (["Amount Due", "Line Amount"], ["Line Amount"]),
        (["Annual Income", "Price ($)"], ["Price ($)"]),
        (["Total", "gross income"], ["Total"]),
        (["Total Volume", "Total Bags"], ["Total Volume"]),
        (["item_price", "item_cnt_day"], ["item_cnt_day", "item_price"]),
    ],
)
def test_the_measure_is_the_money_that_was_taken(columns, measure):
    dataset = described(numbers(*columns))
    assert (used(dataset), dataset.doubts) == (measure, [])


@pytest.mark.parametrize("columns", [["Web Sales", "Shop Sales"], ["Alpha", "Beta"]])
def test_measures_that_are_as_likely_are_asked_about_unless_one_is_named(columns):
    dataset = described(numbers(*columns))
    with pytest.raises(Asked) as asked:
        monthly(dataset)
    assert (asked.value.key, asked.value.options) == ("measure", columns)
    assert figures(dataset, "rows") == len(DAYS)
    assert used(described(numbers(*columns), measure=columns[1].lower())) == columns[1:]
    both = described(numbers(*columns), measure=" + ".join(columns))
    assert figures(both) == sum(figures(described("sales.csv", measure=c)) for c in columns)


@pytest.mark.parametrize("code", ["Sales Order", "Sales Document", "Sales Region", "Sale Year"])
def test_a_code_with_sales_in_its_name_is_not_summed(code):
    rows = [(day, 2000 + day.day, 5.5) for day in DAYS]
    assert used(described(write(["Date", code, "Net Value"], rows))) == ["Net Value"]


def test_a_column_of_zeros_and_one_of_row_numbers_are_not_the_measure():
    assert january(write(["Date", "Other Sales", "Amount"], [(d, 0, 5) for d in DAYS])) == 155
    assert january(write(["", "Date", "Price"], [(n, d, 5) for n, d in enumerate(DAYS)])) == 155


def test_arithmetic_alone_shows_amount_cost_and_profit():
    rows = []
    for day in DAYS:
        count, price, cost = 2 + day.day % 5, 10.5 + day.day % 3, 4.25 + day.day % 3
        rows.append((day, count * cost, price, count * (price - cost), count, count * price, cost))
    dataset = described(write(list("abcdefg"), rows))
    assert [used(dataset, name) for name in ("revenue", "cost", "profit", "units")] == [
        ["f"], ["b"], ["d"], ["e"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("heading", "cells", "net"),
    [
        ("Discount", (0, 0.1), 18),
        ("Discount", ("0%", "10%"), 18),
        ("Discount %", (0, 12), 17.6),
        ("Discount Amount", (0, 3), 17),
        ("折扣", (1, 0.8), 16),
    ],
)
def test_a_discount_is_deducted_however_it_is_written(heading, cells, net):
    rows = [(DAYS[0], 2, 10, cell) for cell in cells]
    dataset = described(write(["Date", "Qty", "Price", heading], rows))
    assert (figures(dataset), figures(dataset, "discount")) == (20 + net, round(20 - net, 2))


def test_a_price_that_grows_with_the_quantity_is_the_lines_amount():
    rows = [
        (d, f"Item {d.day % 2}", 1 + d.day % 3, (1 + d.day % 3) * (4 + d.day % 2)) for d in DAYS
    ]
    assert used(described(write(["Date", "Product", "Quantity", "Price"], rows))) == ["Price"]


OWN = [950, 1010, 1080, 990, 940, 1020, 1100, 970, 1000, 930, 1060, 1090]


def by_month(column, *years):
    rows = [
        (f"{year}-{month:02}", value)
        for year, values in enumerate(years, 2023)
        for month, value in enumerate(values, 1)
    ]
    return write(["Month", column], rows)


@pytest.mark.parametrize(
    ("column", "years"), [("YTD Sales", 1), ("本年累计销售额", 2), ("Revenue", 1), ("Revenue", 2)]
)
def test_a_running_total_is_not_summed_unless_the_user_insists(column, years):
    path = by_month(column, *[list(accumulate(OWN))] * years)
    with pytest.raises(Asked, match=f'more than once.*-p measure="{column}"'):
        monthly(described(path))
    assert monthly(described(path, measure=column))["2023-02"] == 1960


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
    assert figures(described(by_month("Revenue", *years))) == sum(map(sum, years))


def test_a_price_does_not_stand_in_for_a_running_total():
    path = write(["Date", "Price", "Cumulative Sales"], [(d, 5, 50 * d.day) for d in DAYS[:31]])
    with pytest.raises(Asked, match="a running total"):
        january(path)


def test_a_number_that_carries_over_is_a_level_whatever_its_name():
    moves = [(3 + day.day % 5, 1 + day.day % 7) for day in DAYS]
    held = list(accumulate((came - went for came, went in moves), initial=100))[1:]
    rows = [(day, level, *move) for day, level, move in zip(DAYS, held, moves, strict=True)]
    dataset = described(write(["Date", "x", "y", "z"], rows), measure="x")
    assert monthly(dataset) == {"2024-01": held[30], "2024-02": held[-1]}


@pytest.mark.parametrize(
    ("column", "cell", "options", "unit"),
    [
        ("Sales (EUR)", "100", {}, "EUR"),
        ("Sales", "£100.00", {}, "GBP"),
        ("Sales", "100", {"unit": "CHF"}, "CHF"),
        ("Sales", "100", {}, None),
        ("Sales (kg)", "100", {}, "kg"),
        ("Revenue ($000)", "100", {}, "$000"),
        ("销售额（万元）", "100", {}, "万元"),
    ],
)
def test_a_unit_is_known_only_when_the_file_or_the_user_gives_it(column, cell, options, unit):
    dataset = described(write(["Date", column], [(day, cell) for day in DAYS]), **options)
    assert dataset.description.metrics["revenue"].unit == unit


@pytest.mark.parametrize(
    ("column", "unit"),
    [("amount_cents", "cents USD"), ("Revenue (thousands)", "thousands USD"), ("amount", None)],
)
def test_a_column_of_currencies_keeps_the_scale_and_whole_numbers_get_none(column, unit):
    path = write(["Month", column, "currency"], [(f"2024-0{n}", 1999, "usd") for n in (1, 2, 3)])
    assert described(path).description.metrics["revenue"].unit == unit


def test_currencies_are_never_added_together():
    rows = [(day, code, amount) for day in DAYS for code, amount in (("EUR", 10), ("JPY", 900))]
    path = write(["Date", "Currency", "Amount"], rows)
    with pytest.raises(Asked) as asked:
        january(path)
    assert (asked.value.key, asked.value.options) == ("currency", ["EUR", "JPY"])
    for options in ({"currency": "eur"}, {"where": "Currency = 'EUR'"}):
        dataset = described(path, **options)
        assert (figures(dataset), dataset.description.metrics["revenue"].unit) == (600, "EUR")


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (["Date", "Amount"], [(d, f"{'$€'[d.day % 2]}5.00") for d in DAYS], "cannot be added up"),
        (["Date", "Qty", "Amount"], [(d, 2, f"{d.day}.50 Cr") for d in DAYS], "cannot be summed"),
        (["Line", "Jan 2024", "Feb 2024"], [("Sales", 5, 6), ("Growth", "1%", "20%")], "percent"),
    ],
)
def test_cells_that_cannot_be_added_up_are_named(header, rows, message):
    with pytest.raises(InputError, match=message):
        january(write(header, rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "Sails"}, 'Did you mean "Sales"'),
        ({"measure": "Shop"}, "cannot be summed"),
        ({"date": "Sales"}, "holds no dates"),
        ({"where": "Shop = Paris"}, "values such as Oslo"),
        ({"where": "Shop"}, "cannot be read"),
        ({"where": "Shop = 'a'; DROP TABLE sales"}, "joined by and"),
        ({"where": "Town = a"}, 'no column "Town"'),
        ({"where": "Sales > many"}, "holds numbers"),
        ({"where": "Shop = " + "a" * 3000}, "limit"),
        ({"timezone": "Mars"}, "no time zone"),
        ({"table": "orders"}, "-p sheet"),
    ],
)
def test_a_parameter_that_does_not_fit_is_named(options, message):
    with pytest.raises(InputError, match=message):
        described(write(["Date", "Shop", "Sales"], [(d, "Oslo", 5) for d in DAYS]), **options)
