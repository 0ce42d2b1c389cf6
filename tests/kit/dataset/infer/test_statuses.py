import pytest

from tests.kit.dataset.totals import Asked, days, described, figures, january, said, sqlite, write

DAYS = days("2024-01-01", "2024-02-29")


def kinds(column, measure="Amount", **amounts):
    rows = [(day, kind, amount) for day in DAYS for kind, amount in amounts.items()]
    return write(["Date", column, measure], rows)


@pytest.mark.parametrize(
    ("column", "amounts"),
    [
        ("Status", {"Paid": 10, "Voided": 5, "Refunded": 2}),
        ("状态", {"已完成": 10, "已作废": 5}),
        ("Status", {"Paid": 14, "Void": -4}),
        ("c7", {"Delivered": 10, "Cancelled": 5}),
        ("State", {"Texas": 6, "Ohio": 4}),
        ("Kind", {"Budget": 100, "Actual": 10}),
        ("Brand", {"Budget": 6, "Premium": 4}),
        ("Metric", {"Revenue": 10, "Cost": 7, "Units": 1}),
        ("Line", {"Revenue": 10, "COGS": 4, "Gross profit": 6, "Rent": 1}),
        ("Name", {"Product Sales": 7, "Services": 3, "Total Income": 10, "Net Income": 2}),
        ("", {"Sales": 10, "Orders": 4, "Target": 12}),
        ("Shop", {"Oslo": 7, "Rome": 3, "Total Sales": 10, "Average": 5}),
        ("Rating", {"Good": 5, "Poor": 1.67, "Average": 3.33}),
        ("Type", {"Income": 10, "Expense": 4}),
        ("收/支", {"收入": 10, "支出": 4}),
        ("amount-description", {"Principal": 10, "Tax": 1, "Commission": -2}),
        ("Type", {"charge": 10, "payout": -9}),
        ("Payment Type", {"Card": 6, "Transfer": 4}),
        ("Transaction Type", {"Invoice": 10, "Payment": 8, "Estimate": 30}),
        ("Status", {"Paid": 10, "Draft": 4}),
        ("Type", {"Bottle": 6, "Draft": 4}),
        ("Stage", {"Closed Won": 10, "Closed Lost": 4, "Proposal": 2}),
        ("Channel", {"Direct sales": 6, "Non-profit": 4}),
        ("Category", {"Direct Sales": 6, "Cost": 3, "Hardware": 1}),
        ("Category", {"Sales": 10, "Cost": 3}),
        ("Account", {"Product Sales": 10, "COGS": 3}),
        ("Account", {"Acme Sales Ltd": 6, "Target": 4}),
        ("Account", {"Sales": 6, "Shipping Income": 4}),
        ("Customer Status", {"Won": 6, "Lost": 4}),
        ("Subscription Status", {"active": 6, "canceled": 4}),
        ("Payment Type", {"Invoice": 6, "Deposit": 4}),
        ("Debit/Credit Card", {"Debit": 6, "Credit": 4}),
        ("Retailer", {"Target": 6, "Real": 3, "Walmart": 1}),
        ("Version", {"Real Leather": 6, "Vegan": 4}),
        ("Ticket Type", {"Single": 6, "Return": 4}),
        ("Type", {"Invoice": 14, "Credit Note": -4}),
        ("单据类型", {"销售出库": 14, "销售退货": 4}),
        ("event_type", {"purchase": 10, "view": 30, "cart": 12}),
        ("Type", {"X-ray": 6, "Blood test": 4}),
        ("Discount Status", {"High": 6, "Low": 4}),
        ("Room Type", {"Standard": 6, "View": 4}),
        ("is_canceled", {"0": 10, "1": 4}),
        ("是否作废", {"否": 10, "是": 4}),
        ("Free cancellation", {"No": 6, "Yes": 4}),
        ("Returning Customer", {"No": 6, "Yes": 4}),
        ("Soll/Haben", {"H": 14, "S": -4}),
        ("Region", {"TotalUS": 10, "West": 4, "East": 3, "South": 3, "Seattle": 2}),
        ("Customer", {"Total Wine": 6, "Aldi": 1.5, "Lidl": 1.5, "Spar": 1}),
    ],
)
def test_only_the_rows_that_are_sales_are_added_up(column, amounts):
    assert january(kinds(column, **amounts)) == 310


def test_a_filter_on_the_same_column_replaces_the_rule():
    path = kinds("Status", Paid=10, Cancelled=5)
    assert "Rows with Status = Cancelled are left out" in said(described(path))
    assert january(path, where="Status is not null") == 465
    assert january(kinds("Kind", Budget=100, Actual=10), where="Kind = budget") == 3100


def test_each_measure_that_a_column_names_is_a_metric():
    path = kinds("Metric", "Value", Revenue=10, Cost=7, Units=1)
    assert (figures(described(path), "cost"), figures(described(path), "margin")) == (420, 0.3)
    assert january(path, metric="units") == 31


