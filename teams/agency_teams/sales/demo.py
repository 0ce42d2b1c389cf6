"""Made-up sales with planted swings: `python -m agency_teams.sales.demo OUT.csv`."""

import argparse
import random
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

from agency_kit.facts import Span
from agency_kit.tables import csv_text

HEADER = ("Order ID", "Order Date", "Region", "Category", "Channel", "Quantity", "Revenue (USD)")

# A month, the region or category that is hit in it, and by what factor.
PLANTED = {
    "2024-05": ("Electronics", 2.4),
    "2025-03": ("North", 0.1),
    "2025-09": ("Furniture", 2.6),
}

_DAYS = Span(date(2022, 1, 1), date(2025, 10, 31))
_REGIONS = {"North": 4, "South": 2.5, "East": 2, "West": 1.5}
_YEARLY_GROWTH = {"North": 1.04, "South": 1.14, "East": 1.1, "West": 0.9}
_PRICES = {"Electronics": 140, "Furniture": 115, "Clothing": 60, "Garden": 55, "Books": 25}
_SEASON = (0.85, 0.85, 0.95, 1.0, 1.0, 1.0, 0.92, 0.92, 1.0, 1.05, 1.25, 1.45)
_RETURNED = 0.01


def orders(seed: int = 1) -> Iterator[tuple[object, ...]]:
    """Rows under `HEADER`. November and December peak every year, which is not unusual."""
    chance, number = random.Random(seed), 100_000
    for day in _DAYS.each_day():
        hit, factor = PLANTED.get(f"{day:%Y-%m}", ("", 1))
        for region, weight in _REGIONS.items():
            growth = _YEARLY_GROWTH[region] ** ((day - _DAYS.start).days / 365)
            for category, price in _PRICES.items():
                rate = 0.5 * weight * growth * _SEASON[day.month - 1]
                rate *= factor if hit in (region, category) else 1
                for _ in range(int(rate + chance.random())):
                    number += 1
                    quantity = chance.randint(1, 4) * (-1 if chance.random() < _RETURNED else 1)
                    cents = quantity * round(price * chance.uniform(80, 120))
                    channel = chance.choice(("Online", "Online", "Store"))
                    amount = Decimal(cents).scaleb(-2)
                    yield f"SO-{number}", day, region, category, channel, quantity, amount


def main() -> None:
    parser = argparse.ArgumentParser(description="Write made-up sales with planted swings.")
    parser.add_argument("out", type=Path, metavar="OUT.csv")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    try:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(csv_text(HEADER, orders(options.seed)), encoding="utf-8")
    except OSError as error:
        parser.error(f"Cannot write {options.out}: {error.strerror}. Choose another path.")
    print(f"Wrote made-up sales to {options.out}, with swings planted in {', '.join(PLANTED)}.")


if __name__ == "__main__":
    main()
