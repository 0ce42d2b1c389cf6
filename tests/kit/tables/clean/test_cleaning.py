import json
from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import pytest

from agency import InputError
from agency_kit.tables import Rules, clean_sql, duplicates_sql, parquet_sql, rows_sql

NUMBERS = {
    "1,234.50": "1234.5",
    "1.234,50": "1234.5",
    "1 234,50": "1234.5",
    "1’234.50": "1234.5",
    "12,34,567.00": "1234567",
    "1.234.567": "1234567",
    "-$5.25": "-5.25",
    "$ (5.25)": "-5.25",
    "(1,200.00)": "-1200",
    "5.25-": "-5.25",
    "−5,25\u00a0€": "-5.25",
    "R$ 10,-": "10",
    "EUR 3.5": "3.5",
    "¥１２．５": "12.5",
    "1.5万元": "15000",
    "1.5E+03": "1500",
    "+.5": "0.5",
    "0.30000000000000004": "0.3",
    "12345678901234567890.25": "12345678901234567890.25",
}
DATES = [
    "2024/3/25",
    "2024年3月25日",
    "25.03.2024",
    "25/3/24",
    "3/25/2024",
    "25-Mar-24",
    "25. März 2024",
    "25 de março de 2024",
    "Monday, March 25th, 2024",
    "20240325",
    "45376",
    "1711324800000",
    "2024-03-25 00:00:00",
]


def test_numbers_are_read_exactly(tables):
    values, _ = tables.column("Amount", NUMBERS)
    assert values == list(map(Decimal, NUMBERS.values()))
    assert tables.column("Amount", ["$1,234", "$5"])[0] == [1234, 5]


@pytest.mark.parametrize("written", DATES)
def test_a_date_is_read(tables, written):
    assert tables.column("Date", [written])[0] == [date(2024, 3, 25)]


def test_months_are_read_as_their_first_day(tables):
    cells = ["Mar 2024", "MARCH 2024", "Mar-24", "2024-03", "2024年3月", "03/2024", "202403"]
    assert tables.column("Month", cells)[0] == [date(2024, 3, 1)] * len(cells)


def test_a_time_stays_as_written_whatever_its_zone(tables):
    cells = ["2024-03-31T23:30:00-05:00", "2024-03-31 23:30Z", "3/31/2024 11:30 PM"]
    values, clean = tables.column("Sold", [*cells, "Sun, 31 Mar 2024 23:30:00 +0800"])
    assert values == [datetime(2024, 3, 31, 23, 30)] * 4
    assert [(doubt.kind, doubt.rows) for doubt in clean.doubts] == [("time_zone", 3)]


def test_amounts_are_not_taken_for_serial_dates(tables):
    assert tables.column("Sales to date", ["45376", "45377"])[0] == [45376, 45377]


def test_dates_that_fit_both_orders_are_asked_about(tables):
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r'"Sold".*-p date_order=day-first\|month-first'):
        tables.column("Sold", cells)
    assert tables.column("Sold", cells, date_order="day-first")[0][0] == date(2024, 2, 1)
    assert tables.column("Sold", cells, ask=lambda *_: "month-first")[0][0] == date(2024, 1, 2)


def test_one_date_or_another_column_settles_the_order(tables):
    assert tables.column("Sold", ["01/02/2024", "13/02/2024"])[0][0] == date(2024, 2, 1)
    assert tables.rows("Sold,Shipped\n01/02/2024,01/13/2024\n")[0][0] == date(2024, 1, 2)


def test_short_years_that_may_stand_first_are_asked_about(tables):
    with pytest.raises(InputError, match="year-first"):
        tables.column("Sold", ["24/03/05", "24/03/28", "24/04/17"])


def test_dates_in_both_orders_are_refused(tables):
    with pytest.raises(InputError, match="mixes day-first"):
        tables.column("Sold", ["13/01/2024", "01/13/2024", "01/02/2024"])


