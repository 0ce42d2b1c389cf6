"""Seeded exports with known totals. They vary grain, joins, layout, language and column names.

python -m tests.kit.dataset.exports FIRST_SEED COUNT
"""

import contextlib
import csv
import random
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import xlsxwriter

from agency import InputError
from tests.kit.dataset.totals import Asked, described, monthly, sqlite

FIELDS = "order date shipped status customer region product quantity price amount total tax cost"
HEADINGS = {
    "en": "Order ID|Order Date|Ship Date|Status|Customer|Region|Product|Quantity|Unit Price|Amount"
    "|Order Total|Tax|Cost",
    "snake": "order_no|created_at|shipped_at|state|customer_id|store|sku|qty|price|line_total"
    "|total|vat|cogs",
    "zh": "订单号|下单时间|发货时间|订单状态|客户|地区|商品|数量|单价|金额|订单总额|税额|成本",
    "de": "Bestellnummer|Bestelldatum|Lieferdatum|Status|Kunde|Region|Artikel|Menge|Einzelpreis"
    "|Betrag|Gesamtbetrag|MwSt|Kosten",
    "es": "Número de pedido|Fecha|Fecha de envío|Estado|Cliente|Ciudad|Producto|Cantidad|Precio"
    "|Importe|Total del pedido|IVA|Costo",
}
STATUSES = {
    "zh": ("已完成", "已取消"),
    "de": ("Bezahlt", "Storniert"),
    "es": ("Entregado", "Cancelado"),
}
SHAPES = ("lines", "orders", "repeated", "first line", "two tables", "three tables", "summary")


def _lines(rng, language):
    prices = {f"P-{n:03}": rng.randint(150, 9000) / 100 for n in range(rng.randint(6, 40))}
    paid, cancelled = STATUSES.get(language, ("Paid", "Cancelled"))
    for number in range(rng.randint(60, 300)):
        at = datetime(2024, 1, 1) + timedelta(minutes=rng.randrange(180 * 24 * 60))
        order = {
            "order": f"A{10_000 + number}",
            "date": at,
            "shipped": at + timedelta(days=rng.randint(1, 9)),
            "status": cancelled if rng.random() < 0.1 else paid,
            "void": cancelled,
            "customer": f"C{rng.randrange(40):03}",
            "region": rng.choice(["Oslo", "Rome", "Lima", "Kyiv"]),
        }
        own = []
        for product in rng.sample(sorted(prices), rng.choice([1, 1, 2, 3, 4])):
            count, price = rng.randint(1, 9), prices[product]
            amount = round(count * price, 2)
            own.append(order | {"product": product, "quantity": count, "price": price})
            own[-1] |= {"amount": amount, "tax": round(amount * 0.2, 2)}
            own[-1] |= {
                "unit cost": round(price * 0.6, 2),
                "cost": round(count * round(price * 0.6, 2), 2),
            }
        total = round(sum(line["amount"] for line in own), 2)
        yield from (line | {"total": total, "first": line is own[0]} for line in own)


def _summary(rng, lines):
    sums = defaultdict(float)
    for line in lines:
        month, group = line["date"].replace(day=1, hour=0, minute=0), int(line["product"][2:]) % 2
        for name in (f"{line['region']} {group}", line["region"], "Company"):
            sums[name, month] += line["amount"]
    keys = rng.choice([sorted(sums), list(sums)])
    return [
        {"region": name, "date": month, "amount": round(sums[name, month], 2)}
        for name, month in keys
    ]


