import pytest

from agency import InputError
from tests.teams.sales.team import Asked, days, run, write

DAYS = days("2024-01-01", "2024-03-31")


def numbers(*names):
    rows = [(day, *(f"{10 * (i + 1) + day.day % 7}.5" for i in range(len(names)))) for day in DAYS]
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
        (["数量", "单价"], ["数量", "单价"]),
        (["Sales Target", "Sales Tax", "Amount"], ["Amount"]),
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
    ],
)
def test_the_measure_is_the_money_that_was_taken(columns, measure):
    assert run(numbers(*columns)).analysis.measure == measure


@pytest.mark.parametrize("columns", [["Web Sales", "Shop Sales"], ["Alpha", "Beta"]])
def test_measures_that_are_as_likely_are_asked_about(columns):
    with pytest.raises(Asked) as asked:
        run(numbers(*columns))
    assert (asked.value.key, asked.value.options) == ("measure", columns)


@pytest.mark.parametrize(
    ("goal", "measure"),
    [
        ("How is profit doing?", "Profit"),
        ("分析利润", "Profit"),
        ("Report on units sold", "Qty"),
        ("Show gross sales", "Gross Sales"),
        ("How do discounts affect profit?", "Profit"),
    ],
)
def test_a_goal_can_name_the_measure(goal, measure):
    path = numbers("Gross Sales", "Net Sales", "Profit", "Qty", "Discount")
    assert run(path, goal).analysis.measure == [measure]


@pytest.mark.parametrize("code", ["Sales Order", "Sales Document", "Sales Region", "Sale Year"])
def test_a_code_with_sales_in_its_name_is_not_summed(code):
    rows = [(day, 2000 + day.day, 5.5) for day in DAYS]
    assert run(write(["Date", code, "Net Value"], rows)).analysis.measure == ["Net Value"]


@pytest.mark.parametrize(
    ("other", "sale"), [("审核日期", "单据日期"), ("current_period_end", "created")]
)
def test_the_day_of_the_sale_wins_over_a_later_step(other, sale):
    rows = [(day, day, 5) for day in DAYS]
    assert run(write([other, sale, "Sales"], rows)).analysis.dates == [sale]


def test_months_without_a_year_are_named_as_the_cause():
    with pytest.raises(InputError, match='months in "Month", but no year'):
        run(write(["Month", "Sales"], [("Jan", 5), ("Feb", 6), ("Mar", 7)]))


def test_the_order_date_wins_over_the_shipping_date_but_equals_are_asked_about():
    rows = [(day, day, 5) for day in DAYS]
    assert run(write(["Ship Date", "Order Date", "Sales"], rows)).analysis.dates == ["Order Date"]
    path = write(["Ship Date", "Date", "Sales"], rows)
    assert run(path, "Show sales by ship date").analysis.dates == ["Ship Date"]
    path = write(["Ordered", "Shipped", "Sales"], rows)
    with pytest.raises(Asked) as asked:
        run(path)
    assert (asked.value.key, asked.value.options) == ("date", ["Ordered", "Shipped"])
    assert run(path, date="shipped").analysis.dates == ["Shipped"]


@pytest.mark.parametrize(
    ("header", "year", "months"),
    [
        (["Year", "Month"], 2023, [1, 2, 3]),
        (["Jahr", "Monat"], 2023, ["Januar", "Februar", "März"]),
        (["年份", "月份"], "2023年", ["1月", "2月", "3月"]),
    ],
)
def test_a_year_and_a_month_in_two_columns_make_a_date(header, year, months):
    rows = [(year, month, 100 + index) for index, month in enumerate(months)]
    table = run(write([*header, "Sales"], rows)).table()
    assert {month: row["total"] for month, row in table.items()} == {
        "2023-01": "100.00",
        "2023-02": "101.00",
        "2023-03": "102.00",
    }


def test_years_with_weeks_or_quarters_make_dates():
    weekly = run(write(["Year", "Week", "Sales"], [(2021, week, week) for week in range(1, 20)]))
    assert weekly.table("weekly.csv")["2021-W07"]["total"] == "7.00"
    rows = [(year, f"Q{q}", year + q) for year in (2022, 2023) for q in (1, 2, 3, 4)]
    quarterly = run(write(["Year", "Quarter", "Sales"], rows))
    assert quarterly.table("quarterly.csv")["2023-Q2"]["total"] == "2025.00"
    assert "monthly.csv" not in quarterly.files


def test_years_alone_are_compared_unless_the_last_looks_unfinished():
    assert "up 20.0% on 2021" in run(write(["Year", "Sales"], [(2021, 50), (2022, 60)])).text
    path = write(["Year", "Sales"], [(2021, 50), (2022, 60), (2023, 10)])
    with pytest.raises(InputError, match="-p date=Year"):
        run(path)
    assert "down 83.3% on 2022" in run(path, date="Year").text


