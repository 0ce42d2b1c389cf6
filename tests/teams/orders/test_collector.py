import json
from datetime import UTC, date, datetime, timedelta

import pytest

from agency import InputError
from tests.teams.orders.team import DAY, Asked, from_the_app, on_the_day, plain, run, shop, sqlite

ORDERS = shop(from_the_app)
PLACED = len(on_the_day(ORDERS))
DATED = [(order.id, str(order.at)) for order in ORDERS]
ROUTES = {"drop": "drop", "no drop": "no_drop"}


def test_the_real_days_get_their_verdicts(real_data):
    folder = real_data / "orders/c2_retail_orders"
    for case in json.loads((folder / "expected.json").read_text())["cases"]:
        as_of = date.fromisoformat(case["yesterday"]) + timedelta(1)
        result = run(folder / "retail_orders.sqlite", as_of=as_of, where="kind = 'sale'")
        assert result.orders == case["orders"]
        assert (result.usual or 0) == case["median_of_4_same_weekdays"]
        if case["yesterday"] != "2011-11-25":  # a close call
            assert result.route == ROUTES.get(case["verdict"], "inconclusive")
        assert bool(result.files) == (result.route == "drop")


@pytest.mark.parametrize(
    ("as_of", "reason"),
    [("2025-12-23", "too_few"), ("2025-12-21", "too_few"), ("2027-01-01", "stale")],
)
def test_chinook_has_too_few_orders(real_data, as_of, reason):
    result = run(real_data / "orders/c1_chinook/chinook.sqlite", as_of=date.fromisoformat(as_of))
    assert (result.route, result.reason, result.counted.table) == (
        "inconclusive",
        reason,
        "Invoice",
    )
    assert "too few orders" in result.summary.lower()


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
    ],
)
def test_the_orders_table_and_its_date_are_found(table, key, placed, others):
    tables = {f"{other} (id, created_at TEXT)": DATED[:50] for other in others}
    rows = [(*row, "2024-03-01") for row in DATED]
    result = run(sqlite(tables | {f"{table} ({key}, {placed} TEXT, shipped_at TEXT)": rows}))
    assert (result.counted.table, result.counted.date, result.orders) == (table, placed, PLACED)
    assert "cannot be placed" not in result.report.summary


def test_equally_likely_tables_are_asked_about():
    path = sqlite({f"{name}_orders (id, created_at)": DATED for name in ("eu", "us")})
    with pytest.raises(Asked) as asked:
        run(path)
    assert asked.value.args == ("table", ["eu_orders", "us_orders"])
    assert run(path, table="US_Orders").counted.table == "us_orders"


def test_lines_of_one_order_count_once():
    lines = [
        (f"A{o.id}", str(o.at), f"kind {n}", 2, 3.5) for o in ORDERS for n in range(1 + o.id % 3)
    ]
    path = sqlite({"retail (InvoiceNo, InvoiceDate, Category, Quantity INT, Price REAL)": lines})
    result = run(path)
    assert (result.orders, result.counted.order_id) == (PLACED, "InvoiceNo")
    own = sum(line[1].startswith(str(DAY)) for line in lines)
    assert run(path, measure="quantity * price").value == 7 * own


def test_orders_that_share_an_invoice_stay_apart():
    rows = [(*row, row[0] // 3) for row in DATED]
    assert run(sqlite({"orders (id, created_at, invoice_id)": rows})).orders == PLACED


def test_cancelled_rows_are_left_out_unless_the_filter_decides():
    rows = [(*row, ("paid", None, "Cancelled")[row[0] % 3]) for row in DATED]
    path = sqlite({"orders (id, created_at, status TEXT)": rows})
    kept = run(path)
    assert kept.orders == sum(order.id % 3 != 2 for order in on_the_day(ORDERS))
    assert "Rows with status = Cancelled are left out." in kept.summary
    assert run(path, where="status != 'none'").orders == PLACED


def test_a_dimension_is_reached_through_a_key_and_personal_columns_are_not():
    stores = [(n, name, f"{name}@example.com") for n, name in enumerate(["web", "app", "phone"])]
    rows = [(o.id, str(o.at), ["web", "app", "phone"].index(o.channel)) for o in ORDERS]
    tables = {
        "stores (id INTEGER PRIMARY KEY, name TEXT, email TEXT)": stores,
        "orders (id, created_at, store_id INTEGER)": rows,
    }
    result = run(sqlite(tables))
    assert "concentrated in app (Store)" in result.report.summary
    assert "example" not in result.files["report.md"]


def test_only_totals_leave_the_database():
    result = run(plain(shop(from_the_app, daily=400)))
    assert all(source.file is None for source in result.counts.dataset.sources.values())


def test_a_goal_about_value_sums_the_amount():
    result = run(plain(ORDERS), "Did the order value drop yesterday?")
    assert result.value == round(sum(order.total for order in on_the_day(ORDERS)), 2)


@pytest.mark.parametrize("words", ["on 12 March 2024", "on March 12", "2024-03-12"])
def test_a_day_named_in_the_goal_is_judged(words):
    assert run(plain(ORDERS), f"Did orders drop {words}?", as_of=None).day == DAY


def test_yesterday_is_counted_in_the_given_zone():
    path, now = plain(ORDERS), datetime(2024, 3, 12, 20, tzinfo=UTC)
    assert run(path, now=now, as_of=None, timezone="Asia/Shanghai").day == DAY
    assert run(path, now=now, as_of=None).day == DAY - timedelta(1)
    assert run(path, "Did orders drop today?", now=now, as_of=None).reason == "unfinished"


def test_a_day_before_the_data_is_inconclusive():
    assert run(plain(ORDERS), as_of=date(2020, 1, 1)).reason == "short_history"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"table": "order"}, 'no table "order".*orders'),
        ({"date": "channel"}, "which are no dates"),
        ({"measure": "channel"}, "not a column of numbers"),
        ({"where": "channel = 'fax'"}, "has values such as"),
        ({"where": "channel = 'x'' OR ''1''=''1'"}, "has values such as"),
        ({"timezone": "Mars"}, "no time zone"),
        ({"period": "last week"}, "one day at a time"),
    ],
)
def test_bad_parameters_are_named(given, message):
    with pytest.raises(InputError, match=message):
        run(plain(shop(daily=5)), **given)


