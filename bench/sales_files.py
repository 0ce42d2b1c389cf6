"""Seeded sales, saved in the ways that people save them. Each writer returns the monthly totals."""

import csv
import gzip
import json
import random
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TextIO

Totals = dict[str, Decimal]

HEADER = ["Order No", "Order Date", "Region", "Customer", "Product", "Quantity", "Revenue"]
REGIONS = ["Bayern", "Hessen", "Sachsen", "Thüringen", "Saarland", "Berlin", "Bremen", "Hamburg"]
GOODS = ["Lamp", "Shelf", "Kettle", "Rug", "Mirror", "Stool", "Blanket", "Vase", "Clock", "Tray"]
FINISHES = ["Oak", "Walnut", "Brass", "Linen", "Slate", "Copper", "Birch", "Wool", "Glass"]
DAYS = 1095


class Sale(NamedTuple):
    order: str
    day: date
    region: str
    customer: str
    product: str
    quantity: int
    revenue: Decimal


def sales(rows: int) -> list[Sale]:
    """Three years, in order."""
    draw = random.Random(rows)
    days = [date(2021, 1, 1) + timedelta(n) for n in range(DAYS)]
    products = [f"{finish} {good}" for finish in FINISHES for good in GOODS]
    return [
        Sale(
            f"SO-{number:08}",
            days[number * DAYS // rows],
            draw.choice(REGIONS),
            f"Customer {draw.randrange(rows // 10)}",
            draw.choice(products),
            quantity := draw.randint(1, 12),
            Decimal(quantity * draw.randrange(199, 40_000)).scaleb(-2),
        )
        for number in range(rows)
    ]


def month_of(sale: Sale) -> str:
    return sale.day.isoformat()[:7]


def monthly(made: Iterable[Sale]) -> Totals:
    totals = Counter()
    for sale in made:
        totals[month_of(sale)] += sale.revenue
    return dict(totals)


def shares(made: list[Sale], count: int) -> list[list[Sale]]:
    return [made[n * len(made) // count : (n + 1) * len(made) // count] for n in range(count)]


def text_file(path: Path, encoding: str = "utf-8") -> TextIO:
    return path.open("w", encoding=encoding, newline="")


def save(out: TextIO, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    with out:
        csv.writer(out, delimiter=delimiter).writerows(rows)


def workbook(folder: Path, rows: int, sheets: int = 1) -> Totals:
    import xlsxwriter

    made = sales(rows)
    with xlsxwriter.Workbook(folder / "sales.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        for share in shares(made, sheets):
            sheet = book.add_worksheet(f"From {month_of(share[0])}")
            for number, row in enumerate([HEADER, *share]):
                sheet.write_row(number, 0, row)
    return monthly(made)


def json_lines(folder: Path, rows: int) -> Totals:
    made = sales(rows)
    with text_file(folder / "sales.jsonl") as out:
        for sale in made:
            record = {
                "order_id": sale.order,
                "created_at": f"{sale.day}T{8 + sale.quantity:02}:{sale.revenue % 60 // 1:02}:00Z",
                "customer": {"name": sale.customer, "region": sale.region},
                "product": sale.product,
                "gift": sale.quantity == 1,
                "quantity": sale.quantity,
                "revenue": float(sale.revenue),
            }
            print(json.dumps(record), file=out)
    return monthly(made)


def gzipped(folder: Path, rows: int) -> Totals:
    made = sales(rows)
    with gzip.open(folder / "sales.csv.gz", "wt", 1, "utf-8", newline="") as out:
        save(out, [HEADER, *made])
    return monthly(made)


def chinese(folder: Path, rows: int) -> Totals:
    made = sales(rows)
    names = ["华东", "华南", "华北", "华中", "西南", "西北", "东北", "海外"]
    regions = dict(zip(REGIONS, names, strict=True))
    body = (
        (
            sale.order,
            f"{sale.day.year}年{sale.day.month}月{sale.day.day}日",
            regions[sale.region],
            sale.customer.replace("Customer ", "客户"),
            *sale[4:],
        )
        for sale in made
    )
    header = ["订单号", "日期", "地区", "客户", "产品", "数量", "销售额"]
    save(text_file(folder / "sales.csv", "gbk"), [header, *body])
    return monthly(made)


def stacked(folder: Path, files: int) -> Totals:
    made = sales(500 * files)
    for number, share in enumerate(shares(made, files)):
        save(text_file(folder / f"sales-{number:03}.csv"), [HEADER, *share])
    return monthly(made)


def wide(folder: Path, rows: int = 2000, columns: int = 300) -> Totals:
    """The further columns are scores, counts, flags, grades and dates in turn."""
    made, draw = sales(rows), random.Random(columns)
    kinds = {
        "Score": [f"{n / 100:.2f}" for n in range(10_000)],
        "Visits": range(50),
        "Flag": ["yes", "no", ""],
        "Grade": FINISHES,
        "Checked": [f"{date(2019, 1, 1) + timedelta(n):%m/%d/%Y}" for n in range(700)],
    }
    further = [(list(kinds)[n % len(kinds)], n) for n in range(columns - len(HEADER))]
    cells = zip(*(draw.choices(kinds[kind], k=rows) for kind, _ in further), strict=True)
    body = ((*sale, *rest) for sale, rest in zip(made, cells, strict=True))
    save(text_file(folder / "sales.csv"), [HEADER + [f"{k} {n}" for k, n in further], *body])
    return monthly(made)


def dirty(folder: Path, rows: int) -> Totals:
    """Titles, currency signs, decimal commas, three date spellings, subtotals and duplicates."""
    made, draw = sales(rows), random.Random(0)

    def euros(amount: Decimal) -> str:
        return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))

    lines = [["Nordlicht GmbH"], ["Sales by order, all regions"], [], HEADER]
    for month, group in groupby(made, month_of):
        for sale in (own := list(group)):
            day = sale.day.strftime(draw.choice(["%d.%m.%Y", "%Y-%m-%d", "%d %b %Y"]))
            region = draw.choices([sale.region, f" {sale.region.upper()}"], [20, 1])[0]
            line = [sale.order, day, region, *sale[3:6], euros(sale.revenue)]
            lines += [line] * (1 + (draw.random() < 0.01))
        lines += [["Subtotal", "", "", "", "", "", euros(monthly(own)[month])], []]
    save(text_file(folder / "sales.csv"), [*lines, ["Source: order system"]], ";")
    return monthly(made)


def database(folder: Path, rows: int) -> Totals:
    made = sales(rows)
    with closing(sqlite3.connect(folder / "sales.db")) as db, db:
        db.execute("""CREATE TABLE sales (order_no TEXT, order_date TEXT, region TEXT,
            customer TEXT, product TEXT, quantity INTEGER, revenue REAL)""")
        body = ((s.order, str(s.day), *s[2:6], float(s.revenue)) for s in made)
        db.executemany("INSERT INTO sales VALUES (?, ?, ?, ?, ?, ?, ?)", body)
    return monthly(made)