def _tables(rng, shape, lines, named):
    """Each table's name, fields and rows."""

    def some(*fields):
        return [field for field in fields if rng.random() < 0.5]

    head = ["order", "date", *some("shipped", "status", "customer", "region")]
    firsts = [line for line in lines if line["first"]]
    # With no names to go by, only a product shows which column is the amount.
    money = rng.choice([["amount"], ["quantity", "price"]]) if named else []
    money = rng.choice([money, []]) or ["quantity", "price", "amount"]
    if named:
        money += some("tax", "cost")
    if shape == "lines":
        return [("sales", [*head, "product", *money], lines)]
    if shape == "orders":
        return [("export", [*head, "total"], firsts)]
    if shape == "repeated":
        return [("export", [*head, "total", "product", *some("quantity")], lines)]
    if shape == "first line":
        later = dict.fromkeys(["total", "status", "customer", "region"])
        rows = [line if line["first"] else line | later for line in lines]
        return [("export", [*head, "total", "product", "quantity"], rows)]
    if shape == "summary":
        return [("figures", ["date", "region", "amount"], _summary(rng, lines))]
    orders = ("orders" if named else "t_a", [*head, *some("total")], firsts)
    if shape == "two tables" or not named:
        return [orders, ("order_lines" if named else "t_b", ["order", "product", *money], lines)]
    products = list({line["product"]: line for line in lines}.values())
    details = ("order_lines", ["order", "product", "quantity"], lines)
    return [orders, details, ("products", ["product", "price"], products)]


def export(seed):
    """Files in the current folder, their totals by month, and what kind they are."""
    rng = random.Random(seed)
    language, shape = rng.choice([*HEADINGS, "none"]), rng.choice(SHAPES)
    layout = rng.choice(["csv", "european csv", "titled csv", "workbook", "sqlite", "series"])
    lines = list(_lines(rng, language))
    tables = _tables(rng, shape, lines, named=language != "none")
    void = "status" in tables[0][1]
    totals = Counter()
    for line in lines:
        totals[f"{line['date']:%Y-%m}"] += line["amount"] * (
            not void or line["status"] != line["void"]
        )
    written = []
    for number, (name, fields, rows) in enumerate(tables):
        rng.shuffle(fields)
        names = dict(zip(FIELDS.split(), HEADINGS.get(language, "").split("|"), strict=False))
        header = [
            names[f] if language != "none" else f"{'xyz'[number]}{n}" for n, f in enumerate(fields)
        ]
        written.append((name, header, [[row[field] for field in fields] for row in rows]))
    kind = f"{shape}, {language}, {layout}"
    return _save(layout, written), {month: round(total, 2) for month, total in totals.items()}, kind


def _save(layout, tables):
    def text(cell):
        if layout == "european csv" and isinstance(cell, float | datetime):
            return (
                f"{cell:.2f}".replace(".", ",")
                if isinstance(cell, float)
                else f"{cell:%d.%m.%Y %H:%M}"
            )
        return str(cell) if isinstance(cell, datetime) else cell

    tables = [
        (name, header, [list(map(text, row)) for row in rows]) for name, header, rows in tables
    ]
    if layout == "sqlite":
        columns = {name: ", ".join(f'"{h}"' for h in header) for name, header, _ in tables}
        return [sqlite({f"{name} ({columns[name]})": rows for name, _, rows in tables})]
    if layout == "workbook":
        with xlsxwriter.Workbook("book.xlsx") as book:
            for name, header, rows in tables:
                sheet = book.add_worksheet(name)
                for number, row in enumerate([["Report"], [], header, *rows]):
                    sheet.write_row(number, 1, row)
        return [Path("book.xlsx").absolute()]
    if layout == "series":
        name, header, rows = tables[0]
        parts = (rows[: len(rows) // 2], rows[len(rows) // 2 :])
        tables = [*((f"{name}_{n}", header, part) for n, part in enumerate(parts, 1)), *tables[1:]]
    for name, header, rows in tables:
        with Path(f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            title = [["Exported for the board"], []] * (layout == "titled csv")
            csv.writer(file, delimiter=",;"[layout == "european csv"]).writerows(
                [*title, header, *rows]
            )
    return [Path(f"{name}.csv").absolute() for name, _, _ in tables]


def outcome(seed):
    """`right`, `asked` or `wrong`, and a line about it."""
    paths, totals, kind = export(seed)
    try:
        found = monthly(described(*paths))
    except (Asked, InputError) as error:
        return "asked", f"{kind}: {error}"
    right = found.keys() == totals.keys() and all(abs(found[m] - totals[m]) < 0.02 for m in totals)
    return "right" if right else "wrong", kind


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    score = Counter()
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            result, about = outcome(seed)
        score[result] += 1
        if result != "right":
            print(seed, result, about)
    print(dict(score))
