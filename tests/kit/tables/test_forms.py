"""One table, written in random forms, always reads back the same."""

import gzip
import random
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import pytest

from agency_kit.tables import rows_sql

DATES = [
    "{:%Y-%m-%d}",
    "{:%d.%m.%Y}",
    "{:%m/%d/%Y}",
    "{:%d %b %Y}",
    "{:%B %d, %Y}",
    "{0.year}年{0.month}月{0.day}日",
    "{:%Y-%m-%d}T23:30:00-08:00",
    "{1}",
]


def written_amount(amount, group, point, sign, brackets):
    digits = f"{abs(amount):,}".translate({ord(","): group, ord("."): point})
    text = sign.format(digits)
    return text if amount >= 0 else f"({text})" if brackets else f"-{text}"


@pytest.mark.parametrize("seed", range(30))
def test_monthly_totals_survive_any_form(tables, seed):
    rng = random.Random(seed)
    # The 25th shows the order of day and month.
    days = [date(2024, 1, 25) + timedelta(rng.randrange(90) * bool(i)) for i in range(30)]
    sales = [
        (day, rng.choice(["North", "South, far"]), Decimal(rng.randint(-99999, 9999999)).scaleb(-2))
        for day in days
    ]
    marks = rng.choice([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")])
    style = (*marks, rng.choice(["{}", "${}", "{} EUR"]), rng.random() < 0.5)
    dates, case = rng.choice(DATES), rng.choice([str, str.upper, str.lower])
    header = rng.choice([["Date", "Region", "Amount"], ["日期", "地区", "金额"]])
    rows = [
        [
            dates.format(day, (day - date(1899, 12, 30)).days),
            case(region),
            written_amount(amount, *style),
        ]
        for day, region, amount in sales
    ]
    for extra in ([], ["", "", ""], header):
        if rng.random() < 0.4:
            rows.insert(rng.randrange(1, len(rows)), extra)
    if rng.random() < 0.5:
        rows.append([case("Total"), "", written_amount(sum(s[2] for s in sales), *style)])
    rows = [["Sales 2024"], []] * rng.randrange(2) + [header, *rows]
    if rng.random() < 0.3:
        rows = [[f" {cell} " for cell in row] for row in rows]
    if rng.random() < 0.2:
        content = tables.workbook(Sales=rows)
    else:
        ending = rng.choice(["\n", "\r\n"])
        text = tables.csv(rows, delimiter=rng.choice(",;\t"), lineterminator=ending)
        content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "gbk"]))
    clean = tables.clean(gzip.compress(content) if rng.random() < 0.2 else content)

    def totals(rows):
        summed = Counter()
        for day, region, amount in rows:
            summed[day.month, region.lower()] += amount
        return summed

    assert totals(tables.query(rows_sql(clean))) == totals(sales)
    assert clean.accounting.used == len(sales)