def test_a_number_that_fits_both_marks_is_asked_about(tables):
    cells = ["1.234", "56"]
    with pytest.raises(InputError, match=r'"Sales", 1\.234 .*-p decimal_mark=point\|comma'):
        tables.column("Sales", cells)
    assert tables.column("Sales", cells, decimal_mark="comma")[0] == [1234, 56]
    assert tables.column("Sales", cells, decimal_mark="point")[0] == [Decimal("1.234"), 56]
    assert tables.column("Sales", ["1,234"], decimal_mark="comma")[0] == [Decimal("1.234")]
    assert tables.rows("Year;Units;Price\n2,024;2.012E+03;2,5\n") == [(2024, 2012, Decimal("2.5"))]
    assert tables.rows("Units;Price\n1.234;2,5\n") == [(1234, Decimal("2.5"))]


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("売上金額", "1,250", 1250),
        ("売上金額", "△1,250", -1250),
        ("数量", "1.250", Decimal("1.25")),
        ("Sales (JPY)", "1,250", 1250),
        ("amount_krw", "1.250", 1250),
        ("Sales", "₩1,250", 1250),
        ("Sales", "1,250円", 1250),
    ],
)
def test_a_currency_or_language_settles_the_decimal_mark(tables, name, cell, value):
    assert tables.column(name, [cell, "56"])[0] == [value, 56]


def test_a_column_of_currencies_settles_the_decimal_mark(tables):
    assert tables.rows("Sales;Currency\n1,250;JPY\n56;JPY\n") == [(1250, "JPY"), (56, "JPY")]
    with pytest.raises(InputError, match="decimal_mark"):
        tables.rows("Sales;Currency\n1,250;EUR\n56;EUR\n")


@pytest.mark.parametrize(("months", "last"), [((2, 3), (3, 1)), (("Jan", "Jan"), (1, 3))])
def test_a_column_of_months_settles_the_date_order(tables, months, last):
    text = "Date,Month,Sales\n01/02/2024,{},5\n01/03/2024,{},6\n"
    assert tables.rows(text.format(*months))[1][0] == date(2024, *last)
    with pytest.raises(InputError, match="date_order"):
        tables.rows(text.format(7, 8))


@pytest.mark.parametrize("cell", ["2024-03-25 星期一", "2024年3月25日 周一", "2024/3/25（月）"])
def test_a_weekday_may_follow_a_date(tables, cell):
    assert tables.column("Sold", [cell, cell])[0] == [date(2024, 3, 25)] * 2


def test_a_header_may_have_numbers_among_its_names(tables):
    rows = tables.rows("Date,Volume,4046\n2024-03-25,7,5\n2024-03-26,8,6\n")
    assert rows == [(date(2024, 3, 25), 7, 5), (date(2024, 3, 26), 8, 6)]


def test_a_doubtful_number_among_both_marks_is_refused(tables):
    with pytest.raises(InputError, match="mixes decimal points"):
        tables.column("Sales", ["1,234.50", "1,234", "1.234,50", "1.234"], decimal_mark="point")


def test_many_distinct_times_and_amounts_are_read_exactly(tables):
    sold = "TIMESTAMP '2024-01-01' + to_seconds(i * 307)"
    written = f"strftime({sold}, '%d/%m/%Y %H:%M:%S') AS Sold, format('${{:,}}.25', i) AS Sales"
    clean = tables.clean(tables.parquet(f"SELECT i, {written} FROM range(9000) AS t(i)"))
    right = f"count_if(Sold = {sold} AND Sales = i + 0.25)"
    assert tables.query(f"SELECT {right} FROM ({rows_sql(clean)})") == [(9000,)]


def test_a_column_that_is_not_needed_raises_no_question(tables):
    content = "Day,Due,Sales,Weight\n2024-01-05,01/02/2024,5,1.234\n"
    clean = tables.clean(content, date="Day", measure="Sales")
    assert [(d.kind, d.column) for d in clean.doubts] == [
        ("ambiguous", "Due"),
        ("ambiguous", "Weight"),
    ]
    assert tables.query(rows_sql(clean)) == [(date(2024, 1, 5), "01/02/2024", 5, "1.234")]


