import pytest

from tests.teams.orders.team import from_the_app, on_the_day, run, shop, sqlite

ORDERS = shop(from_the_app, weeks=4)
PLACED = len(on_the_day(ORDERS))
KEPT = sum(bool(order.id % 5) for order in on_the_day(ORDERS))


def with_column(column, usual, fifth, table="orders", **others):
    """Every fifth order has the other value."""
    rows = [(o.id, str(o.at), usual if o.id % 5 else fifth) for o in ORDERS]
    return sqlite({f"{table} (id, created_at, {column})": rows} | others)


@pytest.mark.parametrize(
    ("column", "unset", "marked"),
    [
        ("deleted_at DATETIME", None, "2024-03-14 10:00:00"),
        ("cancelled_at DATETIME", "0000-00-00 00:00:00", "2024-03-14 10:00:00"),
        ("deletedAt INTEGER", 0, 1710410400000),
        ("test BOOLEAN", "f", "t"),
        ("is_deleted BOOL", 0, 1),
        ("是否删除 TEXT", "否", "是"),
    ],
)
def test_marked_rows_are_left_out(column, unset, marked):
    result = run(with_column(column, unset, marked))
    assert result.orders == KEPT
    assert f"Rows with “{column.split()[0]}” set are left out." in result.summary


def test_a_filter_on_the_mark_decides():
    assert run(with_column("is_test INT", 0, 1), where="is_test >= 0").orders == PLACED


def test_a_date_that_most_orders_have_is_no_mark():
    assert run(with_column("cancel_date TEXT", "2024-06-01", None)).orders == PLACED


@pytest.mark.parametrize(
    ("usual", "fifth", "orders"),
    [
        ("complete", "cart", KEPT),
        ("sale", "sent", KEPT),
        ("paid", "sent", PLACED),
        ("交易成功", "交易关闭", KEPT),
        ("已审核", "已关闭", PLACED),
    ],
)
def test_what_never_became_an_order_is_left_out(usual, fifth, orders):
    assert run(with_column("state TEXT", usual, fifth)).orders == orders


def test_a_status_code_is_looked_up():
    names = {"oc_order_status (order_status_id INT, name TEXT)": [(5, "Done"), (7, "Canceled")]}
    result = run(with_column("order_status_id INT", 5, 7, "oc_order", **names))
    assert result.orders == KEPT
    assert "Rows with order_status_id = Canceled are left out." in result.summary


def test_a_code_with_no_name_is_owned_up_to():
    result = run(with_column("status INT", 3, 4))
    assert result.orders == PLACED
    assert "“status” holds only codes" in result.summary


def test_wordpress_pages_are_no_orders():
    items = {"wp_woocommerce_order_items (order_item_id, order_id)": [(1, 1)]}
    path = with_column("post_type TEXT", "shop_order", "revision", "wp_posts", **items)
    assert run(path).orders == KEPT


def test_an_order_described_on_its_first_line_counts_once_or_not_at_all():
    rows = []
    for o in ORDERS:
        rows.append((f"#{o.id}", str(o.at), "mug", "paid" if o.id % 5 else "voided", o.total))
        rows.append((f"#{o.id}", str(o.at), "tea", None, None))
    columns = "Name, created_at, lineitem_name, financial_status, Total"
    assert run(sqlite({f"orders_export ({columns})": rows})).orders == KEPT