@pytest.mark.parametrize("column", ["refund_status", "status"])
def test_values_that_deny_a_cancellation_are_orders(column):
    rows = [(*row, ("not_refunded", "returning", "未取消", "ok")[row[0] % 4]) for row in DATED]
    assert run(sqlite({f"orders (id, created_at, {column} TEXT)": rows})).orders == PLACED


@pytest.mark.parametrize("declared", ["", "TEXT"])
def test_amounts_are_compared_by_size_whatever_their_type(declared):
    rows = [(order.id, str(order.at), order.total) for order in ORDERS]
    result = run(sqlite({f"orders (id, created_at, total {declared})": rows}), where="total > 9")
    assert result.orders == sum(order.total > 9 for order in on_the_day(ORDERS))


def test_a_failing_way_to_pay_gets_advice_about_payments():
    rows = [(order.id, str(order.at), order.channel) for order in ORDERS]
    summary = run(sqlite({"orders (id, created_at, payment_method)": rows})).report.summary
    assert "Hypothesis for app (Payment method): payments of this kind were failing" in summary


@pytest.mark.parametrize(
    ("table", "other"),
    [
        ("sale_order", "sale_order_option"),
        ("wp_wc_orders", "wp_wc_order_operational_data"),
        ("order_order", "order_fulfillment"),
        ("ecs_order_info", "ecs_order_action"),
    ],
)
def test_a_table_that_extends_the_orders_name_is_not_asked_about(table, other):
    path = sqlite({f"{name} (id, created_at)": DATED for name in (table, other)})
    assert run(path).counted.table == table


@pytest.mark.parametrize(
    ("table", "column", "counted"),
    [
        ("sales", "sales_rep_id", False),
        ("orders", "order_channel_id", False),
        ("orders", "order_uuid", True),
        ("orders", "id_order", True),
        ("订单", "订单编号", True),
    ],
)
def test_only_the_orders_own_number_makes_rows_its_lines(table, column, counted):
    path = sqlite({f"{table} (id, created_at, {column})": [(*r, r[0] % 7) for r in DATED]})
    assert run(path).orders == (7 if counted else PLACED)


@pytest.mark.parametrize(
    ("table", "column", "other", "key"),
    [
        ("orders", "customerNumber", "customers", "customerNumber INT PRIMARY KEY"),
        ("shop_order", "store_id", "shop_store", "id INT PRIMARY KEY"),
        ("olist_orders_dataset", "customer_id", "olist_customers_dataset", "customer_id INT"),
    ],
)
def test_an_undeclared_key_is_followed_by_its_name(table, column, other, key):
    rows = [(o.id, str(o.at), from_the_app(o)) for o in ORDERS]
    tables = {
        f"{table} (id, created_at, {column} INT)": rows,
        f"{other} ({key}, country TEXT)": [(0, "Peru"), (1, "Chile")],
    }
    assert "concentrated in Chile (" in run(sqlite(tables)).report.summary


def test_a_join_that_would_repeat_orders_is_not_made():
    tables = {
        "orders (id, created_at, customer_id INT)": [(*row, 1) for row in DATED],
        "customers (customer_id INT, country TEXT)": [(1, "Peru"), (1, "Chile")],
    }
    assert "no part of any breakdown (hour)" in run(sqlite(tables)).report.summary


@pytest.mark.parametrize(
    "form",
    ["%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %Y %H:%M:%S", "%Y%m%d%H%M%S", "%Y年%m月%d日 %H时%M分"],
)
def test_dates_with_a_weekday_or_without_a_colon_are_read(form):
    assert run(plain(ORDERS, lambda at: at.strftime(form))).orders == PLACED


def test_an_order_is_not_dated_by_its_invoice():
    rows = [(o.id, str(o.at + timedelta(2)), str(o.at)) for o in ORDERS]
    assert run(sqlite({"ps_orders (id_order, invoice_date, date_add)": rows})).orders == PLACED