def test_unreadable_cells_are_missing_and_reported(tables):
    values, clean = tables.column("Sales", ["1", "2", "3", "4", "N/A", "", "1_0", "ask Bo"])
    assert values == [1, 2, 3, 4, None, None, None, None]
    assert [(d.kind, d.rows, d.examples) for d in clean.doubts] == [
        ("unreadable", 2, ["1_0", "ask Bo"])
    ]
    assert clean.columns[1].missing == 4
    values, clean = tables.column("Day", ["2024-02-28", "2024-02-29", "2024-02-30"])
    assert (values[2], clean.doubts[0].examples) == (None, ["2024-02-30"])


def test_codes_stay_intact(tables):
    for name, cells in [("Item", ["00123", "4567"]), ("SKU", ["1.10", "1.1"]), ("Area", ["NA"])]:
        assert tables.column(name, cells)[0] == cells
    assert tables.column("Store Number", ["3814"])[1].columns[1].identifier
    assert not tables.column("Number of orders", ["3814"])[1].columns[1].identifier


def test_currencies_are_reported(tables):
    assert tables.column("Sales", ["$5", "$6"])[1].columns[1].units == ["$"]
    (doubt,) = tables.column("Sales", ["$5", "6 €"])[1].doubts
    assert (doubt.kind, doubt.examples) == ("mixed_units", ["$", "€"])


@pytest.mark.parametrize(
    ("odd", "value"), [("0.12345", "0.12345"), ("(1,000.5)", "-1000.5"), (" 7 ", "7")]
)
def test_one_odd_cell_outside_the_sample_is_read_exactly(tables, odd, value):
    cells = f"if(i = 15000, '{odd}', (i * 0.01)::VARCHAR)"
    clean = tables.clean(tables.parquet(f"SELECT {cells} AS Sales FROM range(120000) AS t(i)"))
    total = Decimal(sum(range(120000)) - 15000) / 100 + Decimal(value)
    assert tables.query(f"SELECT sum(Sales) FROM ({rows_sql(clean)})") == [(total,)]


def test_one_fine_float_outside_the_sample_is_not_rounded(tables):
    query = "SELECT if(i = 15000, 0.00125, 1)::DOUBLE AS Sales FROM range(120000) AS t(i)"
    clean = tables.clean(tables.parquet(query))
    assert tables.query(f"SELECT sum(Sales) FROM ({rows_sql(clean)})") == [
        (Decimal("119999.00125"),)
    ]


ORDERS = "Order ID,Day,Sales\nA1,2024-01-05,10\nA2,2024-01-06,20.5\nA2 ,2024-01-06,20.50\n"


@pytest.mark.parametrize(
    ("content", "choice", "dropped"),
    [
        (ORDERS, None, True),
        (ORDERS, "keep", False),
        (ORDERS + "A1,2024-01-05,99\n", None, False),
        (ORDERS + "A1,2024-01-05,99\n", "drop", True),
        (ORDERS.replace("Order", "Customer"), None, False),
        (ORDERS.replace("A2", ""), None, False),
    ],
)
def test_duplicates_go_only_when_they_are_one_record(tables, content, choice, dropped):
    clean = tables.clean(content, duplicates=choice)
    assert (clean.duplicates.rows, clean.duplicates.dropped) == (1, dropped)
    assert clean.accounting.set_aside == ({"duplicate": 1} if dropped else {})
    assert len(tables.query(rows_sql(clean))) == clean.accounting.used
    assert clean.accounting.read == content.count("\n") - 1
    rules = Rules.model_validate_json(clean.rules.model_dump_json())
    again = tables.read(content).table
    assert set(tables.query(clean_sql(rules, again))) == set(tables.query(rows_sql(clean)))
    assert [sales for *_, sales in tables.query(duplicates_sql(rules, again))] == [Decimal("20.5")]


def test_an_order_and_its_line_number_identify_a_record(tables):
    clean = tables.clean("Order No,Line,Sales\n1,1,5\n1,2,5\n1,2,5\n2,1,5\n")
    assert (clean.duplicates.dropped, clean.duplicates.identifier) == (True, "Order No + Line")