def test_all_income_counts_when_a_second_column_names_its_accounts():
    lines = [("Sales", "Income", 6), ("Consulting", "Income", 4), ("COGS", "Expense", 3)]
    rows = [(day, *line) for day in DAYS for line in lines]
    assert january(write(["Date", "Account", "Type", "Amount"], rows)) == 310


@pytest.mark.parametrize("returned", [1, -1])
def test_credit_notes_that_have_no_sign_are_subtracted(returned):
    rows = [(day, "Invoice", 3, 10) for day in DAYS]
    rows += [(day, "Credit Note", returned, 4) for day in DAYS[:31]]
    dataset = described(write(["Date", "Type", "Quantity", "Amount"], rows))
    assert (figures(dataset), figures(dataset, "units")) == (600 - 124, 180 - 31)


def test_debits_are_not_added_to_credits():
    path = kinds("Soll/Haben", "Umsatz", H=10, S=4)
    with pytest.raises(Asked, match="marks amounts as H or S") as asked:
        january(path)
    assert january(path, where=asked.value.options[0]) == 310


@pytest.mark.parametrize("values", [("Maksettu", "Peruttu"), ("3", "4")])
def test_a_status_that_is_not_understood_is_asked_about_for_money(values):
    path = kinds("Status", **dict(zip(values, (10, 5), strict=True)))
    with pytest.raises(Asked, match="50% of rows") as asked:
        january(path)
    assert (asked.value.key, asked.value.options) == ("leave_out", ["none", *values])
    assert (january(path, leave_out=values[1]), january(path, leave_out="none")) == (310, 465)


def test_a_cancelled_subscription_is_a_row_like_any_other():
    rows = [(f"S{n}", d, ("active", "cancelled")[n % 2], 9) for n, d in enumerate(DAYS)]
    dataset = described(write(["subscription_id", "start_date", "status", "price"], rows))
    assert figures(dataset, "rows", by="status") == {"active": 30, "cancelled": 30}


def with_column(column, usual, fifth, table="orders", **others):
    """Twenty orders, of which every fifth has the other value."""
    rows = [(n, f"2024-03-{n + 1:02} 10:00:00", usual if n % 5 else fifth) for n in range(20)]
    return sqlite({f"{table} (id, created_at, {column})": rows} | others)


@pytest.mark.parametrize(
    ("column", "usual", "fifth", "orders"),
    [
        ("deleted_at DATETIME", None, "2024-03-14 10:00:00", 16),
        ("cancelled_at DATETIME", "0000-00-00 00:00:00", "2024-03-14 10:00:00", 16),
        ("deletedAt INTEGER", 0, 1710410400000, 16),
        ("test BOOLEAN", "f", "t", 16),
        ("is_deleted BOOL", 0, 1, 16),
        ("是否删除 TEXT", "否", "是", 16),
        ("cancel_date TEXT", "2024-06-01", None, 20),
        ("state TEXT", "complete", "cart", 16),
        ("state TEXT", "sale", "sent", 16),
        ("state TEXT", "paid", "sent", 20),
        ("state TEXT", "交易成功", "交易关闭", 16),
        ("state TEXT", "已审核", "已关闭", 20),
        ("status TEXT", "not_refunded", "未取消", 20),
        ("status INT", 3, 4, 20),
    ],
)
def test_what_never_became_an_order_is_left_out_of_a_database(column, usual, fifth, orders):
    assert figures(described(with_column(column, usual, fifth))) == orders


def test_a_status_code_is_looked_up():
    names = {"oc_order_status (order_status_id INT, name TEXT)": [(5, "Done"), (7, "Canceled")]}
    dataset = described(with_column("order_status_id INT", 5, 7, "oc_order", **names))
    assert figures(dataset) == 16
    assert "Rows with order_status_id = Canceled are left out." in said(dataset)


def test_wordpress_pages_are_no_orders():
    items = {"wp_woocommerce_order_items (order_item_id, order_id)": [(1, 1)]}
    path = with_column("post_type TEXT", "shop_order", "revision", "wp_posts", **items)
    assert figures(described(path)) == 16


@pytest.mark.parametrize(
    ("where", "total"),
    [
        ("city = oslo", 1),
        ("City != 'Oslo'", 14),
        ("""City in ('Oslo', "Trinidad and Tobago") and Sales >= 2""", 2),
        ("City = 'O''Fallon'", 4),
        ("City not like 'o%'", 10),
        ("City is null", 8),
        ("City is not null and Date <= 2024-02-29", 7),
    ],
)
def test_a_filter_is_read_as_people_type_it(where, total):
    cities = [("Oslo", 1), ("Trinidad and Tobago", 2), ("O'Fallon", 4), (None, 8)]
    rows = [(day, *city) for day in DAYS for city in cities]
    assert january(write(["Date", "City", "Sales"], rows), where=where) == 31 * total
