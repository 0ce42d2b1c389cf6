"""Writes a made-up stock.csv, with a row for each product and day, and products.csv."""

import csv
from datetime import date, timedelta
from pathlib import Path
from random import Random

# A name, a category, a unit cost, the most sold in a day, and the size of a delivery.
PRODUCTS = [
    ("Green tea", "Tea", 4.5, 24, 300),
    ("Black tea", "Tea", 3.8, 30, 500),
    ("Espresso beans", "Coffee", 11.0, 40, 250),
    ("Filter coffee", "Coffee", 8.2, 16, 400),
    ("Teapot", "Equipment", 19.0, 2, 120),
    ("Grinder", "Equipment", 42.0, 3, 90),
]


def write(name: str, rows: list[tuple[object, ...]]) -> None:
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


random = Random(1)
products: list[tuple[object, ...]] = [("sku", "name", "category", "unit_cost")]
stock: list[tuple[object, ...]] = [("day", "sku", "received", "sold", "on_hand")]
for number, (name, category, cost, most, delivery) in enumerate(PRODUCTS, 101):
    products.append((f"P{number}", name, category, cost))
    on_hand = delivery
    for offset in range(181):
        received = delivery if offset % 14 == 0 and on_hand < delivery / 2 else 0
        sold = min(on_hand + received, random.randint(0, most))
        on_hand += received - sold
        stock.append((date(2025, 1, 1) + timedelta(offset), f"P{number}", received, sold, on_hand))
write("products.csv", products)
write("stock.csv", stock)