@pytest.mark.parametrize(
    ("header", "parameters", "message"),
    [
        (["Shop", "Sales"], {}, "no column of dates"),
        (["Date", "Shop"], {}, "-p measure=rows"),
        (["Date", "Sales"], {"measure": "Sails"}, 'Did you mean "Sales"'),
        (["Date", "Shop"], {"measure": "Shop"}, "cannot be summed"),
        (["Date", "Sales"], {"date": "Sales"}, "holds no dates"),
        (["Date", "Sales"], {"by": "Town"}, 'no column "Town" for -p by'),
        (["Date", "Shop", "Sales"], {"where": "Shop = Paris"}, "values such as Oslo"),
    ],
)
def test_a_column_that_is_missing_or_unfit_is_named(header, parameters, message):
    rows = [[{"Date": day, "Shop": "Oslo", "Sales": 5}[name] for name in header] for day in DAYS]
    with pytest.raises(InputError, match=message):
        run(write(header, rows), **parameters)


def test_dimensions_are_one_of_each_family_and_never_free_text_or_row_ids():
    header = ["Order ID", "Date", "Store Name", "City", "Notes", "Category", "Sales"]
    rows = [
        (f"A{i}", day, f"Shop {i % 3}", f"Town {i % 3}", f"n{i % 4}", f"Kind {i % 2}", 5)
        for i, day in enumerate(DAYS)
    ]
    path = write(header, rows)
    assert run(path).analysis.dimensions == ["City", "Category"]
    assert run(path, "Break down sales by store").analysis.dimensions[0] == "Store Name"
    assert run(path, by="notes,city").analysis.dimensions == ["Notes", "City"]


def test_a_column_of_zeros_and_one_of_row_numbers_are_not_the_measure():
    rows = [(day, 0, 5) for day in DAYS]
    assert run(write(["Date", "Other Sales", "Amount"], rows)).analysis.measure == ["Amount"]
    rows = [(number, day, 5) for number, day in enumerate(DAYS)]
    assert run(write(["", "Date", "Price"], rows)).analysis.measure == ["Price"]


def test_a_date_beside_the_same_date_with_its_time_raises_no_question():
    rows = [(day, f"{day} 10:30", 5) for day in DAYS]
    path = write(["posted-date", "posted-date-time", "Amount"], rows)
    assert run(path).analysis.dates == ["posted-date"]


def test_written_quarters_are_dates_unless_there_are_months():
    rows = [(f"2024 Q{(month + 2) // 3}", 2024, month, month % 5 + 5) for month in range(1, 13)]
    monthly = run(write(["Quarter", "Year", "Month", "Sales"], rows))
    assert monthly.table()["2024-05"]["total"] == "5.00"
    quarterly = run(write(["Quarter", "Sales"], [(row[0], row[3]) for row in rows]))
    assert quarterly.table("quarterly.csv")["2024-Q2"]["total"] == "20.00"


def test_an_orders_total_is_not_put_down_to_the_product_on_its_first_line():
    header = ["Date", "City", "Total", "Lineitem name", "Lineitem quantity"]
    first = [(day, f"Town {day.day % 2}", 30, "Tea", 1) for day in DAYS]
    result = run(write(header, [*first, *((day, "", "", "Mug", 2) for day in DAYS)]))
    assert result.analysis.dimensions == ["City"]
    assert "Lineitem" not in result.text


def test_columns_set_apart_by_spaces_are_named_as_the_cause():
    with pytest.raises(InputError, match="Separate its columns with commas"):
        run(write(["date amount"], [(f"{day} 5 kg",) for day in DAYS]))


def test_percentages_among_the_values_are_named_as_the_cause():
    with pytest.raises(InputError, match='"Value" holds percentages'):
        run(write(["Line", "Jan 2024", "Feb 2024"], [("Sales", 5, 6), ("Growth", "1%", "20%")]))


@pytest.mark.parametrize(
    ("cells", "measure"),
    [
        ({"Annual Income": 13500, "Price ($)": 260}, ["Price ($)"]),
        ({"Total": 21, "gross income": 1}, ["Total"]),
        ({"Total Volume": 64.5, "Total Bags": 8.5}, ["Total Volume"]),
        ({"item_price": 9.5, "item_cnt_day": 2}, ["item_cnt_day", "item_price"]),
        ({"销售时间": "09:15:07.924", "销量": 2, "销售单价": 7.6}, ["销量", "销售单价"]),
    ],
)
def test_a_column_that_only_sounds_like_sales_is_passed_over(cells, measure):
    rows = [(day, *cells.values()) for day in days("2024-01-01", "2024-02-29")]
    assert run(write(["Date", *cells], rows)).analysis.measure == measure


def test_counts_of_customers_and_numbers_of_lines_are_no_dimensions():
    rows = [(d, d.day % 2, d.day % 3, d.day % 4, 10) for d in days("2024-01-01", "2024-02-29")]
    header = ["Date", "Store", "Customers", "order_item_id", "Sales"]
    assert run(write(header, rows)).analysis.dimensions == ["Store"]