@pytest.mark.parametrize(
    ("file", "measure"),
    [
        ("a1_iowa_costco/iowa_costco_sales.csv", '"Sale (Dollars)"'),
        ("a1_iowa_costco/iowa_costco_sales.xlsx", '"Sale (Dollars)"'),
        ("a2_online_retail/online_retail.parquet", "Quantity * UnitPrice"),
        ("a3_brazil_fuel/vendas-combustivel.csv", "VENDAS"),
    ],
)
def test_real_files_give_their_known_totals(tables, real_data, file, measure):
    path = real_data / "sales" / file
    expected = json.loads(path.with_name("expected.json").read_text(), parse_float=Decimal)
    clean = tables.clean(path)
    ((total,),) = tables.query(f"SELECT sum({measure}) FROM ({rows_sql(clean)})")
    assert round(total, 2) == round(expected["total"], 2)
    assert clean.accounting.used == expected["rows_read"]
    assert clean.duplicates.rows == expected["exact_duplicate_rows"]


def test_duplicates_are_found_across_stretches_and_shares(tables, monkeypatch):
    monkeypatch.setattr("agency_kit.tables.clean.duplicates._ROWS_AT_ONCE", 7)
    monkeypatch.setattr("agency_kit.tables.clean.duplicates._HASHES_AT_ONCE", 12)
    rows = [[f"A-{n}", n] for n in [*range(28), 0, 13]]
    found = tables.clean(tables.csv([["Order ID", "Amount"], *rows])).duplicates
    assert (found.rows, found.identifier) == (2, "Order ID")


@pytest.mark.parametrize("choice", ["keep", "drop"])
def test_rows_that_are_slow_to_read_are_stored_as_the_rules_give_them(tables, choice):
    clean = tables.clean(
        "Date;text;Sales\n25 Mar 2024;Oslo;1.200,50 €\n2024-03-26; OSLO;(3,00 €)\n"
        "25.03.2024;Oslo;1200,5 €\nsoon;Rome;\n27 Mar 2024;Oslo;7 €\n",
        duplicates=choice,
    )
    twice = (date(2024, 3, 25), "Oslo", Decimal("1200.5"))
    rows = Counter({twice: 1 + (choice == "keep"), (None, "Rome", None): 1})
    rows.update([(date(2024, 3, 26), "Oslo", -3), (date(2024, 3, 27), "Oslo", 7)])
    for query in (
        f"FROM {parquet_sql(clean.stored.path)}",
        clean_sql(clean.rules, clean.raw.table),
    ):
        assert Counter(tables.query(query)) == rows
    assert tables.query(f"FROM {parquet_sql(clean.repeats.path)}") == [twice]


def test_a_table_with_a_rare_slow_cell_is_not_copied(tables):
    days, clean = tables.column("Date", ["2024-03-25"] * 50 + ["26 Mar 2024"])
    assert (days[-1], clean.stored) == (date(2024, 3, 26), None)


def test_date_columns_of_one_form_keep_their_own_order_and_doubts(tables):
    clean = tables.clean(
        "Ordered,Shipped,Paid\n25/03/2024,03/26/2024,25/03/2024\n"
        "01/04/2024,04/02/2024,later\n02/04/2024,04/03/2024,03/04/2024\n"
    )
    assert tables.query(rows_sql(clean))[-1] == (date(2024, 4, 2), *[date(2024, 4, 3)] * 2)
    assert [(d.column, d.rows, d.examples) for d in clean.doubts] == [("Paid", 1, ["later"])]


def test_a_quarter_is_read_as_its_first_day(tables):
    days, _ = tables.column("Quarter", ["2023 Q4", "2024-Q1", "Q2 2024", "2024年第三季度"])
    assert [f"{day:%Y-%m-%d}" for day in days] == [
        "2023-10-01",
        "2024-01-01",
        "2024-04-01",
        "2024-07-01",
    ]
