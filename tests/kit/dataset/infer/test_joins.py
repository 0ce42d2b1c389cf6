import pytest

from tests.kit.dataset.totals import Asked, days, described, figures, monthly, said, sqlite, write

DAYS = days("2024-01-01", "2024-02-29")
DATED = [(n, f"{day} 10:00:00") for n, day in enumerate(DAYS)]


def main_of(dataset):
    table = next(iter(dataset.description.tables.values()))
    return table.source[0].partition("#")[2], table.time.partition(".")[2].strip('"')


@pytest.mark.parametrize(
    ("table", "key", "placed", "others"),
    [
        ("orders", "id", "created_at", ["order_items", "order_status_history", "invoices"]),
        (
            "SalesOrderHeader",
            "SalesOrderID",
            "OrderDate",
            ["SalesOrderDetail", "PurchaseOrderHeader"],
        ),
        ("订单", "订单号", "下单时间", ["订单明细", "用户"]),
        ("Bestellungen", "Nr", "Bestelldatum", ["Bestellpositionen", "Kunden"]),
        ("tilaukset", "tunnus", "luotu", []),
        ("sale_order", "id", "created_at", ["sale_order_option"]),
        ("wp_wc_orders", "id", "created_at", ["wp_wc_order_operational_data"]),
        ("order_order", "id", "created_at", ["order_fulfillment"]),
        ("ecs_order_info", "id", "date_add", ["ecs_order_action"]),
    ],
)
def test_the_orders_table_and_its_date_are_found(table, key, placed, others):
    tables = {f"{other} (id, created_at TEXT)": DATED for other in others}
    rows = [(*row, "2024-03-01") for row in DATED]
    dataset = described(sqlite(tables | {f"{table} ({key}, {placed} TEXT, shipped_at TEXT)": rows}))
    assert (main_of(dataset), monthly(dataset)["2024-01"]) == ((table, placed), 31)


def test_equally_likely_tables_are_asked_about():
    path = sqlite({f"{name}_orders (id, created_at)": DATED for name in ("eu", "us")})
    with pytest.raises(Asked) as asked:
        figures(described(path))
    assert (asked.value.key, asked.value.options) == ("table", ["eu_orders", "us_orders"])
    assert main_of(described(path, table="US_Orders"))[0] == "us_orders"


@pytest.mark.parametrize(
    ("table", "column", "orders"),
    [
        ("orders", "invoice_id", 60),
        ("orders", "order_channel_id", 60),
        ("orders", "order_uuid", 7),
        ("orders", "id_order", 7),
        ("订单", "订单编号", 7),
    ],
)
def test_only_the_orders_own_number_makes_rows_its_lines(table, column, orders):
    path = sqlite({f"{table} (id, created_at, {column})": [(*r, r[0] % 7) for r in DATED]})
    assert figures(described(path), "orders") == orders


@pytest.mark.parametrize(
    ("table", "column", "other", "key"),
    [
        ("orders", "customerNumber", "customers", "customerNumber INT PRIMARY KEY"),
        ("shop_order", "store_id", "shop_store", "id INT PRIMARY KEY"),
        ("olist_orders_dataset", "customer_id", "olist_customers_dataset", "customer_id INT"),
    ],
)
def test_an_undeclared_key_is_followed_by_its_name(table, column, other, key):
    tables = {
        f"{table} (id, created_at, {column} INT)": [(*row, int(row[0] < 20)) for row in DATED],
        f"{other} ({key}, country TEXT)": [(0, "Peru"), (1, "Chile")],
    }
    assert figures(described(sqlite(tables)), by="country") == {"Peru": 40, "Chile": 20}


def test_a_join_that_would_repeat_orders_is_not_made():
    tables = {
        "orders (id, created_at, customer_id INT)": [(*row, 1) for row in DATED],
        "customers (customer_id INT, country TEXT)": [(1, "Peru"), (1, "Chile")],
    }
    dataset = described(sqlite(tables))
    assert not dataset.description.tables["orders"].joins
    assert "“customer_id” repeats there" in said(dataset)


def test_rows_that_find_no_partner_count_and_are_reported():
    sales = write(["Date", "SKU", "Amount"], [(d, f"K{d.day % 10}", 1) for d in DAYS])
    items = write(["SKU", "Kind"], [(f"K{n}", "Tea") for n in range(1, 10)], "items.csv")
    dataset = described(sales, items)
    assert figures(dataset, by="kind") == {"Tea": 55, None: 5}
    assert [note.rows for note in dataset.notes if note.kind == "unmatched"] == [5]


def test_a_target_is_compared_by_the_column_that_it_shares_and_never_joined():
    sales = write(["Date", "Region", "Sales"], [(d, "NS"[d.day % 2], 1) for d in DAYS])
    plan = write(["Region", "Year", "Budget"], [("N", 2024, 50), ("S", 2024, 70)], "plan.csv")
    dataset = described(sales, plan)
    assert figures(dataset, "budget", by="region") == {"N": 50, "S": 70}
    assert figures(dataset) == 60


def test_payments_are_the_sales_where_nothing_else_has_an_amount():
    payments = [(n, n // 2, 5) for n in range(100)]
    tables = {"orders (id, created_at)": DATED, "payments (id, order_id, amount)": payments}
    assert monthly(described(sqlite(tables))) == {"2024-01": 310, "2024-02": 190}


def test_a_mostly_empty_copy_of_an_orders_column_is_no_dimension():
    lines = [(n, 1, 5, 9 if n < 3 else None) for n in range(60)]
    tables = {
        "orders (id, created_at, shipper_id)": [(*row, 1) for row in DATED],
        "order_lines (order_id, qty, price, shipper_id)": lines,
    }
    assert figures(described(sqlite(tables)), by="shipper_id") == {"1": 300}
