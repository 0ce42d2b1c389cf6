import random

import pytest

from tests.kit.dataset.totals import Asked, days, described, figures, january, monthly, write


@pytest.mark.parametrize(("off", "total"), [(0, 9), (1, 19)])
def test_a_member_that_is_the_sum_of_the_others_in_every_month_is_a_total(off, total):
    rows = [
        (f"2024-{month:02}", shop, sales)
        for month, oslo in enumerate([5, 9, 3, 8, 2, 7], 1)
        for shop, sales in [("Acme", oslo + 4 + off * (month == 1)), ("Oslo", oslo), ("Rome", 4)]
    ]
    assert january(write(["Month", "Shop", "Sales"], rows)) == total


def test_a_partner_with_a_fixed_half_is_no_total():
    rows = [
        (f"2024-{month:02}", partner, share * size)
        for month, size in enumerate([5, 9, 3, 8, 2, 7], 1)
        for partner, share in [("Ann", 5), ("Bob", 3), ("Cy", 2)]
    ]
    assert january(write(["Month", "Partner", "Sales"], rows)) == 50


@pytest.mark.parametrize("shuffled", [False, True])
def test_unnamed_totals_are_found_at_any_depth(shuffled):
    rng, rows, wanted = random.Random(1), [], {}
    for month in (f"2024-{n:02}" for n in range(1, 13)):
        a, b, c, d, e = (rng.randint(100, 900) for _ in range(5))
        own = {"P": a + b + c + d + e, "Q": a + b + c, "R": a + b, "a": a, "b": b, "c": c}
        own |= {"S": d + e, "d": d, "e": e}
        rows += [(month, f"Line {name * 2}{name.isupper()}", value) for name, value in own.items()]
        wanted[month] = own["P"]
    if shuffled:
        rng.shuffle(rows)
    assert monthly(described(write(["Month", "Kind", "Sales"], rows))) == wanted


def lines(*columns):
    rows = [
        {"Product": name, "Quantity": count, "Unit Price": price, "Order Total": 60}
        | {"Order ID": f"A{day:%m%d}", "Date": day, "Total": count * price}
        for day in days("2024-01-01", "2024-02-29")
        for name, count, price in [("Tea", 1, 10), ("Pot", 2, 25)]
    ]
    header = ["Order ID", "Date", "Product", *columns]
    return write(header, [[row[name] for name in header] for row in rows])


@pytest.mark.parametrize(
    "others", [["Quantity", "Unit Price"], ["Total"], ["Quantity"], ["Unit Price"]]
)
def test_an_orders_total_on_each_of_its_lines_counts_once(others):
    dataset = described(lines("Order Total", *others))
    assert (monthly(dataset)["2024-01"], figures(dataset, "average_order_value")) == (1860, 60)


@pytest.mark.parametrize(("key", "mark"), [("Order ID", ""), ("Name", "#"), ("k", "Z")])
def test_a_plain_amount_is_the_orders_only_if_chance_cannot_explain_it(key, mark):
    def orders(amount):
        rows = [
            (f"{mark}{1000 + number}", day, product, amount(number))
            for number, day in enumerate(days("2024-01-01", "2024-02-29"))
            for product in ("Tea", "Mug")
        ]
        return write([key, "Date", "Product", "Amount"], rows)

    assert january(orders(lambda number: 10 + number)) == 775
    assert january(orders(lambda number: 10 + number), order_id="none") == 1550
    assert january(orders(lambda _: 5)) == 310


def test_equal_instalments_of_an_invoice_are_added_up():
    dated = enumerate(days("2024-01-01", "2024-02-29"))
    rows = [(f"INV{n % 30}", day, 10 + n % 30) for n, day in dated]
    assert january(write(["Invoice No", "Date", "Amount"], rows)) == 745


def test_an_order_described_on_its_first_line_counts_with_all_its_lines_or_not_at_all():
    rows = []
    for n, day in enumerate(days("2024-01-01", "2024-01-20")):
        rows.append((f"#{n}", day, "mug", 1, "paid" if n % 5 else "voided", 30))
        rows.append((f"#{n}", day, "tea", 2, None, None))
    header = [
        "Name",
        "Created at",
        "Lineitem name",
        "Lineitem quantity",
        "Financial Status",
        "Total",
    ]
    dataset = described(write(header, rows))
    assert [figures(dataset, name) for name in ("revenue", "orders", "units")] == [480, 16, 48]


def test_among_orders_a_member_that_equals_two_others_is_chance():
    rows = [
        (f"INV-{n}{m}{place}", day, place, amount)
        for n, day in enumerate(days("2024-01-01", "2024-01-04"))
        for place, amount in (("A", 731.17 + n), ("B", 1204.01 * n), ("C", 731.17 + 1205.01 * n))
        for m in range(5)
    ]
    total = round(sum(row[3] for row in rows), 2)
    assert january(write(["Invoice No", "Date", "Province", "Total"], rows)) == total


def test_figures_that_stand_twice_under_two_headings_are_asked_about():
    def section(name, more):
        parts = [("Food", 600 + more, 700), ("Fuel", 300, 350), ("Toys", 100, 50)]
        return [(name, None, None), ("Retail, total", 1000 + more, 1100), *parts]

    rows = [*section("Not adjusted", 0), *section("Adjusted", 7)]
    path = write(["Kind", "Jan 2024", "Feb 2024"], rows)
    with pytest.raises(Asked, match="nearly the same totals") as asked:
        january(path)
    assert january(path, where=asked.value.options[0]) == 1000


@pytest.mark.parametrize("odd", ["Shipped", "Cancelled"])
def test_a_cancelled_orders_total_goes_though_another_orders_lines_differ_in_status(odd):
    rows = [
        (
            f"A{n}",
            day,
            item,
            odd if (n, item) == (0, "Tea") else ("Paid", "Cancelled")[n == 5],
            10 + n,
        )
        for n, day in enumerate(days("2024-01-01", "2024-01-06"))
        for item in ("Tea", "Mug")
    ]
    path = write(["Order ID", "Date", "Product", "Status", "Total"], rows)
    if odd == "Shipped":
        assert january(path) == 60
    else:
        with pytest.raises(Asked, match="only some lines") as asked:
            january(path)
        assert january(path, where=asked.value.options[0]) == 75
