"""Alarm rates on seeded shops: `python -m tests.teams.orders.rates [RETAIL_ORDERS.sqlite]`."""

import sqlite3
import sys
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np

from agency_teams.orders.baseline import History, assess

START = date(2024, 1, 1)
WEEKDAYS = (1.0, 1.05, 1.1, 1.1, 0.95, 0.6, 0.45)
CUTS = (0, 0.2, 0.3, 0.5)
# Orders a day, the day-to-day noise beyond chance, and growth a week.
SHOPS = ((30, 0.1, 0), (100, 0.05, 0), (100, 0.2, 0), (1000, 0.05, 0), (1000, 0.1, 0))
SHOPS += ((300, 0.1, 0.02), (300, 0.1, -0.02))


def history(orders, hours=None):
    traded = {day: count for day, count in orders.items() if count}
    totals = {day: Decimal(count) for day, count in traded.items()}
    return History(traded, totals, min(traded), max(traded), hours or {})


def alarms(past, days, cut, random):
    """The share of days called a drop, when each in turn loses every order with chance `cut`."""
    found = 0
    for day in days:
        left = int(random.binomial(past.orders[day], 1 - cut))
        changed = {
            "orders": past.orders | {day: left},
            "totals": past.totals | {day: Decimal(left)},
        }
        found += assess(replace(past, **changed), day).route == "drop"
    return found / len(days)


def synthetic(level, noise, growth, cut, shops=30):
    """Over the last four of 24 weeks in each shop."""
    random, days = np.random.default_rng(7), [START + timedelta(n) for n in range(168)]
    rates = []
    for _ in range(shops):
        means = [level * WEEKDAYS[n % 7] * (1 + growth) ** (n / 7 - 22) for n in range(168)]
        counts = random.poisson(means * random.lognormal(0, noise, 168)).tolist()
        past = history(dict(zip(days, counts, strict=True)))
        rates.append(alarms(past, days[-28:], cut, np.random.default_rng(len(rates))))
    return sum(rates) / shops


def retail(path):
    """The history, and the days in it that can be judged."""
    orders, hours = Counter(), defaultdict(Counter)
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        for (text,) in db.execute("SELECT ordered_at FROM orders WHERE kind = 'sale'"):
            moment = datetime.fromisoformat(text)
            orders[moment.date()] += 1
            hours[moment.date()][moment.hour] += 1
    past = history(orders, hours)
    return past, [day for day in orders if assess(past, day).route != "inconclusive"]


if __name__ == "__main__":
    print("shop", *(f"cut {cut:.0%}" for cut in CUTS), sep=" | ")
    for shop in SHOPS:
        print(shop, *(f"{synthetic(*shop, cut):.1%}" for cut in CUTS), sep=" | ")
    for path in sys.argv[1:]:
        past, days = retail(path)
        rates = (alarms(past, days, cut, np.random.default_rng(7)) for cut in CUTS)
        print(f"{len(days)} real days", *(f"{rate:.1%}" for rate in rates), sep=" | ")
        every = (past.first + timedelta(n) for n in range((past.last - past.first).days + 1))
        print(dict(Counter(assess(past, day).reason for day in every)))
